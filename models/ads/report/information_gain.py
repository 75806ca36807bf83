"""How much a term's presence tells about a label: its information gain."""

import numpy as np
from scipy import sparse
from scipy.special import entr

from features.arrays import Array
from models.ads.report.terms import document_frequency


def information_gain(counts: sparse.csr_array, y: Array) -> Array:
    """For each term, the label's entropy less its entropy given the term's presence, in bits."""
    total, positives = len(y), y.sum()
    frequency, positive_frequency = document_frequency(counts), document_frequency(counts[y == 1])
    conditional = _total_entropy(positive_frequency, frequency)
    conditional += _total_entropy(positives - positive_frequency, total - frequency)
    return np.asarray((_total_entropy(positives, total) - conditional) / total / np.log(2))


def ranked_terms(counts: sparse.csr_array, y: Array) -> Array:
    """The columns of the terms that these texts hold, with the highest gain first."""
    order = np.argsort(-information_gain(counts, y).round(12), kind="stable")
    return order[document_frequency(counts)[order] > 0]


def _total_entropy(positives: Array, size: Array | int) -> Array:
    """A set's entropy times its size."""
    share = positives / np.maximum(size, 1)
    return np.asarray(size * (entr(share) + entr(1 - share)))

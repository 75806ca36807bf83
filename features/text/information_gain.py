"""How much a term's presence tells about a label (the bike report's section 2.7)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import entr

from features.text.term_vectors import holding

Array = NDArray[Any]


def information_gain(counts: sparse.csr_array, truth: Array) -> Array:
    """For each term, the label's entropy less its entropy given the term's presence, in bits."""
    total, positives = len(truth), truth.sum()
    held, held_positive = holding(counts), holding(counts[truth == 1])
    left = _spread(held_positive, held) + _spread(positives - held_positive, total - held)
    return np.asarray((_spread(positives, total) - left) / total / np.log(2))


def ranked_terms(counts: sparse.csr_array, truth: Array) -> Array:
    """The columns of the terms that these texts hold, with the highest gain first."""
    order = np.argsort(-information_gain(counts, truth).round(12), kind="stable")
    return order[holding(counts)[order] > 0]


def _spread(positives: Any, size: Any) -> Any:
    """A set's entropy times its size."""
    share = positives / np.maximum(size, 1)
    return size * (entr(share) + entr(1 - share))

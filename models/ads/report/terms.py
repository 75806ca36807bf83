"""The report's text features: stems without stop words, their tf-idf, and information gain."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import entr
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from features.ads.texts import plain_text
from features.arrays import Array
from features.libraries import needed

# Function words only. scikit-learn's list also drops "front", "full", "part" and "never".
_STOP_WORDS = """
a about above after again against all am an and any are aren as at be because been before being
below between both but by can couldn d did didn do does doesn doing don down during each few for
from further had hadn has hasn have haven having he her here hers herself him himself his how i if
in into is isn it its itself just ll m me more most my myself no nor not now of off on once only or
other our ours ourselves out over own re s same she should shouldn so some such t than that the
their theirs them themselves then there these they this those through to too under until up ve very
was wasn we were weren what when where which while who whom why will with won wouldn you your yours
yourself yourselves
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())
NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
WORD = re.compile(rf"(?:{NUMBER.pattern}|[^\W\d_])+")


@lru_cache(maxsize=100_000)
def term(word: str) -> str:
    """The Porter stem of a lower-case word or, if it holds digits, its tag: 54cm is <num>cm."""
    with needed("snowballstemmer", "Stemming"):
        import snowballstemmer

    tagged = NUMBER.sub("<num>", word)
    # A stemmer holds state, so threads cannot share one.
    return tagged if tagged != word else str(snowballstemmer.stemmer("porter").stemWord(word))


@lru_cache(maxsize=50_000)  # every fold reads the same texts again
def terms(text: str) -> tuple[str, ...]:
    return tuple(term(word) for word in WORD.findall(plain_text(text)) if word not in STOP_WORDS)


def document_frequency(counts: sparse.csr_array) -> Array:
    """How many of the texts hold each term."""
    return np.bincount(counts.indices, minlength=counts.shape[1])


def idf(counts: sparse.csr_array) -> Array:
    """log(N/df), and zero for a term that none of the texts holds."""
    frequency = document_frequency(counts)
    return np.where(frequency > 0, np.log(counts.shape[0] / np.maximum(frequency, 1)), 0)


def weigh(counts: sparse.csr_array, weights: Array) -> sparse.csr_array:
    vectors = counts.copy()
    vectors.data *= weights[vectors.indices]
    return normalize(vectors, copy=False)


class TermVectors(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Texts to vectors of their terms.

    Where the texts hold no term at all there is one empty column, which any estimator accepts.

    Args:
        weighted: True gives tf times log(N/df) at unit length, and False gives counts.

    Example:
        >>> TermVectors().fit(["The <b>54cm</b> bicycles"]).get_feature_names_out().tolist()
        ['<num>cm', 'bicycl']
    """

    def __init__(self, weighted: bool = True) -> None:
        self.weighted = weighted

    def fit(self, texts: Iterable[str], y: object = None) -> Self:
        texts = list(texts)
        known = sorted({term for text in texts for term in terms(text)})
        self.counter_ = CountVectorizer(analyzer=terms, vocabulary=known or [""], dtype=np.float64)
        self.idf_ = idf(self.counter_.transform(texts))
        return self

    def transform(self, texts: Iterable[str]) -> sparse.csr_array:
        counts = sparse.csr_array(self.counter_.transform(texts))
        return weigh(counts, self.idf_) if self.weighted else counts

    def get_feature_names_out(self, input_features: object = None) -> Array:
        return np.asarray(self.counter_.get_feature_names_out())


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

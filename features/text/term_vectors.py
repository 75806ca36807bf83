"""Bag of words, and tf-idf with the plain idf log(N/df)."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from features.arrays import Array
from features.text.terms import terms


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
    """Texts to tf times log(N/df) at unit length or, if not `weighted`, to counts of terms.

    Where the texts hold no term at all there is one empty column, which any estimator accepts.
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

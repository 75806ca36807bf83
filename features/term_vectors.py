"""The bike report's bag of words and tf-idf."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from features.terms import terms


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
        holding = self.counter_.transform(texts).count_nonzero(axis=0)
        self.idf_ = np.log(len(texts) / np.maximum(holding, 1))
        return self

    def transform(self, texts: Iterable[str]) -> sparse.csr_array:
        vectors = sparse.csr_array(self.counter_.transform(texts))
        if self.weighted:
            vectors.data *= self.idf_[vectors.indices]
            vectors = normalize(vectors)
        return vectors

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        return np.asarray(self.counter_.get_feature_names_out())

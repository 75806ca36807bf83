"""The Xbox report's bags of characters, character pairs and words, as scikit-learn transformers."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.utils.validation import check_is_fitted

from features.arrays import Array
from features.codes import distinct
from features.search.normalise import normalise


class _Bag(TransformerMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """Takes one column of raw text, and normalises it. Tokens that `fit` never met are ignored."""

    @abstractmethod
    def _tokens(self, text: str) -> list[str]: ...

    def fit(self, texts: ArrayLike, y: object = None) -> Self:
        tokens = {token for text in _normalised(texts).unique() for token in self._tokens(text)}
        # CountVectorizer refuses an empty vocabulary, so its first column is an unused token.
        self.counter_ = CountVectorizer(
            analyzer=list, vocabulary=["", *sorted(tokens)], dtype=float
        )
        return self

    def transform(self, texts: ArrayLike) -> sparse.csr_array:
        check_is_fitted(self)
        queries, rows = distinct(_normalised(texts).to_frame("text"))  # queries repeat
        counts = self.counter_.transform(map(self._tokens, queries["text"]))
        return sparse.csr_array(counts[:, 1:])[rows]

    def get_feature_names_out(self, input_features: object = None) -> Array:
        check_is_fitted(self)
        return np.asarray(self.counter_.get_feature_names_out()[1:])


class CharacterCounts(_Bag):
    """How often each letter and digit occurs, in one column of texts.

    Example:
        >>> CharacterCounts().fit_transform(["Abba"]).toarray().tolist()
        [[2.0, 2.0]]
    """

    def _tokens(self, text: str) -> list[str]:
        return list(text.replace(" ", ""))


class CharacterPairs(_Bag):
    """How often each character follows each other one. Spaces are skipped.

    Example:
        >>> CharacterPairs().fit(["Halo 3"]).get_feature_names_out().tolist()
        ['al', 'ha', 'lo', 'o3']
    """

    def _tokens(self, text: str) -> list[str]:
        joined = text.replace(" ", "")
        return [joined[i : i + 2] for i in range(len(joined) - 1)]


class BinaryWords(_Bag):
    """Whether each word or number occurs, in one column of texts.

    Example:
        >>> BinaryWords().fit(["Halo III", "halo3"]).get_feature_names_out().tolist()
        ['3', 'halo']
    """

    def _tokens(self, text: str) -> list[str]:
        return list(dict.fromkeys(text.split()))


def _normalised(texts: ArrayLike) -> pl.Series:
    if not isinstance(texts, pl.Series):
        cells = np.asarray(texts, dtype=object)
        if cells.ndim == 0 or cells.size != len(cells):
            raise ValueError(f"Expected one column of texts, not the shape {cells.shape}.")
        # pandas marks a missing text with NaN, and reads a query such as 2012 as a number.
        given = [
            str(cell) if isinstance(cell, str | int | np.integer) else None
            for cell in cells.ravel()
        ]
        texts = pl.Series(given, dtype=pl.String)
    return normalise(texts.cast(pl.String))

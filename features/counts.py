"""Bags of characters, of ordered character pairs and of words, as scikit-learn transformers."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from features.arrays import Array
from features.search.normalise import normalise


class _Bag(TransformerMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """Takes one column of raw text, and normalises it. Tokens that `fit` never met are ignored."""

    @abstractmethod
    def _tokens(self, text: str) -> list[str]: ...

    def fit(self, texts: Any, y: object = None) -> Self:
        tokens = {token for text in _normalised(texts).unique() for token in self._tokens(text)}
        self.vocabulary_ = {token: column for column, token in enumerate(sorted(tokens))}
        return self

    def transform(self, texts: Any) -> sparse.csr_array:
        check_is_fitted(self)
        # Queries repeat, so each distinct one is counted once.
        distinct: dict[str, int] = {}
        rows = [distinct.setdefault(text, len(distinct)) for text in _normalised(texts)]
        known, columns, ends = self.vocabulary_, [], [0]
        for text in distinct:
            columns += [known[token] for token in self._tokens(text) if token in known]
            ends.append(len(columns))
        # scikit-learn's linear models accept only 32-bit indices.
        entries = (np.ones(len(columns)), np.array(columns, np.int32), np.array(ends, np.int32))
        counts = sparse.csr_array(entries, (len(distinct), len(known)))
        counts.sum_duplicates()
        return counts[np.array(rows, np.int32)]

    def get_feature_names_out(self, input_features: object = None) -> Array:
        check_is_fitted(self)
        return np.array(list(self.vocabulary_), dtype=object)


class CharacterCounts(_Bag):
    """How often each letter and digit occurs."""

    def _tokens(self, text: str) -> list[str]:
        return list(text.replace(" ", ""))


class CharacterPairs(_Bag):
    """How often each character follows each other one. Spaces are skipped."""

    def _tokens(self, text: str) -> list[str]:
        joined = text.replace(" ", "")
        return [joined[at : at + 2] for at in range(len(joined) - 1)]


class BinaryWords(_Bag):
    """Whether each word or number occurs."""

    def _tokens(self, text: str) -> list[str]:
        return list(dict.fromkeys(text.split()))


def _normalised(texts: Any) -> pl.Series:
    if not isinstance(texts, pl.Series):
        cells = np.asarray(texts, dtype=object)
        if cells.ndim == 0 or cells.size != len(cells):
            raise ValueError(f"Expected one column of texts, not the shape {cells.shape}.")
        # pandas marks a missing text with NaN, and reads a query such as 2012 as a number.
        given = [str(cell) if isinstance(cell, str | int) else None for cell in cells.ravel()]
        texts = pl.Series(given, dtype=pl.String)
    return normalise(texts.cast(pl.String))

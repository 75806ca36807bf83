"""Texts as sparse rows of hashed tokens, for similarity search. Needs no scikit-learn.

Every text has a scope, and texts of different scopes share no token.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

Array = NDArray[Any]
MIX = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Tokens:
    count: int  # of texts
    rows: Array  # each token's text
    hashes: Array


def words(texts: pl.Series, scopes: Array) -> Tokens:
    found = texts.str.extract_all(r"\S+")
    rows = np.repeat(np.arange(len(texts)), found.list.len().to_numpy())
    flat = found.filter(found.list.len() > 0).explode()
    return Tokens(len(texts), rows, flat.hash().to_numpy() * MIX + scopes[rows].astype(np.uint64))


def grams(texts: pl.Series, scopes: Array, sizes: tuple[int, ...]) -> Tokens:
    """Runs of characters, with a space added at each end of the text."""
    padded = " " + texts + " "
    letters = np.frombuffer(padded.str.join().item().encode("utf-32-le"), dtype=np.uint32)
    owner = np.repeat(np.arange(len(texts), dtype=np.int32), padded.str.len_chars().to_numpy())
    hashes, rows, found = (scopes[owner].astype(np.uint64) + np.uint64(1)) * MIX, [], []
    for size in range(1, max(sizes) + 1):
        tail = letters[size - 1 :]
        hashes = (hashes[: len(tail)] ^ tail) * MIX
        if size in sizes:
            inside = owner[: len(tail)] == owner[size - 1 :]
            rows.append(owner[: len(tail)][inside])
            found.append(hashes[inside])
    return Tokens(len(texts), np.concatenate(rows), np.concatenate(found))


class TokenIndex:
    """Known texts, by their tokens' idf at unit length, so that a product is a cosine."""

    def __init__(self, known: Tokens, scopes: Array) -> None:
        # Columns follow first appearance, so no result depends on the hash function's values.
        self.hashes = pl.Series(known.hashes).unique(maintain_order=True)
        marks = self._marks(known.count, known.rows, self._columns(known))
        self.scope_sizes = np.bincount(scopes)
        sizes = np.zeros(marks.shape[1])
        sizes[marks.indices] = np.repeat(self.scope_sizes[scopes], np.diff(marks.indptr))
        self.idf = _idf(sizes, np.bincount(marks.indices, minlength=marks.shape[1]))
        self.vectors = self._weigh(marks, 0)

    def transform(self, tokens: Tokens, scopes: Array) -> sparse.csr_array:
        """Unknown tokens match nothing, but count toward the length as the rarest ones do."""
        columns = self._columns(tokens)
        marks = self._marks(tokens.count, tokens.rows[columns >= 0], columns[columns >= 0])
        sizes = np.append(self.scope_sizes, 0)[np.minimum(scopes, len(self.scope_sizes))]
        unknown = np.bincount(tokens.rows[columns < 0], minlength=tokens.count)
        return self._weigh(marks, unknown * _idf(sizes, 1) ** 2)

    def _columns(self, tokens: Tokens) -> Array:
        at = pl.Series(np.arange(len(self.hashes), dtype=np.int32))
        found = pl.Series(tokens.hashes).replace_strict(self.hashes, at, default=-1)
        return found.cast(pl.Int32).to_numpy()

    def _marks(self, count: int, rows: Array, columns: Array) -> sparse.csr_array:
        ones = np.ones(len(rows), dtype=bool)
        return sparse.csr_array((ones, (rows.astype(np.int32), columns)), (count, len(self.hashes)))

    def _weigh(self, marks: sparse.csr_array, unknown: Array | float) -> sparse.csr_array:
        weights = self.idf[marks.indices]
        rows = np.repeat(np.arange(marks.shape[0]), np.diff(marks.indptr))
        lengths = np.sqrt(np.bincount(rows, weights**2, marks.shape[0]) + unknown)
        weights = (weights / lengths[rows]).astype(np.float32)
        return sparse.csr_array((weights, marks.indices, marks.indptr), marks.shape)


def _idf(texts: Array, holding: Array | int) -> Array:
    """Near zero for a token that nearly every text holds, such as the platform's name."""
    return np.asarray(np.log((texts + 1) / holding) + 0.05)

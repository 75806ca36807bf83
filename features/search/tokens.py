"""Texts as sparse rows of hashed tokens, for similarity search. Needs no scikit-learn.

Every text has a partition, and texts of different partitions share no token.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from features.arrays import Array

MIX = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Tokens:
    count: int  # of texts
    rows: Array  # each token's text
    hashes: Array


def words(texts: pl.Series, partitions: Array) -> Tokens:
    found = texts.str.extract_all(r"\S+")
    rows = np.repeat(np.arange(len(texts)), found.list.len().to_numpy())
    flat = found.filter(found.list.len() > 0).explode()
    return Tokens(
        len(texts), rows, flat.hash().to_numpy() * MIX + partitions[rows].astype(np.uint64)
    )


def grams(texts: pl.Series, partitions: Array, sizes: tuple[int, ...]) -> Tokens:
    """Runs of characters, with a space added at each end of the text."""
    padded = " " + texts + " "
    letters = np.frombuffer(padded.str.join().item().encode("utf-32-le"), dtype=np.uint32)
    owner = np.repeat(np.arange(len(texts), dtype=np.int32), padded.str.len_chars().to_numpy())
    hashes, rows, found = (partitions[owner].astype(np.uint64) + np.uint64(1)) * MIX, [], []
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

    def __init__(self, known: Tokens, partitions: Array) -> None:
        # Columns follow first appearance, so no result depends on the hash function's values.
        self.hashes = pl.Series(known.hashes).unique(maintain_order=True)
        indicators = self._indicators(known.count, known.rows, self._columns(known))
        self.partition_sizes = np.bincount(partitions)
        sizes = np.zeros(indicators.shape[1])
        sizes[indicators.indices] = np.repeat(
            self.partition_sizes[partitions], np.diff(indicators.indptr)
        )
        self.idf = _idf(sizes, np.bincount(indicators.indices, minlength=indicators.shape[1]))
        self.vectors = self._weigh(indicators, 0)

    def transform(self, tokens: Tokens, partitions: Array) -> sparse.csr_array:
        """Unknown tokens match nothing, but count toward the length as the rarest ones do."""
        columns = self._columns(tokens)
        indicators = self._indicators(
            tokens.count, tokens.rows[columns >= 0], columns[columns >= 0]
        )
        sizes = np.append(self.partition_sizes, 0)[
            np.minimum(partitions, len(self.partition_sizes))
        ]
        unknown = np.bincount(tokens.rows[columns < 0], minlength=tokens.count)
        return self._weigh(indicators, unknown * _idf(sizes, 1) ** 2)

    def _columns(self, tokens: Tokens) -> Array:
        at = pl.Series(np.arange(len(self.hashes), dtype=np.int32))
        found = pl.Series(tokens.hashes).replace_strict(self.hashes, at, default=-1)
        return found.cast(pl.Int32).to_numpy()

    def _indicators(self, count: int, rows: Array, columns: Array) -> sparse.csr_array:
        ones = np.ones(len(rows), dtype=bool)
        return sparse.csr_array((ones, (rows.astype(np.int32), columns)), (count, len(self.hashes)))

    def _weigh(self, indicators: sparse.csr_array, unknown: Array | float) -> sparse.csr_array:
        weights = self.idf[indicators.indices]
        rows = np.repeat(np.arange(indicators.shape[0]), np.diff(indicators.indptr))
        lengths = np.sqrt(np.bincount(rows, weights**2, indicators.shape[0]) + unknown)
        weights = (weights / lengths[rows]).astype(np.float32)
        return sparse.csr_array((weights, indicators.indices, indicators.indptr), indicators.shape)


def _idf(texts: Array, document_frequency: Array | int) -> Array:
    """Near zero for a token that nearly every text holds, such as the platform's name."""
    return np.asarray(np.log((texts + 1) / document_frequency) + 0.05)

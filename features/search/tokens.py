"""Finding similar texts by the cosine of their hashed tokens. Needs no scikit-learn."""

from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from features.arrays import Array
from features.codes import positions
from features.sparse import best_products, keep_top

MAX_POSTINGS = 1_000  # known texts that one token can lead to
MIX = np.uint64(0x9E3779B97F4A7C15)


class TokenIndex:
    """Texts as their tokens' idf at unit length, so that a product of two is their cosine.

    Args:
        known: A frame with the column `text`, of words between single spaces. With an integer
            column `partition`, texts of different partitions share no token.
        sizes: The tokens are character n-grams of these lengths or, by default, words.

    Example:
        >>> index = TokenIndex(pl.DataFrame({"text": ["gears of war", "halo 3"]}), sizes=(3,))
        >>> index.nearest(pl.DataFrame({"text": ["halo"]}), 1).indices.tolist()
        [1]
    """

    def __init__(self, known: pl.DataFrame, sizes: tuple[int, ...] = ()) -> None:
        self.sizes = sizes
        partitions, rows, hashes = self._tokens(known)
        # Columns follow first appearance, so no result depends on the hash function's values.
        self.hashes = hashes.unique(maintain_order=True)
        present = self._present(len(known), rows, positions(hashes, self.hashes))
        self.partition_sizes = np.bincount(partitions)
        texts = np.zeros(len(self.hashes))  # in each token's partition
        texts[present.indices] = np.repeat(
            self.partition_sizes[partitions], np.diff(present.indptr)
        )
        self.frequency = np.bincount(present.indices, minlength=len(self.hashes))
        self.idf = _idf(texts, self.frequency)
        self.vectors = self._weigh(present, 0)

    def transform(self, texts: pl.DataFrame) -> sparse.csr_array:
        """Unknown tokens match nothing, but count toward the length as the rarest ones do."""
        partitions, rows, hashes = self._tokens(texts)
        columns = positions(hashes, self.hashes)
        present = self._present(len(texts), rows[columns >= 0], columns[columns >= 0])
        sizes = np.pad(self.partition_sizes, (0, partitions.max(initial=0) + 1))[partitions]
        unknown = np.bincount(rows[columns < 0], minlength=len(texts))
        return self._weigh(present, unknown * _idf(sizes, 1) ** 2)

    def nearest(
        self, texts: pl.DataFrame, count: int, min_value: float = 0.08, min_ratio: float = 0
    ) -> sparse.csr_array:
        """The `count` best cosines, texts by known texts. The limits are as in `best_products`."""
        return best_products(self.transform(texts), self._postings, count, min_value, min_ratio)

    @cached_property
    def _postings(self) -> sparse.csr_array:
        return keep_top(self.vectors.T.tocsr(), MAX_POSTINGS)

    def _tokens(self, texts: pl.DataFrame) -> tuple[Array, Array, pl.Series]:
        """Each text's partition, and each token's row and hash."""
        partitions = np.zeros(len(texts), np.int32)
        if "partition" in texts.columns:
            partitions = texts["partition"].to_numpy()
        if self.sizes:
            rows, hashes = _grams(texts["text"].str.replace_all(" ", ""), partitions, self.sizes)
        else:
            rows, hashes = _words(texts["text"], partitions)
        return partitions, rows, pl.Series(hashes)

    def _present(self, count: int, rows: Array, columns: Array) -> sparse.csr_array:
        ones = np.ones(len(rows), dtype=bool)
        return sparse.csr_array((ones, (rows.astype(np.int32), columns)), (count, len(self.hashes)))

    def _weigh(self, present: sparse.csr_array, unknown: Array | float) -> sparse.csr_array:
        weights = self.idf[present.indices]
        rows = np.repeat(np.arange(present.shape[0]), np.diff(present.indptr))
        lengths = np.sqrt(np.bincount(rows, weights**2, present.shape[0]) + unknown)
        weights = (weights / lengths[rows]).astype(np.float32)
        return sparse.csr_array((weights, present.indices, present.indptr), present.shape)


def _words(texts: pl.Series, partitions: Array) -> tuple[Array, Array]:
    lists = texts.str.extract_all(r"\S+")
    rows = np.repeat(np.arange(len(texts)), lists.list.len().to_numpy())
    words = lists.filter(lists.list.len() > 0).explode()
    return rows, words.hash().to_numpy() * MIX + partitions[rows].astype(np.uint64)


def _grams(texts: pl.Series, partitions: Array, sizes: tuple[int, ...]) -> tuple[Array, Array]:
    """A rolling hash over all the texts joined, with a space added at each end of a text."""
    padded = " " + texts + " "
    letters = np.frombuffer(padded.str.join().item().encode("utf-32-le"), dtype=np.uint32)
    owner = np.repeat(np.arange(len(texts), dtype=np.int32), padded.str.len_chars().to_numpy())
    rolling, rows, hashes = (partitions[owner].astype(np.uint64) + np.uint64(1)) * MIX, [], []
    for size in range(1, max(sizes) + 1):
        tail = letters[size - 1 :]
        rolling = (rolling[: len(tail)] ^ tail) * MIX
        if size in sizes:
            inside = owner[: len(tail)] == owner[size - 1 :]
            rows.append(owner[: len(tail)][inside])
            hashes.append(rolling[inside])
    return np.concatenate(rows), np.concatenate(hashes)


def _idf(texts: Array, document_frequency: Array | int) -> Array:
    """Near zero for a token that nearly every text holds, such as the platform's name."""
    return np.asarray(np.log((texts + 1) / document_frequency) + 0.05)

"""The tf-idf of a frame's text columns."""

from dataclasses import dataclass

import polars as pl
from scipy import sparse

from features.arrays import Array
from features.steps import DataStep
from features.tabular.text import TfIdf

Blocks = list[sparse.csr_array]


@dataclass
class TermEncoder(DataStep[Blocks]):
    """Sparse tf-idf blocks: one of words and one of character n-grams for each text column.

    Example:
        >>> rows = pl.DataFrame({"note": ["ring the bell twice", "ring the old door"]})
        >>> words, characters = TermEncoder().fit_transform(rows)
        >>> words.shape  # ring, the, and "ring the"
        (2, 3)
    """

    pinned = True

    def _fit_transform(self, rows: pl.DataFrame) -> Blocks:
        self.columns = {name: TfIdf() for name in self.context.roles.text}
        blocks = {name: tfidf.fit_transform(rows[name]) for name, tfidf in self.columns.items()}
        self.sources = [name for name in blocks for _ in blocks[name]]
        return [block for name in blocks for block in blocks[name]]

    def _transform(self, rows: pl.DataFrame) -> Blocks:
        return [b for name, tfidf in self.columns.items() for b in tfidf.transform(rows[name])]

    def _take(self, rows: Array) -> Blocks:
        return [block[rows] for block in self.whole]

"""Random subsets of the columns, each read as one category: its target encoding and its count."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl

from features.arrays import Array
from features.steps import DataStep, FoldStep, label_columns
from features.tabular.crosses import BinnedColumn, Cross, category_columns, target_encoding
from features.tabular.numbers import quantile_knots
from features.tabular.table import FEW_LEVELS, MAX_ADDED_CELLS, TableEncoder, stack
from features.tabular.target_encoding import SMOOTHING, out_of_fold

SIZES = (1, 2, 2, 3, 3)  # of a subset, each equally likely
DRAWS = 5  # for each subset that is wanted, since many are useless or repeat another
MIN_SHARED = 0.1  # of the rows, that must share their cell with another
BINS = 16  # of a number whose values do not recur


def as_categories(encoder: TableEncoder) -> list[BinnedColumn]:
    """The categories, and the numbers: as they are if their values recur, or else in bins."""
    columns = category_columns(encoder.sizes)
    derived = {*encoder.code_sources, *encoder.context.target_encodings}
    for i, values in enumerate(encoder.whole.numbers.T):
        if encoder.number_sources[i] not in derived:
            knots, counts = np.unique(values[~np.isnan(values)], return_counts=True)
            if counts[counts > 1].sum() < counts.sum() / 2:
                knots = quantile_knots(values, BINS)[1:-1]
            columns.append(BinnedColumn(i, len(knots) + 2, knots))
    return columns


@dataclass
class SubsetCodes(DataStep[Array]):
    """The cell of each row in random subsets of up to three columns. An unseen cell is 0.

    Args:
        count: The most subsets.
        seed: Decides which they are.

    Example:
        >>> rows = pl.DataFrame({"a": np.arange(200) % 4, "b": np.arange(200) % 5})
        >>> SubsetCodes().fit_transform(rows).max(axis=0).tolist()  # alone, each has few levels
        [20]
    """

    count: int = 60
    seed: int = 0

    def _fit_inputs(self, rows: pl.DataFrame) -> None:
        self.encoder = TableEncoder().fit(rows, context=self.context)

    def _fit_transform(self, rows: pl.DataFrame) -> Array:
        drawn = list(islice(self._draw(), self.count))
        self.crosses = [cross for cross, _ in drawn]
        return stack([codes for _, codes in drawn], len(rows), np.int32)

    def _transform(self, rows: pl.DataFrame) -> Array:
        table = self.encoder.transform(rows)
        return stack([cross.codes(table) for cross in self.crosses], len(rows), np.int32)

    def _draw(self) -> Iterator[tuple[Cross, Array]]:
        """Subsets that divide the rows in a new way, neither too coarsely nor too finely."""
        table, columns, random = (
            self.encoder.whole,
            as_categories(self.encoder),
            np.random.default_rng(self.seed),
        )
        sizes = random.choice(SIZES, DRAWS * self.count if columns else 0)
        subsets = (tuple(np.sort(random.permutation(len(columns))[:size])) for size in sizes)
        divisions = set()
        for subset in dict.fromkeys(subsets):
            cross = Cross(tuple(columns[i] for i in subset), table)
            shared = cross.counts[cross.counts > 1].sum() / len(table)
            if len(cross.keys) <= FEW_LEVELS or shared < MIN_SHARED:
                continue
            codes, last_row = cross.codes(table).astype(np.int32), np.zeros(cross.size, np.int32)
            last_row[codes] = np.arange(len(codes))
            if (division := hash(last_row[codes].tobytes())) not in divisions:
                divisions.add(division)
                yield cross, codes


@dataclass
class SubsetEncoder(FoldStep[Array]):
    """Target encodings and counts of random subsets of up to three columns.

    No label chooses the subsets, so they differ from the screened pairs, and from seed to seed.

    Args:
        count: The most encodings. A subset gives one for each class, or one for two classes.
        seed: Decides which subsets they are.

    Example:
        >>> rows = pl.DataFrame({"a": np.arange(400) % 4, "b": np.arange(400) % 5})
        >>> encoder = SubsetEncoder().fit(rows, y=np.arange(400) % 20)
        >>> encoder.transform(rows[[0, 19]]).round().tolist()
        [[-8.0, 20.0], [8.0, 20.0]]
    """

    count: int = 60
    seed: int = 0
    uses_seed = True

    def _fit_inputs(self, rows: pl.DataFrame) -> None:
        count = min(self.count, MAX_ADDED_CELLS // (2 * len(rows)))
        self.subsets = SubsetCodes(count, self.seed).fit(rows, context=self.context)

    def _fit_transform(self, rows: pl.DataFrame, y: Array, strata: Array | None) -> Array:
        y, weights = label_columns(y), self.context.weights_of(rows)
        self.crosses = self.subsets.crosses[: self.subsets.count // y.shape[1]]
        codes, splits = self.subsets.transform(rows), self.context.partition(rows, strata)
        cells = [(codes[:, i], cross.size) for i, cross in enumerate(self.crosses)]
        self.by_cell = [target_encoding(*cell, y, SMOOTHING, weights) for cell in cells]
        return self._with_counts([out_of_fold(*cell, y, splits, weights) for cell in cells], codes)

    def _transform(self, rows: pl.DataFrame) -> Array:
        codes = self.subsets.transform(rows)
        return self._with_counts(
            [means[codes[:, i]] for i, means in enumerate(self.by_cell)], codes
        )

    def _with_counts(self, encoded: list[Array], codes: Array) -> Array:
        counts = [cross.counts[codes[:, i]] for i, cross in enumerate(self.crosses)]
        return stack([*(column for block in encoded for column in block.T), *counts], len(codes))

"""Out-of-fold target encodings of categories, of repeated numbers, and of pairs of columns."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import polars as pl

from features.arrays import Array, Splits
from features.steps import FoldStep, label_columns
from features.tabular.crosses import (
    BinnedColumn,
    Cross,
    category_columns,
    interacting_pairs,
    repeated_numbers,
    target_encoding,
)
from features.tabular.table import FEW_LEVELS, MAX_EXTRA_CELLS, Table, TableEncoder, stack
from features.weights import take

SMOOTHING = 5.0
MAX_NUMBERS = 200


@dataclass
class TargetEncoder(FoldStep[Array]):
    """How far the mean target of a row's level lies from the overall mean.

    It encodes the categories with over 12 levels, and also gives the counts of crossed columns.

    Args:
        pairs: The most pairs of columns to encode together, if they interact.
        numbers: Whether to encode number columns whose values recur, too.

    Example:
        >>> rows = pl.DataFrame({"shop": [f"s{at % 20}" for at in range(200)]})
        >>> encoder = TargetEncoder().fit(rows, y=np.arange(200) % 20)
        >>> encoder.transform(pl.DataFrame({"shop": ["s0", "s19", "new"]})).round().tolist()
        [[-6.0], [6.0], [0.0]]
    """

    pairs: int = 0
    numbers: bool = False
    uses_seed = True

    def _fit_inputs(self, rows: pl.DataFrame) -> None:
        self.encoder = TableEncoder().fit(rows, context=self.context)

    def _fit_transform(self, rows: pl.DataFrame, y: Array, strata: Array | None) -> Array:
        table, y, sizes = self.encoder.transform(rows), label_columns(y), self.encoder.sizes
        room = MAX_EXTRA_CELLS // len(table)
        chosen = [(column,) for column in category_columns(sizes) if column.size > FEW_LEVELS + 1]
        crossed: list[tuple[BinnedColumn, ...]] = []
        if self.numbers and (count := min(room // y.shape[1], MAX_NUMBERS)):
            crossed += [(column,) for column in repeated_numbers(self.encoder.whole, count)]
        # A pair gives a column for each class, so more classes leave room for fewer pairs.
        if count := min(self.pairs, room // 2) // y.shape[1]:
            # Models find pairs of columns with few levels unaided, so those add only noise.
            screen = partial(interacting_pairs, table, sizes, y, min_size=2 * FEW_LEVELS)
            crossed += list(filter(self._is_own, self._shared("pairs", screen)))[:count]
        splits = cache(partial(self.context.partition, rows, strata))
        weights = self.context.weights_of(rows)

        def encode(columns: tuple[BinnedColumn, ...]) -> tuple[BinnedColumn | Cross, Array, Array]:
            single = len(columns) == 1 and columns[0].knots is None
            category = columns[0] if single else Cross(columns, self.encoder.whole)
            codes = category.codes(table)
            by_level = target_encoding(codes, category.size, y, SMOOTHING, weights)
            return category, by_level, out_of_fold(codes, category.size, y, splits(), weights)

        encodings = [
            self._shared(tuple(column.key for column in columns), partial(encode, columns))
            for columns in (*chosen, *crossed)
        ]
        self.tables = [(category, by_level) for category, by_level, _ in encodings]
        self.crosses = [category for category, _ in self.tables if isinstance(category, Cross)]
        return self._with_counts([values for _, _, values in encodings], table)

    def _is_own(self, pair: tuple[BinnedColumn, ...]) -> bool:
        """A side table's columns all follow from its key, so their pairs only learn the key."""
        names = (name for column in pair for name in column.sources(self.encoder))
        return self.context.origins.keys().isdisjoint(names)

    def _transform(self, rows: pl.DataFrame) -> Array:
        table = self.encoder.transform(rows)
        encoded = [by_level[category.codes(table)] for category, by_level in self.tables]
        return self._with_counts(encoded, table)

    def _with_counts(self, encoded: list[Array], table: Table) -> Array:
        counts = [cross.counts[cross.codes(table)] for cross in self.crosses]
        return stack([*(column for block in encoded for column in block.T), *counts], len(table))

    def sources(self) -> list[tuple[str, ...]]:
        """The frame's columns behind each column of the output."""
        categories = [category for category, by_level in self.tables for _ in by_level.T]
        return [category.sources(self.encoder) for category in (*categories, *self.crosses)]


def out_of_fold(
    codes: Array, size: int, y: Array, splits: Splits, weights: Array | None = None
) -> Array:
    """Each row's encoding, learnt without its fold. A row that is in no fold gets 0."""
    encoded = np.zeros(y.shape, np.float32)
    for train, valid in splits:
        by_level = target_encoding(codes[train], size, y[train], SMOOTHING, take(weights, train))
        encoded[valid] = by_level[codes[valid]]
    return encoded

"""Categories made from a table's columns: repeated numbers, and pairs that interact."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations, islice
from math import prod

import numpy as np

from features.arrays import Array
from features.tabular.numbers import quantile_knots, sample
from features.tabular.table import FEW_LEVELS, Table, TableEncoder
from features.weights import weighted

MAX_SCREENED_ROWS = 30_000
MAX_SCREENED_COLUMNS = 16
MAX_DISCRETE = 32  # a number with no more distinct values is paired as it is, not in bins
MIN_Z = 3.0
# Columns that are weak alone get a quicker and stricter test.
MAX_WEAK_ROWS, MAX_WEAK_PAIRS, MIN_WEAK_Z = 5_000, 300, 6.0


@dataclass(frozen=True)
class BinnedColumn:
    """One column read as a category: a column of codes, or of numbers cut at `knots`."""

    column: int
    size: int
    knots: Array | None = None

    @property
    def key(self) -> tuple[int, bytes | None]:
        return self.column, None if self.knots is None else self.knots.tobytes()

    def sources(self, encoder: TableEncoder) -> tuple[str, ...]:
        names = encoder.code_sources if self.knots is None else encoder.number_sources
        return (names[self.column],)

    def codes(self, table: Table) -> Array:
        if self.knots is None:
            return table.codes[:, self.column]
        values = table.numbers[:, self.column]
        return np.where(np.isnan(values), self.size - 1, np.searchsorted(self.knots, values))


class Cross:
    """The combinations of some columns' levels that occur in `table`. An unseen one is 0."""

    def __init__(self, columns: tuple[BinnedColumn, ...], table: Table) -> None:
        self.columns = columns
        self.keys, counts = np.unique(self._keys(table), return_counts=True)
        self.counts = np.concatenate([[1], counts])
        self.size = len(self.counts)

    def sources(self, encoder: TableEncoder) -> tuple[str, ...]:
        return tuple(name for column in self.columns for name in column.sources(encoder))

    def _keys(self, table: Table) -> Array:
        keys = np.zeros(len(table), np.int64)
        for column in self.columns:
            keys = keys * column.size + column.codes(table)
        return keys

    def codes(self, table: Table) -> Array:
        keys = self._keys(table)
        if (possible := prod(column.size for column in self.columns)) <= len(keys):
            lookup = np.zeros(possible, np.int64)  # far quicker than a search
            lookup[self.keys] = np.arange(1, self.size)
            return lookup[keys]
        cells = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[cells] == keys, cells + 1, 0)


def category_columns(sizes: list[int]) -> list[BinnedColumn]:
    return [BinnedColumn(column, size) for column, size in enumerate(sizes)]


def repeated_numbers(table: Table, count: int | None = None) -> list[BinnedColumn]:
    """The number columns with many values that each recur, with a level for each value.

    Of more than `count`, those with the most values stay: bins can tell fewer values apart.
    """
    columns = []
    for i, values in enumerate(table.numbers.T):
        distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        if len(distinct) > FEW_LEVELS and counts[counts >= 5].sum() > 0.5 * len(table):
            columns.append(BinnedColumn(i, len(distinct) + 2, distinct))
    finest = sorted(columns, key=lambda column: -column.size)[:count]
    return sorted(finest, key=lambda column: column.column)


def interacting_pairs(
    table: Table, sizes: list[int], y: Array, bins: int = 0, min_size: int = 0
) -> list[tuple[BinnedColumn, ...]]:
    """The pairs of columns whose cells explain what the columns alone do not, the best first.

    Categories and numbers with few values take part, and other numbers if `bins` is set. One of
    a pair has at least `min_size` levels.
    """
    rows = sample(np.arange(len(table)), MAX_SCREENED_ROWS)
    table, y = table[rows], y[rows] - y[rows].mean(axis=0)
    columns = category_columns(sizes)
    for i, values in enumerate(table.numbers.T):
        discrete = len(np.unique(values)) <= MAX_DISCRETE
        if discrete or bins:
            knots = quantile_knots(values, MAX_DISCRETE if discrete else bins)
            knots = knots if discrete else knots[:-1]
            columns.append(BinnedColumn(i, len(knots) + 2, knots))
    codes = [column.codes(table).astype(np.int64) for column in columns]
    ranked = np.argsort([-_agreement(levels, y) for levels in codes], kind="stable")
    strong, weak = np.sort(ranked[:MAX_SCREENED_COLUMNS]), ranked[MAX_SCREENED_COLUMNS:]
    residual = _additive_residual([codes[i] for i in strong], y)

    def eligible(pair: tuple[int, int]) -> bool:
        return max(columns[i].size for i in pair) >= min_size

    def z_score(a: int, b: int, rows: slice) -> float:
        cells = codes[a][rows] * columns[b].size + codes[b][rows]
        return _agreement(np.unique(cells, return_inverse=True)[1], residual[rows])

    pairs = filter(eligible, combinations(strong, 2))
    scored = [(z, a, b) for a, b in pairs if (z := z_score(a, b, slice(None))) > MIN_Z]
    # Two columns may matter only together, and then neither ranks high alone.
    some = slice(None, None, len(y) // MAX_WEAK_ROWS + 1)
    alone = cache(lambda i: max(_agreement(codes[i][some], residual[some]), 0))
    pairs = filter(
        eligible, ((a, b) for n, b in enumerate(weak[:50]) for a in (*strong, *weak[:n]))
    )
    for a, b in islice(pairs, MAX_WEAK_PAIRS):
        if (z := z_score(a, b, some)) > MIN_WEAK_Z + 2 * (alone(a) + alone(b)):
            scored.append((z, a, b))
    return [(columns[a], columns[b]) for _, a, b in sorted(scored, reverse=True)]


def target_encoding(
    codes: Array, size: int, y: Array, smoothing: float, weights: Array | None = None
) -> Array:
    """For each level and column of `y`, how far the level's mean lies from the overall mean.

    Each level has `smoothing` more rows at the overall mean, so a rare one stays near 0.
    """
    counts = np.bincount(codes, weights, size)[:, None]
    sums = np.column_stack([np.bincount(codes, column, size) for column in weighted(y, weights).T])
    excess = sums - counts * (sums.sum(axis=0) / counts.sum())
    return np.asarray(excess / (counts + smoothing), np.float32)


def _additive_residual(columns: list[Array], y: Array) -> Array:
    """What is left of `y` after backfitting a shrunken effect for each level of each column."""
    residual = y.copy()
    effects = [np.zeros(1)] * len(columns)
    for _ in range(4):
        for i, codes in enumerate(columns):
            residual += effects[i]
            effects[i] = target_encoding(codes, codes.max() + 1, residual, 20)[codes]
            residual -= effects[i]
    return residual


def _agreement(cells: Array, residual: Array) -> float:
    """A z-score of how much the residuals of rows in the same cell agree."""
    weights = 1 / (np.bincount(cells) + 5)
    total, variance = 0.0, 1e-12
    for column in residual.T:
        squared = column * column
        sums, squares, fourths = (np.bincount(cells, v) for v in (column, squared, squared**2))
        total += float(weights @ (sums**2 - squares))
        variance += float(2 * weights**2 @ np.maximum(squares**2 - fourths, 0))
    return float(total / np.sqrt(variance))

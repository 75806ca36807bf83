"""Categories made from a table's columns: repeated numbers, and pairs that interact."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from features.arrays import Array
from features.tabular.numbers import quantile_knots, sample
from features.tabular.table import FEW_LEVELS, Table
from features.tabular.target_encoding import level_effects

MAX_SCREENED_ROWS = 30_000
MAX_SCREENED_COLUMNS = 16
MAX_DISCRETE = 32  # a number with no more distinct values is paired as it is, not in bins
MIN_Z = 3.0


@dataclass(frozen=True)
class Factor:
    """One column read as a category: a column of codes, or of numbers cut at `knots`."""

    column: int
    size: int
    knots: Array | None = None

    def codes(self, table: Table) -> Array:
        if self.knots is None:
            return table.codes[:, self.column]
        values = table.numbers[:, self.column]
        return np.where(np.isnan(values), self.size - 1, np.searchsorted(self.knots, values))


class Cross:
    """The combinations of some factors' levels that occur in `table`. An unseen one is 0."""

    def __init__(self, factors: tuple[Factor, ...], table: Table) -> None:
        self.factors = factors
        self.keys, counts = np.unique(self._keys(table), return_counts=True)
        self.counts = np.concatenate([[1], counts])
        self.size = len(self.counts)

    def _keys(self, table: Table) -> Array:
        keys = np.zeros(len(table), np.int64)
        for factor in self.factors:
            keys = keys * factor.size + factor.codes(table)
        return keys

    def codes(self, table: Table) -> Array:
        keys = self._keys(table)
        at = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[at] == keys, at + 1, 0)


def category_factors(sizes: list[int]) -> list[Factor]:
    return [Factor(column, size) for column, size in enumerate(sizes)]


def repeated_numbers(table: Table) -> list[Factor]:
    """The number columns with many values that each recur, with a level for each value."""
    factors = []
    for column, values in enumerate(table.numbers.T):
        distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        if len(distinct) > FEW_LEVELS and counts[counts >= 5].sum() > 0.5 * len(table):
            factors.append(Factor(column, len(distinct) + 2, distinct))
    return factors


def interacting_pairs(
    table: Table, sizes: list[int], y: Array, count: int, bins: int = 0, min_size: int = 0
) -> list[tuple[Factor, ...]]:
    """Up to `count` pairs of columns whose cells explain what the columns alone do not.

    Categories and numbers with few values take part, and other numbers if `bins` is set. One of
    a pair has at least `min_size` levels.
    """
    if not count:
        return []
    rows = sample(np.arange(len(table)), MAX_SCREENED_ROWS)
    table, y = table.take(rows), y[rows] - y[rows].mean(axis=0)
    factors = category_factors(sizes)
    for column, values in enumerate(table.numbers.T):
        discrete = len(np.unique(values)) <= MAX_DISCRETE
        if discrete or bins:
            knots = quantile_knots(values, MAX_DISCRETE if discrete else bins)
            knots = knots if discrete else knots[:-1]
            factors.append(Factor(column, len(knots) + 2, knots))
    codes = [factor.codes(table).astype(np.int64) for factor in factors]
    strength = [-_agreement(levels, y) for levels in codes]
    strongest = np.sort(np.argsort(strength, kind="stable")[:MAX_SCREENED_COLUMNS])
    residual = _additive_residual([codes[at] for at in strongest], y)
    scored = []
    for a, b in combinations(strongest, 2):
        if max(factors[a].size, factors[b].size) >= min_size:
            cells = np.unique(codes[a] * factors[b].size + codes[b], return_inverse=True)[1]
            scored.append((_agreement(cells, residual), a, b))
    best = sorted(scored, reverse=True)[:count]
    return [(factors[a], factors[b]) for z, a, b in best if z > MIN_Z]


def _additive_residual(columns: list[Array], y: Array) -> Array:
    """What is left of `y` after backfitting a shrunken effect for each level of each column."""
    residual = y.copy()
    effects = [np.zeros(1)] * len(columns)
    for _ in range(4):
        for at, codes in enumerate(columns):
            residual += effects[at]
            effects[at] = level_effects(codes, codes.max() + 1, residual, 20)[codes]
            residual -= effects[at]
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

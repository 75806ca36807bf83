"""Sums, differences, products and ratios of number columns, kept where they predict well."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from features.arrays import Array
from features.tabular.numbers import sample

MAX_SCREENED_ROWS = 8_000
MAX_SCREENED_COLUMNS = 10
MIN_GAIN = 3.5  # times what chance explains; the best of many formulas reaches 2 by luck
OPERATIONS = (np.add, np.subtract, np.multiply, np.divide)


@dataclass(frozen=True)
class Formula:
    operation: np.ufunc
    columns: tuple[int, ...]

    def values(self, numbers: Array) -> Array:
        with np.errstate(all="ignore"):
            values = self.operation.reduce(numbers[:, self.columns], axis=1)
        finite: Array = values.clip(-1e15, 1e15)
        return finite


def useful_formulas(numbers: Array, y: Array, count: int) -> list[Formula]:
    """Up to `count` formulas, each of which explains what the columns and the others do not."""
    if not count:
        return []
    numbers, y = sample(numbers, MAX_SCREENED_ROWS), sample(y, MAX_SCREENED_ROWS)
    residual = (y - y.mean(axis=0)).astype(float)
    varied = [at for at, column in enumerate(numbers.T) if len(np.unique(column)) > 4]
    bins = {at: _bins(numbers[:, at]) for at in varied}
    strongest = sorted(varied, key=lambda at: -_gain(bins[at], residual))[:MAX_SCREENED_COLUMNS]
    for at in strongest * 3:
        residual -= _means(bins[at], residual)
    formulas = [Formula(op, pair) for pair in combinations(strongest, 2) for op in OPERATIONS]
    # Columns that are often zero tend to be amounts of one thing, whose total matters.
    amounts = tuple(at for at in varied if np.mean(numbers[:, at] == 0) > 0.25)
    formulas += [Formula(np.add, amounts)] if len(amounts) > 2 else []
    candidates = {formula: _bins(formula.values(numbers)) for formula in formulas}
    chosen: list[Formula] = []
    while candidates and len(chosen) < count:
        gains = {formula: _gain(codes, residual) for formula, codes in candidates.items()}
        best = max(gains, key=gains.__getitem__)
        if gains[best] < MIN_GAIN:
            break
        chosen.append(best)
        residual -= _means(candidates.pop(best), residual)
    return chosen


def _bins(values: Array) -> Array:
    edges = np.unique(np.sort(values)[:: max(len(values) // 12, 1)])
    return np.searchsorted(edges, values)


def _means(bins: Array, residual: Array) -> Array:
    counts = np.bincount(bins) + 5
    means: Array = np.column_stack([np.bincount(bins, r) / counts for r in residual.T])[bins]
    return means


def _gain(bins: Array, residual: Array) -> float:
    """The variance that the bins explain, as a multiple of what chance would."""
    counts = np.bincount(bins) + 5
    explained = sum((np.bincount(bins, r) ** 2 / counts).sum() for r in residual.T)
    return float(explained / (np.vdot(residual, residual) / len(bins) * 12 + 1e-12))

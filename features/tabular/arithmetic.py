"""Sums, differences, products and ratios of number columns, kept where they predict well."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl

from features.arrays import Array
from features.steps import FoldStep, label_columns
from features.tabular.numbers import LIMIT, sample
from features.tabular.table import MAX_EXTRA_CELLS, TableEncoder, stack

MAX_SCREENED_ROWS = 8_000
MAX_SCREENED_COLUMNS = 10
MAX_PRODUCT_COLUMNS, MAX_PRODUCTS, MIN_PRODUCT_Z = 300, 8, 5.0
USUAL_COUNT = 12  # so many are always sought, so that trials with fewer share the search
MIN_GAIN = 3.5  # times what chance explains; the best of many formulas reaches 2 by luck
OPERATIONS = (np.add, np.subtract, np.multiply, np.divide)


@dataclass(frozen=True)
class Formula:
    operation: np.ufunc
    columns: tuple[int, ...]

    def values(self, numbers: Array) -> Array:
        with np.errstate(all="ignore"):
            values = self.operation.reduce(numbers[:, self.columns], axis=1)
        finite: Array = values.clip(-LIMIT, LIMIT)
        return finite


@dataclass
class Arithmetic(FoldStep[Array]):
    """Sums, differences, products and ratios that explain what the columns alone do not.

    Labels only choose the formulas, so the values need not be out of fold.

    Args:
        count: The most formulas.

    Example:
        >>> a, b, c = np.random.default_rng(0).normal(size=(3, 500))
        >>> Arithmetic(count=1).fit(pl.DataFrame({"a": a, "b": b, "c": c}), y=a * c).sources()
        [('a', 'c')]
    """

    count: int = 6

    def _fit_inputs(self, rows: pl.DataFrame) -> None:
        self.encoder = TableEncoder().fit(rows, context=self.context)

    def _fit_transform(self, rows: pl.DataFrame, y: Array, strata: Array | None) -> Array:
        count = min(self.count, MAX_EXTRA_CELLS // len(rows) // 4)
        sought = max(self.count, USUAL_COUNT)

        def search() -> list[Formula]:
            some = sample(np.arange(len(rows)), MAX_SCREENED_ROWS)
            numbers = self.encoder.transform(rows[some]).numbers
            return useful_formulas(numbers, label_columns(y)[some], sought)

        self.formulas = self._shared(sought, search)[:count] if count else []
        return self._transform(rows)

    def _transform(self, rows: pl.DataFrame) -> Array:
        if not self.formulas:
            return stack([], len(rows))
        numbers = self.encoder.transform(rows).numbers
        return stack([formula.values(numbers) for formula in self.formulas], len(rows))

    def sources(self) -> list[tuple[str, ...]]:
        """The frame's columns in each formula."""
        names = self.encoder.number_sources
        return [tuple(names[i] for i in sorted(formula.columns)) for formula in self.formulas]


def useful_formulas(numbers: Array, y: Array, count: int) -> list[Formula]:
    """Up to `count` formulas, each of which explains what the columns and the others do not."""
    residual = (y - y.mean(axis=0)).astype(float)
    varied = [i for i, column in enumerate(numbers.T) if len(np.unique(column)) > 4]
    bins = {i: _bins(numbers[:, i]) for i in varied}
    ranked = sorted(varied, key=lambda i: -_gain(bins[i], residual))
    strongest = ranked[:MAX_SCREENED_COLUMNS]
    for i in strongest * 3:
        residual -= _means(bins[i], residual)
    products = _products({i: bins[i] for i in ranked[:MAX_PRODUCT_COLUMNS]}, residual)
    pairs = dict.fromkeys([*combinations(strongest, 2), *products])
    formulas = [Formula(operation, pair) for pair in pairs for operation in OPERATIONS]
    # Columns that are often zero tend to be amounts of one thing, whose total matters.
    amounts = tuple(i for i in varied if np.mean(numbers[:, i] == 0) > 0.25)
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


def _products(bins: dict[int, Array], residual: Array) -> list[tuple[int, int]]:
    """The pairs whose product correlates with the residual, however weak each column is alone."""
    columns = list(bins)
    ranks = stack([codes - codes.mean() for codes in bins.values()], len(residual))
    z = np.zeros((len(columns), len(columns)))
    for errors in residual.T.astype(np.float32):
        weighted = ranks * errors[:, None]
        deviation = np.sqrt(np.square(weighted).T @ np.square(ranks)) + 1e-9
        z = np.maximum(z, np.abs(weighted.T @ ranks) / deviation)
    first, second = np.nonzero(np.triu(z, 1) > MIN_PRODUCT_Z)
    best = np.argsort(-z[first, second], kind="stable")[:MAX_PRODUCTS]
    return [(columns[first[i]], columns[second[i]]) for i in best]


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

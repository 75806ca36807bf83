"""Sparse columns with which a linear model can fit curves, categories and pairs of columns."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from scipy import sparse

from features.arrays import Array
from features.codes import one_hot
from features.splines import linear_splines
from features.steps import DataStep, FoldStep, label_columns
from features.tabular.crosses import Cross, interacting_pairs
from features.tabular.numbers import AsinhScaler, quantile_knots
from features.tabular.table import MAX_EXTRA_CELLS, TableEncoder

NUMBER_SCALE = 0.5  # beside one-hot columns, so that one penalty suits both


@dataclass
class BasisExpansion(DataStep[sparse.csr_array]):
    """Scaled numbers, their linear splines, and one-hot categories.

    Args:
        n_knots: The knots of each spline. With 0, numbers stay linear.

    Example:
        >>> rows = pl.DataFrame({"size": np.arange(100.0), "plan": ["a", "b"] * 50})
        >>> BasisExpansion(n_knots=4).fit_transform(rows).shape  # 1 + 4, and a, b or unseen
        (100, 8)
    """

    n_knots: int = 6

    def _fit_inputs(self, rows: pl.DataFrame) -> None:
        self.encoder = TableEncoder().fit(rows, context=self.context)

    def _fit_transform(self, rows: pl.DataFrame) -> sparse.csr_array:
        numbers = self.encoder.whole.numbers
        self.scaler = AsinhScaler(numbers)
        knots = [_knots(column, self.n_knots) for column in numbers.T] if self.n_knots else []
        self.knots = {i: points for i, points in enumerate(knots) if len(points) > 2}
        return self._transform(rows)

    def _transform(self, rows: pl.DataFrame) -> sparse.csr_array:
        table = self.encoder.transform(rows)
        numbers = [sparse.csr_array(self.scaler.transform(table.numbers))]
        numbers += [linear_splines(table.numbers[:, i], knots) for i, knots in self.knots.items()]
        categories = map(one_hot, table.codes.T, self.encoder.sizes)
        blocks = [*(NUMBER_SCALE * block for block in numbers), *categories]
        return sparse.hstack(blocks, format="csr", dtype=np.float32)


@dataclass
class OneHotPairs(FoldStep[sparse.csr_array]):
    """One-hot cells of the pairs of columns that interact. Labels only choose the pairs.

    Args:
        count: The most pairs.

    Example:
        >>> a, b = np.random.default_rng(0).integers(2, size=(2, 200))
        >>> OneHotPairs().fit_transform(pl.DataFrame({"a": a, "b": b}), y=a ^ b).shape  # or unseen
        (200, 5)
    """

    count: int = 24

    def _fit_inputs(self, rows: pl.DataFrame) -> None:
        self.encoder = TableEncoder().fit(rows, context=self.context)

    def _fit_transform(
        self, rows: pl.DataFrame, y: Array, strata: Array | None
    ) -> sparse.csr_array:
        table, count = self.encoder.transform(rows), min(self.count, MAX_EXTRA_CELLS // len(rows))
        screen = partial(interacting_pairs, table, self.encoder.sizes, label_columns(y), bins=6)
        pairs = self._shared("pairs", screen)[:count] if count else []
        self.crosses = [Cross(pair, table) for pair in pairs]
        return self._transform(rows)

    def _transform(self, rows: pl.DataFrame) -> sparse.csr_array:
        table = self.encoder.transform(rows)
        blocks = [one_hot(cross.codes(table), cross.size) for cross in self.crosses]
        return sparse.hstack([sparse.csr_array((len(rows), 0)), *blocks], "csr", np.float32)


def _knots(column: Array, count: int) -> Array:
    """A knot at each value of a column with few, such as the hour, or else at quantiles."""
    fine = quantile_knots(column, 32)
    if np.isin(column[:1000], fine).mean() > 0.99:
        return fine
    return quantile_knots(column, max(count - 1, 1))

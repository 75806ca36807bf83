"""Target means that are learnt from extra rows, and so need no label of the contest's."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from features.arrays import Array
from features.codes import positions
from features.steps import FoldStep, label_columns
from features.tabular.crosses import target_encoding
from features.tabular.table import stack
from features.tabular.target_encoding import SMOOTHING

BINS = 16
MIN_ROWS_PER_VALUE = 5  # on average; a number column with fewer is binned
MAX_COLUMNS = 200


@dataclass
class ExtraMeans(FoldStep[Array]):
    """For each category and number, the mean target of the fitted rows that have the same value.

    It is fitted on one table and transforms another, so its values are not out of fold.

    Example:
        >>> original = pl.DataFrame({"plan": ["a", "b"] * 95})
        >>> means = ExtraMeans().fit(original, y=[10.0, 30.0] * 95)
        >>> means.transform(pl.DataFrame({"plan": ["a", "b", "new"]})).tolist()
        [[-9.5], [9.5], [0.0]]
    """

    def _fit_transform(self, rows: pl.DataFrame, y: Array, strata: Array | None) -> Array:
        roles, y = self.context.roles, label_columns(y)
        names = [n for n in (*roles.categories, *roles.numbers) if n not in (roles.id, roles.group)]
        names = [name for name in names if rows[name].n_unique() > 1][: MAX_COLUMNS // y.shape[1]]
        self.knots = {
            name: np.unique(np.quantile(rows[name].drop_nulls(), np.arange(1, BINS) / BINS))
            for name in names
            if name in roles.numbers and MIN_ROWS_PER_VALUE * rows[name].n_unique() > len(rows)
        }
        self.tables: dict[str, tuple[pl.Series, Array]] = {}
        for name in names:
            values = self._values(rows[name])
            levels = values.unique().sort()
            codes = positions(values, levels) + 1  # 0 is for a value that is new
            self.tables[name] = levels, target_encoding(codes, len(levels) + 1, y, SMOOTHING)
        return self._transform(rows)

    def _transform(self, rows: pl.DataFrame) -> Array:
        blocks = (
            means[positions(self._values(rows[name]), levels) + 1]
            for name, (levels, means) in self.tables.items()
        )
        return stack([column for block in blocks for column in block.T], len(rows))

    def _values(self, column: pl.Series) -> pl.Series:
        if column.name not in self.knots:
            return column
        bins = np.searchsorted(self.knots[column.name], column.to_numpy())
        return pl.Series(np.where(column.is_null(), -1, bins))

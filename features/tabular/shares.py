"""How the levels of two columns occur together. No label is read."""

from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np
import polars as pl

from features.arrays import Array
from features.steps import DataStep
from features.tabular.crosses import Cross
from features.tabular.subsets import as_categories
from features.tabular.table import FEW_LEVELS, MAX_ADDED_CELLS, TableEncoder, stack

MAX_COLUMNS = 9  # those with the most levels


@dataclass
class Shares(DataStep[Array]):
    """Four numbers for each pair of columns with many levels.

    For each of the two, they are the share of its level's rows that have the other's level too,
    and how many levels of the other those rows have.

    Example:
        >>> rows = pl.DataFrame({"user": np.arange(120) % 30, "shop": np.arange(120) % 60})
        >>> Shares().fit_transform(rows)[0].tolist()  # a shop has one user, and a user two shops
        [1.0, 1.0, 0.5, 2.0]
    """

    def _fit_inputs(self, rows: pl.DataFrame) -> None:
        self.encoder = TableEncoder().fit(rows, context=self.context)

    def _fit_transform(self, rows: pl.DataFrame) -> Array:
        table = self.encoder.whole
        columns = [one for one in as_categories(self.encoder) if one.size > FEW_LEVELS + 2]
        columns = sorted(columns, key=lambda one: -one.size)[:MAX_COLUMNS]
        pairs = islice(combinations(columns, 2), MAX_ADDED_CELLS // (4 * len(rows)))
        self.crosses = [Cross(pair, table) for pair in pairs]
        return self._transform(rows)

    def _transform(self, rows: pl.DataFrame) -> Array:
        table, features = self.encoder.transform(rows), []
        for cross in self.crosses:
            together = cross.counts[cross.codes(table)]
            levels_of_cells = np.divmod(cross.keys, cross.columns[1].size)
            for column, levels in zip(cross.columns, levels_of_cells, strict=True):
                codes = column.codes(table)
                counts = np.bincount(levels, cross.counts[1:], column.size)[codes].clip(1)
                partners = np.bincount(levels, minlength=column.size)[codes].clip(1)
                features += [(together / counts).astype(np.float32), partners.astype(np.float32)]
        return stack(features, len(rows))

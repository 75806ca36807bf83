"""The baseline that ignores the query."""

from dataclasses import dataclass

import polars as pl

from features.arrays import Array
from models.search.base import RankingModel


@dataclass
class Popular(RankingModel):
    def _fit(self, clicks: pl.DataFrame, codes: Array) -> None:
        """The base class has counted the clicks already."""

    def _rank(self, clicks: pl.DataFrame) -> tuple[Array, Array]:
        return self.popular_items(clicks)

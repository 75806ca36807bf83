"""The baseline that learns nothing."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from features.arrays import Array
from features.roles import ROW
from models.ads.base import AdModel


@dataclass
class RandomBaseline(AdModel):
    def _fit(self, rows: pl.DataFrame, y: Array) -> None:
        """There is nothing to learn."""

    def _predict(self, rows: pl.DataFrame) -> Array:
        # A stream of its own, unlike the one that drew the folds, and one draw for each row.
        [random] = np.random.default_rng(self.context.seed).spawn(1)
        numbers = rows[ROW].to_numpy()
        draws: Array = random.random(numbers.max() + 1)[numbers]
        return draws

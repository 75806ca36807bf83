"""The best prediction that reads no feature."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from models.base import Context, Model
from models.predictions import Predictions
from models.tabular.targets import make_target


@dataclass
class Baseline(Model):
    """The class shares, or the mean on the loss's scale, or the median for absolute error."""

    uses_loss = True

    def fit(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> Self:
        self.target = make_target(y, replace(context, loss="log") if context.classes else context)
        return self

    def predict(self, rows: pl.DataFrame) -> Predictions:
        return self.target.predictions(np.tile(self.target.prior, (len(rows), 1)))

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        return 1e-7 * len(rows)

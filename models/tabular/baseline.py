"""The best prediction that reads no feature."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from features.context import Context, Frame, as_rows
from models.base import Model
from models.predictions import Predictions
from models.tabular.targets import make_target


@dataclass
class Baseline(Model):
    """The class shares, or the mean on the loss's scale, or the median for absolute error.

    Example:
        >>> rows = pl.DataFrame({"size": [1, 2, 3]})
        >>> Baseline().fit(rows, y=[1.0, 2.0, 6.0]).predict(rows[:1]).values.tolist()
        [[3.0]]
    """

    uses_loss = True

    def fit(self, rows: Frame, y: ArrayLike, context: Context | None = None) -> Self:
        context = context or Context.of(as_rows(rows))
        self.target = make_target(y, replace(context, loss="log") if context.classes else context)
        return self

    def predict(self, rows: Frame) -> Predictions:
        return self.target.predictions(np.tile(self.target.prior, (len(rows), 1)))

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        return 1e-7 * len(rows)

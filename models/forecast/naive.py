"""The last value, or the last season."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from features.arrays import Array
from features.context import Context
from features.series.panel import Panel
from features.series.windows import same_place
from models.forecast.backtest import Backtest, Forecaster, Method
from models.forecast.base import ForecastModel
from models.params import param

SEASONS_BACK = 4  # where the last season has a gap


@dataclass
class Naive(ForecastModel):
    """Each series repeats its last value or its last season, whichever did better before.

    Example:
        >>> days = pl.date_range(pl.date(2024, 1, 1), pl.date(2024, 2, 1), eager=True)
        >>> rows = days.to_frame("day")
        >>> Naive().fit(rows[:30], y=np.arange(30) % 7).predict(rows[30:]).values.tolist()
        [[2.0], [3.0]]
    """

    season: int = param(0, "The steps that repeat; 1 is the last value, and 0 chooses", ge=0)

    def method(self, backtest: Backtest) -> Method:
        seasons = [self.season] if self.season else [1, *backtest.panel.seasons]
        return backtest.best([Repeat(season) for season in seasons])

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        return (0.05 + 4e-7 * len(rows)) * len(context.roles.targets)


@dataclass(frozen=True)
class Repeat:
    season: int

    def __call__(self, panel: Panel) -> Forecaster:
        def forecast(rows: pl.DataFrame) -> Array:
            points = panel.locate(rows)
            found, values = panel.last_labels(points), panel.matrix()
            for earlier in same_place(values, self.season, *points, count=SEASONS_BACK).T[::-1]:
                found = np.where(np.isnan(earlier), found, earlier)
            return found

        return forecast

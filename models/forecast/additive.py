"""A level, a damped trend, seasonal terms and covariates, added up, mostly as logarithms."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from features.arrays import Array
from features.context import Context
from features.series.panel import Panel
from features.series.windows import known_mean
from models.forecast.backtest import MAX_ROWS, Backtest, Forecaster
from models.forecast.base import ForecastModel
from models.forecast.covariates import Covariates, changing_columns, fit_holidays
from models.forecast.seasonal import Seasonality
from models.forecast.smoothing import Smoothing
from models.forecast.transforms import TRANSFORMS, Transform, usable_transforms
from models.params import param


@dataclass
class Additive(ForecastModel):
    """Each series has a level and a damped trend, and shares seasonal terms with its groups.

    Example:
        >>> days = pl.date_range(pl.date(2024, 1, 1), pl.date(2024, 3, 12), eager=True)
        >>> rows, y = days.to_frame("day"), np.where(days.dt.weekday() == 2, 30, 10)
        >>> Additive().fit(rows[:70], y[:70]).predict(rows[70:]).values.round().tolist()
        [[10.0], [30.0]]
    """

    transform: str = param("auto", "The labels' scale", choices=("auto", *TRANSFORMS))

    def method(self, backtest: Backtest) -> "Decompose":
        panel = backtest.panel
        transforms = usable_transforms(panel) if self.transform == "auto" else [self.transform]
        yearly = "year" in panel.calendar(np.arange(1))
        covariates = bool(changing_columns(panel) or fit_holidays(panel))
        best = backtest.best([Decompose(name, yearly, covariates) for name in transforms])
        # Covariates must show a gain. Yearly terms need not, as windows may be too early for them.
        best = backtest.best([replace(best, covariates=False), best])
        return backtest.best([best, replace(best, yearly=False)])

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        seconds = 0.5 + 1e-6 * len(rows) + 8e-6 * min(len(rows), MAX_ROWS)
        return seconds * len(context.roles.targets)


@dataclass(frozen=True)
class Decompose:
    transform: str
    yearly: bool
    covariates: bool

    def __call__(self, panel: Panel) -> Forecaster:
        transform = Transform(self.transform, panel)
        labels = transform.forward(panel.y, panel.series)
        effects = Covariates(panel, labels).effects if self.covariates else lambda rows: 0.0
        values = panel.matrix(labels - effects(panel.rows))
        del labels
        centres = panel.filled(known_mean(values))
        values -= centres[:, None]
        unit = np.fmax.reduce(abs(values), axis=None) or 1.0  # any unit then fits into float32
        values = (values / unit).astype(np.float32)
        seasonality = Seasonality(values, panel, self.yearly)
        values -= seasonality.fitted
        del seasonality.fitted
        smoothing = Smoothing(values, panel, transform.weights)

        def forecast(rows: pl.DataFrame) -> Array:
            points = panel.locate(rows)
            added = unit * (smoothing.forecast(points) + seasonality.effects(points))
            added += centres[points.series] + effects(rows)
            return transform.inverse(added, points.series)

        return forecast

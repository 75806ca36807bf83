"""What the forecasting models share: each says only which method forecasts one target."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from features.arrays import Array
from features.context import Context, Frame, as_labels, as_rows
from features.series.panel import Panel, with_timeline
from models.base import Model
from models.errors import InputError
from models.forecast.backtest import Backtest, Forecaster, Method
from models.forecast.losses import RELATIVE, power
from models.predictions import Values

MAX_CELLS, MAX_CELLS_PER_ROW = 20_000_000, 10  # a panel may exceed one of these, but not both


@dataclass
class ForecastModel(Model):
    """Each target is forecast on its own."""

    uses_loss = True

    def fit(self, rows: Frame, y: ArrayLike, context: Context | None = None) -> Self:
        """Learn from a pandas or polars frame.

        Args:
            rows: A row for each series and time, with any known covariates.
            y: The labels, in one column or several.
            context: The contest's. Without it, the first date is the time, the series are
                inferred, and the horizon is a tenth of the history.
        """
        rows, labels = as_rows(rows), as_labels(y, len(rows)).astype(float, copy=False)
        if context and context.task and not context.timeline:
            raise InputError(
                "This model forecasts, and the contest has no series. Choose another --model, or "
                'set time = "COLUMN" and series = ["COLUMN", ...] in contest.toml.'
            )
        context = with_timeline(rows, context or Context.of(rows))
        columns = labels.reshape(len(rows), -1).T
        self.names = context.roles.targets
        if len(columns) != len(self.names):  # a frame alone has no names for them
            self.names = tuple(f"y{i}" for i in range(len(columns)))
        self.forecasters = [self._fit(Panel(rows, column, context)) for column in columns]
        return self

    def predict(self, rows: Frame) -> Values:
        """The values for a frame with the same columns, and later times."""
        if not len(rows):
            return Values(np.zeros((0, len(self.names))), self.names)
        columns = [forecaster(as_rows(rows)) for forecaster in self.forecasters]
        return Values(np.column_stack(columns), self.names)

    def uses_weights(self) -> bool:
        return True

    @abstractmethod
    def method(self, backtest: Backtest) -> Method:
        """How to forecast this history, with any choice made on its own last windows."""

    def _fit(self, panel: Panel) -> Forecaster:
        (series, steps), y = panel.shape, panel.y
        if not len(y):
            raise InputError(f"No training row has a {panel.timeline.time!r} to forecast from.")
        if series * steps > max(MAX_CELLS, MAX_CELLS_PER_ROW * len(y)):
            raise InputError(
                f"{series - 1:,} series of {steps:,} steps are nearly all gaps. Correct series or "
                "frequency in contest.toml, or use --model lightgbm."
            )
        forecaster, loss = self.method(Backtest(panel))(panel), panel.context.loss
        lowest = 0 if y.min() >= 0 else -np.inf
        # The median of whole numbers is whole, and a relative error punishes all but 0 for a 0.
        rounds = power(loss) == 1 and np.array_equal(y, y.round())
        cut = 0.0
        if loss in RELATIVE and y.any() and not y.all():
            cut = abs(y[y != 0]).min() / 2

        def forecast(rows: pl.DataFrame) -> Array:
            values = forecaster(rows).clip(lowest)
            if panel.is_cumulative:
                points = panel.locate(rows)
                values = np.where(
                    points.origins < 0, values, values.clip(panel.last_labels(points))
                )
            return np.where(abs(values) < cut, 0, values.round() if rounds else values)

        return forecast

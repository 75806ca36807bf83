"""Trees that forecast a running total's next rise, and are then fed their own forecasts."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from features.arrays import Array
from features.series.panel import Panel
from features.series.windows import same_place
from features.tabular.numbers import sample
from features.weights import weighted
from models.boosting import deterministic_params, fit_booster, lightgbm
from models.forecast.backtest import Forecaster
from models.forecast.transforms import Transform

SPANS = np.array([7, 1, 2, 4, 14, 28])  # of the mean rises. The others are relative to the first.
HISTORY = SPANS.max() + 1
MAX_ROWS, TREES = 25_000, 100
HALF_LIVES = 6  # of a row's weight, in the panel's memory
MIN_UNIT = 0.2  # of the mean rise, since a series' own may be 0
MAX_HORIZONS = 3  # after which a total stays as it is
PARAMS = {"learning_rate": 0.1, "num_leaves": 15, "colsample_bytree": 0.7, "extra_trees": True}


@dataclass(frozen=True)
class Recursive:
    """It learns from the latest steps, while `lag-trees` needs origins a whole distance back.

    That matters where growth is slowing down. On other series, its errors only add up.
    """

    transform: str

    def __call__(self, panel: Panel) -> Forecaster:
        transform, context = Transform(self.transform, panel), panel.context
        values = _interpolated(panel.matrix(transform.forward(panel.y, panel.series)))
        ages = (panel.cut_offs[panel.series] - panel.steps) / panel.memory
        drawn = sample(np.flatnonzero(ages < 1), MAX_ROWS)
        series, steps = panel.series[drawn].astype(np.int64), panel.steps[drawn]
        past = same_place(values, 1, series, steps, steps - 1, HISTORY)
        rises = values[series, steps] - past[:, 0]
        known = ~np.isnan(rises)
        if not rises[known].any():
            return lambda rows: panel.last_labels(panel.locate(rows))
        drawn, least = drawn[known], MIN_UNIT * abs(rises[known]).mean()
        x, units = _features(past[known], least)
        weights = 0.5 ** (HALF_LIVES * ages[drawn]) * units * transform.weights[series[known]]
        weights = weighted(weights, context.weights_of(panel.rows[drawn]))
        data = lightgbm().Dataset(x, rises[known] / units, weight=weights / weights.mean())
        # The loss is always squared, since means add up over the steps and medians do not.
        booster = fit_booster(PARAMS | deterministic_params(context), data, TREES)[0].free_dataset()

        def forecast(rows: pl.DataFrame) -> Array:
            points = panel.locate(rows)
            starts = np.stack([points.series, points.origins])
            (series, origins), start = np.unique(starts, axis=1, return_inverse=True)
            past = same_place(values, 1, series, origins + 1, origins, HISTORY)
            distances = (points.steps - points.origins) * (points.origins >= 0)
            totals = transform.forward(panel.last_labels(points), points.series)
            for distance in range(min(distances.max(), MAX_HORIZONS * panel.timeline.horizon)):
                x, units = _features(past, least)
                rise = units * np.maximum(booster.predict(x, num_threads=context.threads), 0)
                past = np.column_stack([past[:, 0] + rise, past[:, :-1]])
                totals = totals + rise[start] * (distances > distance)
            return transform.inverse(totals, points.series)

        return forecast


def _features(past: Array, least: float) -> tuple[Array, Array]:
    """With the unit of each row's next rise. `past` has the latest value first."""
    rises = (past[:, :1] - past[:, SPANS]) / SPANS
    units = np.fmax(rises[:, 0], 0) + least
    return np.column_stack([rises / units[:, None], units, past[:, 0]]), units


def _interpolated(values: Array) -> Array:
    """The rise over a gap is spread over its steps."""
    steps = np.arange(values.shape[1])
    for row in values:
        if (known := ~np.isnan(row)).any():
            row[:] = np.interp(steps, steps[known], row[known], left=np.nan, right=np.nan)
    return values

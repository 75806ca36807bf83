"""Trying methods on the last windows of the training rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from features.arrays import Array
from features.series.panel import Panel
from features.tabular.numbers import sample
from models.forecast.losses import error, relative

Forecaster = Callable[[pl.DataFrame], Array]
Method = Callable[[Panel], Forecaster]  # it must be hashable
M = TypeVar("M", bound=Method)

MAX_ROWS, MIN_SERIES = 300_000, 20  # beyond so many rows, only some of the series are tried
FEW_ROWS = 30_000
MAX_HELD_OUT = 0.4  # of the history. The rest must still show the seasons.
MIN_GAIN = 0.003  # the share of the error by which a method must beat a simpler one


class Window(NamedTuple):
    history: Panel
    rows: pl.DataFrame
    y: Array
    weights: Array | None


class Backtest:
    """Unlike folds, its windows overlap where the history is short, so that there are several."""

    def __init__(self, panel: Panel) -> None:
        self.panel = panel
        self._forecasts: dict[Method, list[Array]] = {}

    @cached_property
    def windows(self) -> list[Window]:
        """The latest first."""
        panel, horizon = self.panel, self.panel.timeline.horizon
        tried = np.zeros(panel.shape[0], bool)
        count = max(MIN_SERIES, len(tried) * MAX_ROWS // len(panel.y))
        tried[sample(np.arange(len(tried)), count)] = True
        some = np.flatnonzero(tried[panel.series])
        rows, y = panel.rows[some], panel.y[some]
        ages, windows = panel.cut_offs[panel.series[some]] - panel.steps[some], []
        for back in self._origins(int(2 * np.median(ages)) + 1) if len(some) else ():
            past, asked = ages >= back, (ages < back) & (ages >= back - horizon)
            if past.any() and asked.any():
                held_out = rows.filter(asked)
                context = replace(panel.context, unlabelled=held_out, every_row=None)
                history = Panel(rows.filter(past), y[past], context)
                windows.append(Window(history, held_out, y[asked], context.weights_of(held_out)))
        return windows

    @property
    def counts(self) -> Array:
        """How much each window counts. Later ones are more like the test period."""
        return np.linspace(1.3, 0.7, len(self.windows))

    def forecasts(self, method: Method) -> list[Array]:
        """For each window's rows, from the history before it."""
        if method not in self._forecasts:
            self._forecasts[method] = [method(one.history)(one.rows) for one in self.windows]
        return self._forecasts[method]

    def errors(self, forecasts: Sequence[Array]) -> list[float]:
        loss, pairs = self.panel.context.loss, zip(self.windows, forecasts, strict=True)
        return [error(window.y, values, loss, window.weights) for window, values in pairs]

    def best(self, methods: Sequence[M]) -> M:
        """The first, unless another is clearly better."""
        if len(set(methods)) == 1 or not self.windows:
            return methods[0]
        errors = relative(np.array([self.errors(self.forecasts(method)) for method in methods]))
        means = np.average(errors, axis=1, weights=self.counts)
        means[1:] += MIN_GAIN
        return methods[int(np.argmin(means))]

    def _origins(self, length: int) -> list[int]:
        """How many steps before the cut-off each window begins, in a history of that length."""
        horizon, room = self.panel.timeline.horizon, int(MAX_HELD_OUT * length)
        room = min(room, self.panel.memory)
        count = 5 if len(self.panel.y) < FEW_ROWS or 50 * horizon < length else 3
        if count * horizon > room:
            return sorted({room * i // count for i in range(1, count + 1)} - {0})
        # Short windows are spread out, by whole seasons, so that they do not all share one spell.
        season = next(iter(self.panel.seasons), 1)
        stride = max(horizon, length // 50 // season * season)
        return [horizon + stride * i for i in range(count)]

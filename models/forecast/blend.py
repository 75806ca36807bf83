"""The default for a forecast: a blend whose weights are chosen on the last windows."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
import polars as pl

from features.arrays import Array
from features.context import Context, Loss
from features.series.panel import Panel
from models.forecast.additive import Additive, Decompose
from models.forecast.backtest import Backtest, Forecaster, Method
from models.forecast.base import ForecastModel
from models.forecast.covariates import changing_columns
from models.forecast.losses import votes
from models.forecast.naive import Naive
from models.forecast.recursive import Recursive
from models.forecast.trees import LagTrees
from models.params import param
from models.tabular.gbdt import LightGBM

PARTS = 6  # weights are tried in sixths
PENALTIES = (0, 0.002, 0.006, 0.006, 0.006)  # as in `votes`: of naive, additive, and any trees
MIN_WEIGHT = 0.04
SMALL_TABLE = 20_000  # rows
MIN_GAIN = 0.1  # the share of the error that covariates must remove, to count as strong


@dataclass
class Forecast(ForecastModel):
    """A blend of `naive`, `additive` and `lag-trees`. Where windows disagree, the simpler gains.

    Where covariates are strong or the table is small, `lightgbm` without lags joins them.
    For running totals, so do recursive trees.

    Example:
        >>> days = pl.date_range(pl.date(2024, 1, 1), pl.date(2024, 3, 12), eager=True)
        >>> rows = days.to_frame("day")
        >>> Forecast().fit(rows[:70], np.arange(70)).predict(rows[70:]).values.round().tolist()
        [[70.0], [71.0]]
    """

    rows: int = param(LagTrees.rows, "The `rows` of lag-trees", ge=100)
    n_estimators: int = param(LagTrees.n_estimators, "Its number of trees", ge=1)

    def method(self, backtest: Backtest) -> Method:
        naive = Naive().method(backtest)
        if not backtest.windows:
            return naive
        additive = Additive().method(backtest)
        transform = "log" if additive.transform == "log" else "scale"
        trees = LagTrees(transform, self.rows, self.n_estimators).method(backtest)
        trials: dict[Method, Method] = {naive: naive, additive: additive}
        trials[trees] = replace(trees, trial=True)
        if backtest.panel.is_cumulative:
            recursive = Recursive(additive.transform)
            trials[recursive] = recursive
        if _needs_table(backtest, additive, trials[trees]):
            trials[_as_table] = _as_table
        weights = _weights(backtest, list(trials.values()))
        return partial(_blend, dict(zip(trials, weights, strict=True)))

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        members = Naive(), Additive(), LagTrees(rows=self.rows, n_estimators=self.n_estimators)
        return sum(member.cost(rows, y, context) for member in members)


def _needs_table(backtest: Backtest, additive: Decompose, trees: Method) -> bool:
    panel = backtest.panel
    if panel.context.roles.text:
        return True
    if not changing_columns(panel):
        return False
    methods = replace(additive, covariates=False), additive, trees
    without, *others = (np.mean(backtest.errors(backtest.forecasts(one))) for one in methods)
    return len(panel.y) <= SMALL_TABLE or bool(min(others) < (1 - MIN_GAIN) * without)


def _weights(backtest: Backtest, methods: list[Method]) -> Array:
    parts = product(range(PARTS + 1), repeat=len(methods))
    grid = np.array([one for one in parts if sum(one) == PARTS]) / PARTS
    by_window = list(zip(*map(backtest.forecasts, methods), strict=True))
    loss = backtest.panel.context.loss
    errors = [backtest.errors([_mean(one, weights, loss) for one in by_window]) for weights in grid]
    weights = votes(np.array(errors), grid @ PENALTIES[: len(methods)], backtest.counts) @ grid
    weights[weights < MIN_WEIGHT] = 0
    return np.asarray(weights / weights.sum())


def _blend(weights: dict[Method, float], panel: Panel) -> Forecaster:
    forecasters = [method(panel) for method, weight in weights.items() if weight]
    shares = np.array([weight for weight in weights.values() if weight])
    return lambda rows: _mean(tuple(one(rows) for one in forecasters), shares, panel.context.loss)


def _mean(forecasts: tuple[Array, ...], weights: Array, loss: Loss) -> Array:
    if loss == "squared-log":
        return np.asarray(np.expm1(weights @ np.log1p(np.clip(forecasts, 0, None))))
    return np.asarray(weights @ np.array(forecasts))


def _as_table(panel: Panel) -> Forecaster:
    roles = replace(panel.context.roles, other_targets=())
    context = replace(panel.context, roles=roles, task="regression")
    model = LightGBM().fit(panel.rows, panel.y, context)
    return lambda rows: model.predict(rows).to_frame().to_series().to_numpy()

"""Gradient-boosted trees on lags and windows."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from features.arrays import Array
from features.context import Context
from features.series.lags import ABSOLUTE, Lags
from features.series.panel import SLICE, Panel
from features.tabular.numbers import sample
from features.tabular.table import TableEncoder
from features.weights import weighted
from models.boosting import deterministic_params, fit_booster, lightgbm
from models.forecast.backtest import Backtest, Forecaster
from models.forecast.base import ForecastModel
from models.forecast.covariates import fit_holidays
from models.forecast.losses import power
from models.forecast.ridge import robust_ridge
from models.forecast.transforms import Transform, usable_transforms
from models.params import param

MAX_DISTANCES = 4  # at which one row is learnt, on average
MAX_LEVELS = 100  # of a category whose codes are a feature
LINE_PENALTY = 0.03
TRIAL_ROWS, TRIAL_TREES, TRIAL_RATE = 25_000, 40, 0.15  # of a fit that only takes part in a choice


@dataclass
class LagTrees(ForecastModel):
    """One booster for all series and distances learns how far a label is from its recent level.

    Example:
        >>> days = pl.date_range(pl.date(2024, 1, 1), pl.date(2024, 7, 30), eager=True)
        >>> rows, y = days.to_frame("day"), np.where(days.dt.weekday() == 2, 30, 10)
        >>> LagTrees().fit(rows[:210], y[:210]).predict(rows[210:]).values.round(-1).tolist()
        [[10.0], [30.0]]
    """

    transform: str = param("auto", "The labels' scale", choices=("auto", "log", "scale"))
    rows: int = param(100_000, "The most pairs of a row and a distance to learn from", ge=100)
    n_estimators: int = param(100, "The number of trees", ge=1)
    learning_rate: float = param(
        0.1, "Shrinkage of each tree", gt=0, le=1, search=(0.02, 0.15), log=True
    )
    num_leaves: int = param(
        0, "Leaves in a tree; 0 chooses by the rows", ge=0, le=131072, search=(8, 200), log=True
    )
    min_child_samples: int = param(
        40, "The fewest rows in a leaf", ge=1, search=(10, 300), log=True
    )
    colsample_bytree: float = param(
        0.4, "The share of features for each tree", gt=0, le=1, search=(0.2, 0.8)
    )

    def method(self, backtest: Backtest) -> "Boost":
        names = usable_transforms(backtest.panel) if self.transform == "auto" else [self.transform]
        settings = tuple(self.parameters().items())
        methods = [Boost(logs, settings) for logs in dict.fromkeys(name == "log" for name in names)]
        return replace(backtest.best([replace(m, trial=True) for m in methods]), trial=False)

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        drawn = min(self.rows, MAX_DISTANCES * len(rows))
        boosting = drawn * (4e-6 + 1.5e-7 * self.n_estimators) + 5e-5 * min(drawn, TRIAL_ROWS)
        return (0.3 + 1e-6 * len(rows) + boosting) * len(context.roles.targets)


@dataclass(frozen=True)
class Boost:
    logs: bool
    settings: tuple[tuple[str, object], ...]  # the parameters of LagTrees
    trial: bool = False  # fewer rows, and fewer trees with longer steps

    def __call__(self, panel: Panel) -> Forecaster:
        model, context = self._model(), panel.context
        transform = Transform("log" if self.logs else "none", panel)
        labels = transform.forward(panel.y, panel.series)
        lags = Lags(min(model.rows, MAX_DISTANCES * len(labels)), scaled=not self.logs)
        past = lags.fit_transform(panel.rows, labels, context)
        has_past = past["level"].is_not_nan()
        past, drawn = past.filter(has_past), lags.drawn[has_past.to_numpy()]
        if not len(drawn):
            return lambda rows: np.full(len(rows), np.median(panel.y))
        rows, (level, unit) = panel.rows[drawn], past.select("level", "unit").to_numpy().T
        y, weights = (labels[drawn] - level) / unit, transform.weights[panel.series[drawn]]
        weights = weighted(
            weights * (unit / unit.max()) ** power(context.loss), context.weights_of(rows)
        )
        weights /= weights.mean()
        features, line = _Features(panel, rows), _Line(past, y, weights, panel.is_cumulative)
        data = lightgbm().Dataset(features(rows, past), y - line(past), weight=weights)
        params = _params(model, panel, drawn)
        booster = fit_booster(params, data, model.n_estimators)[0].free_dataset()

        def forecast_part(rows: pl.DataFrame) -> Array:
            past = lags.transform(rows)
            added = line(past) + booster.predict(features(rows, past), num_threads=context.threads)
            values = past["level"].to_numpy() + past["unit"].to_numpy() * added
            return transform.inverse(values, panel.locate(rows).series)

        return lambda rows: np.concatenate([*map(forecast_part, rows.iter_slices(SLICE // 4))])

    def _model(self) -> LagTrees:
        model = LagTrees().with_params(dict(self.settings))
        if not self.trial:
            return model
        trees = min(model.n_estimators, TRIAL_TREES)
        rate = min(model.learning_rate * model.n_estimators / trees, TRIAL_RATE)
        return replace(
            model, rows=min(model.rows, TRIAL_ROWS), n_estimators=trees, learning_rate=rate
        )


def _params(model: LagTrees, panel: Panel, drawn: Array) -> dict[str, object]:
    distinct = len(np.unique(drawn))  # a row that is drawn at several distances is still one label
    return {
        "objective": f"l{power(panel.context.loss)}",
        "learning_rate": model.learning_rate,
        "num_leaves": max(2, model.num_leaves or int(np.clip(np.sqrt(distinct) / 4, 4, 63))),
        "min_child_samples": min(model.min_child_samples, distinct // 15 + 1)
        * len(drawn)
        // distinct,
        "colsample_bytree": model.colsample_bytree,
        # Random thresholds make it harder to learn a past date by heart.
        "extra_trees": not panel.is_cumulative,
        "reg_lambda": 10,
        "max_bin": 63,
        "bin_construct_sample_cnt": 20_000,
        **deterministic_params(panel.context),
    }


class _Line:
    """A linear autoregression for the trees to start from. It does not suit running totals."""

    def __init__(self, past: pl.DataFrame, y: Array, weights: Array, skip: bool) -> None:
        some = sample(np.arange(len(y)), TRIAL_ROWS)
        x = self._lags(past[some])
        self.range = np.quantile(x[::3], [0.002, 0.998], axis=0)
        x, self.coefficients = x.clip(*self.range), np.zeros(x.shape[1])
        if not skip and len(y) > 10 * x.shape[1]:
            y = y[some].clip(*np.quantile(y, [0.002, 0.998]))
            self.coefficients = robust_ridge(x, y, np.array([LINE_PENALTY]), weights[some])

    def __call__(self, past: pl.DataFrame) -> Array:
        return np.asarray(self._lags(past).clip(*self.range) @ self.coefficients)

    @staticmethod
    def _lags(past: pl.DataFrame) -> Array:
        return np.asarray(np.nan_to_num(past.drop(ABSOLUTE).to_numpy()), float)


class _Features:
    """The lags, the calendar, any holidays, and the rows' own columns."""

    def __init__(self, panel: Panel, rows: pl.DataFrame) -> None:
        self.panel, self.holidays, roles = panel, fit_holidays(panel), panel.context.roles
        # The time itself, also as a part of the id, would only let the trees learn dates by heart.
        times = roles.id, panel.timeline.time
        categories = tuple(name for name in roles.categories if name not in times)
        numbers = tuple(name for name in roles.numbers if name not in times)
        roles = replace(roles, time=None, group=None, categories=categories, numbers=numbers)
        context = replace(panel.context, roles=roles, unlabelled=rows.clear(), every_row=None)
        self.table = TableEncoder().fit(rows, context=context)
        self.few = np.array(self.table.sizes, int) <= MAX_LEVELS

    def __call__(self, rows: pl.DataFrame, past: pl.DataFrame) -> Array:
        table, calendar = (
            self.table.transform(rows),
            self.panel.calendar(self.panel.locate(rows).steps),
        )
        blocks = [past.cast(pl.Float32).to_numpy(), table.numbers, table.codes[:, self.few]]
        blocks += [places[:, None] for places in calendar.values()]
        blocks += [self.holidays(rows)] if self.holidays else []
        return np.hstack(blocks, dtype=np.float32)

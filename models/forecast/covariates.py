"""The linear effects of what is known about a row in advance, such as a price or a holiday."""

from collections.abc import Callable

import numpy as np
import polars as pl

from features.arrays import Array
from features.series.holidays import Holidays
from features.series.panel import SLICE, Panel
from features.tabular.numbers import sample
from features.timeline import WEEK
from models.forecast.ridge import robust_ridge

MAX_ROWS = 30_000
MAX_LEVELS, MAX_COLUMNS = 12, 200
PENALTIES = np.logspace(-4, 1, 11)  # for each row
PERIODS = 8


def fit_holidays(panel: Panel) -> Callable[[pl.DataFrame], Array] | None:
    """If a column names the series' countries, and the steps are short enough to show holidays."""
    names = [name for name in panel.static if panel.keys[name].dtype == pl.String]
    if not (names and panel.timeline.is_dated and panel.timeline.size <= WEEK):
        return None

    def dated(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.select(*names, panel.timeline.times(rows))

    step = Holidays().fit(dated(panel.keys))
    return (lambda rows: step.transform(dated(rows))) if step.country else None


def changing_columns(panel: Panel) -> list[str]:
    roles, timeline = panel.context.roles, panel.timeline
    skipped = *panel.static, roles.id, timeline.time, *timeline.parts
    return [name for name in (*roles.numbers, *roles.categories) if name not in skipped]


class Covariates:
    """A robust ridge regression of changes on changes, in which levels and short seasons cancel."""

    def __init__(self, panel: Panel, values: Array) -> None:
        self.holidays, self.coefficients = fit_holidays(panel), np.zeros(0)
        names = changing_columns(panel)
        if not (names or self.holidays):
            return
        later = sample(np.arange(len(values)), MAX_ROWS)
        later = later[np.argsort(panel.steps[later], kind="stable")]
        columns = panel.rows[later].select(names)
        self.terms = [term for column in columns for term in _terms(column)][:MAX_COLUMNS]
        row_at = np.full(panel.shape, -1, np.int32)
        row_at[panel.series, panel.steps] = np.arange(len(values), dtype=np.int32)
        short = panel.seasons[0] if panel.seasons and panel.seasons[0] * 8 < panel.shape[1] else 1
        earlier = row_at[panel.series[later], (panel.steps[later] - short).clip(0)]
        paired = (earlier >= 0) & (panel.steps[later] >= short)
        later, earlier = later[paired], earlier[paired]
        if len(later) > 2 * PERIODS and (self.terms or self.holidays):
            changes = self._design(panel.rows[later]) - self._design(panel.rows[earlier])
            y = values[later] - values[earlier]
            self.coefficients = robust_ridge(changes, y, PENALTIES, periods=PERIODS)

    def effects(self, rows: pl.DataFrame) -> Array | float:
        if not self.coefficients.any():
            return 0.0
        parts = rows.iter_slices(SLICE // 10)
        return np.concatenate([self._design(part) @ self.coefficients for part in parts])

    def _design(self, rows: pl.DataFrame) -> Array:
        named = {str(i): term.cast(pl.Float64) for i, term in enumerate(self.terms)}
        blocks = [rows.select(**named).to_numpy()] if named else []
        return np.hstack(blocks + ([self.holidays(rows)] if self.holidays else []))


def _terms(column: pl.Series) -> list[pl.Expr]:
    """A number within the range that it had, or the commonest levels of a category."""
    if not column.dtype.is_numeric():
        counts = column.alias("level").value_counts().sort("count", "level", descending=True)
        levels = counts.filter(pl.col("count") > 1)["level"][1 : MAX_LEVELS + 1]
        return [pl.col(column.name).eq_missing(level) for level in levels]
    known = column.cast(pl.Float64).filter(column.is_finite()).to_numpy()
    # One that is mostly missing, as if it were recorded only of late, would stand for that time.
    if 2 * len(known) <= len(column) or not np.ptp(known):
        return []
    number = pl.col(column.name).cast(pl.Float64).fill_nan(None).clip(known.min(), known.max())
    return [(number - known.mean()).fill_null(0)]

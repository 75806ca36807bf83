"""The linear effects of what is known about a row in advance, such as a price or a holiday."""

import numpy as np
import polars as pl

from features.arrays import Array
from features.series.holidays import Holidays
from features.series.panel import SLICE, Panel
from features.tabular.numbers import sample
from features.timeline import WEEK

MAX_ROWS = 30_000
MAX_LEVELS, MAX_COLUMNS = 12, 200
PENALTIES = np.logspace(-4, 1, 11)  # for each row


def fit_holidays(panel: Panel) -> Holidays | None:
    """If a column names the series' countries, and the steps are short enough to show holidays."""
    names = [name for name in panel.static if panel.keys[name].dtype == pl.String]
    if not (names and panel.timeline.is_dated and panel.timeline.size <= WEEK):
        return None
    step = Holidays().fit(panel.keys.select(panel.timeline.time, *names))
    return step if step.country else None


def changing_columns(panel: Panel) -> list[str]:
    roles, skipped = panel.context.roles, (*panel.static, panel.context.roles.id)
    return [name for name in (*roles.numbers, *roles.categories) if name not in skipped]


class Covariates:
    """A robust ridge regression of changes on changes, in which levels and short seasons cancel."""

    def __init__(self, panel: Panel, values: Array) -> None:
        self.holidays, self.coefficients = fit_holidays(panel), np.zeros(0)
        names = changing_columns(panel)
        if not (names or self.holidays):
            return
        later = sample(np.arange(len(values)), MAX_ROWS)
        columns = panel.rows[later].select(names)
        self.terms = [term for column in columns for term in _terms(column)][:MAX_COLUMNS]
        row_at = np.full(panel.shape, -1, np.int32)
        row_at[panel.series, panel.steps] = np.arange(len(values), dtype=np.int32)
        short = panel.seasons[0] if panel.seasons and panel.seasons[0] * 8 < panel.shape[1] else 1
        earlier = row_at[panel.series[later], (panel.steps[later] - short).clip(0)]
        paired = (earlier >= 0) & (panel.steps[later] >= short)
        later, earlier = later[paired], earlier[paired]
        if len(later) > 2 and (self.terms or self.holidays):
            changes = self._design(panel.rows[later]) - self._design(panel.rows[earlier])
            self.coefficients = _robust_ridge(changes, values[later] - values[earlier])

    def effects(self, rows: pl.DataFrame) -> Array | float:
        if not self.coefficients.any():
            return 0.0
        parts = rows.iter_slices(SLICE // 10)
        return np.concatenate([self._design(part) @ self.coefficients for part in parts])

    def _design(self, rows: pl.DataFrame) -> Array:
        named = {str(i): term.cast(pl.Float64) for i, term in enumerate(self.terms)}
        blocks = [rows.select(**named).to_numpy()] if named else []
        return np.hstack(blocks + ([self.holidays.transform(rows)] if self.holidays else []))


def _terms(column: pl.Series) -> list[pl.Expr]:
    """A number within the range that it had, or the commonest levels of a category."""
    if not column.dtype.is_numeric():
        counts = column.alias("level").value_counts().sort("count", "level", descending=True)
        levels = counts.filter(pl.col("count") > 1)["level"][1 : MAX_LEVELS + 1]
        return [pl.col(column.name).eq_missing(level) for level in levels]
    known = column.cast(pl.Float64).filter(column.is_finite()).to_numpy()
    if not len(known) or not np.ptp(known):
        return []
    number = pl.col(column.name).cast(pl.Float64).fill_nan(None).clip(known.min(), known.max())
    return [(number - known.mean()).fill_null(0)]


def _robust_ridge(x: Array, y: Array) -> Array:
    """Huber's weights, and the penalty by generalised cross-validation."""
    spread = x.std(axis=0)
    x = (x - x.mean(axis=0)) / np.where(spread > 0, spread, np.inf)
    y, weights = y - y.mean(), np.ones(len(y))
    penalties = PENALTIES[:, None] * len(y)
    for _ in range(3):
        weighted = x * weights[:, None]
        sizes, axes = np.linalg.eigh(weighted.T @ x)
        fits = (y @ weighted @ axes / (sizes + penalties)) @ axes.T
        residuals, freedom = y - fits @ x.T, len(y) - (sizes / (sizes + penalties)).sum(axis=1)
        best = np.argmin(residuals**2 @ weights / freedom**2)
        errors = abs(residuals[best]) + 1e-300
        weights = np.minimum(1, 1.5 * errors.mean() / errors)
    return np.asarray(fits[best] / np.where(spread > 0, spread, np.inf))

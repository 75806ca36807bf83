"""Which models to try on a regression contest, if it is a forecast. It imports none of them."""

import polars as pl

from features.context import Context
from models.params import Member
from models.tabular import portfolio as tables

MAX_TABLE_ROWS = 100_000  # beyond these, models without lags are not worth their time
# Choosing among many models takes several windows. With fewer, a lucky bias would win.
MIN_HORIZONS = 8
MEMBERS: list[Member] = [
    ("naive", {}),
    ("forecast", {}),
    ("additive", {}),
    ("lag-trees", {}),
    ("lag-trees", {"rows": 300_000, "n_estimators": 350, "learning_rate": 0.04}),
]


def portfolio(rows: pl.DataFrame, y: pl.Series, context: Context) -> list[Member]:
    """Models and their parameters, the cheap and promising ones first."""
    if not context.timeline:
        return tables.portfolio(rows, y, context)
    series = list(context.timeline.series)
    length = len(rows) / (rows.n_unique(series) if series else 1)
    if (series and len(rows) > MAX_TABLE_ROWS) or length < MIN_HORIZONS * context.timeline.horizon:
        return MEMBERS
    return [*MEMBERS, *tables.portfolio(rows, y, context)[:5]]

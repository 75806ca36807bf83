"""The models that `podium auto` tries on a log of users and items."""

import polars as pl

from features.context import Context
from models.params import Member

LARGER = {"rows": 60_000, "parts": 6, "networks": 2, "trees": 100}


def portfolio(rows: pl.DataFrame, y: pl.Series, context: Context) -> list[Member]:
    """A quick model, the default, a larger one, and then each source alone."""
    alone = ("popular", "repeat", "item-knn", "user-knn", "ease", "als")
    return [
        ("rp3beta", {}),
        ("two-stage", {}),
        ("two-stage", {**LARGER}),
        *((name, {}) for name in alone),
    ]

"""The models that `podium auto` tries on a log of users and items."""

import polars as pl

from features.context import Context
from models.params import Member

LARGER = {"candidates": 80, "rows": 40_000, "parts": 5, "networks": 3, "ease": 4_000, "als": 96}


def portfolio(rows: pl.DataFrame, y: pl.Series, context: Context) -> list[Member]:
    """A quick model, the default, a larger one, and then each source alone."""
    alone = ("popular", "repeat", "item-knn", "user-knn", "ease", "als")
    return [
        ("rp3beta", {}),
        ("two-stage", {}),
        ("two-stage", {**LARGER}),
        *((name, {}) for name in alone),
    ]

"""The models that `podium auto` tries on a log of users and items."""

import polars as pl

from features.context import Context
from models.params import Member, Value

FEW_USERS = 15_000  # for so few, twice the candidates take little time


def portfolio(rows: pl.DataFrame, y: pl.Series, context: Context) -> list[Member]:
    """A quick model, the default, a larger one, each source alone, and one with every source."""
    assert context.log is not None
    larger: dict[str, Value] = {"rows": 60_000, "parts": 7, "networks": 2, "trees": 100}
    larger |= {"candidates": 100} if len(context.log.users) < FEW_USERS else {}
    alone = ("popular", "repeat", "item-knn", "user-knn", "ease", "als")
    return [
        ("rp3beta", {}),
        ("two-stage", {}),
        ("two-stage", larger),
        *((name, {}) for name in alone),
        ("two-stage", larger | {"als": 96, "ease": 5_000}),
    ]

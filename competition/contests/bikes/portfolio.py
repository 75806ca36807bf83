"""What `podium auto` tries on the bike contest."""

import polars as pl

from features.context import Context
from models.params import Member


def portfolio(rows: pl.DataFrame, y: pl.Series, context: Context) -> list[Member]:
    """Three diverse models on the same features. None lets a later ad change a prediction."""
    return [("stack", {}), ("ad-kernel", {}), ("ad-lightgbm", {})]

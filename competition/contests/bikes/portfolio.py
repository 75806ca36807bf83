"""What `podium auto` tries on the bike contest."""

from typing import Any

import polars as pl

from models.base import Context


def portfolio(
    rows: pl.DataFrame, y: pl.Series, context: Context
) -> list[tuple[str, dict[str, Any]]]:
    """Three unlike models on the same features. None lets a later ad change a prediction."""
    return [("stack", {}), ("ad-kernel", {}), ("ad-lightgbm", {})]

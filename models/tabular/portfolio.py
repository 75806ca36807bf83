"""Which models to try on a table, and in what order. It imports none of them."""

from typing import Any

import polars as pl

from models.base import Context
from models.roles import Roles

MANY_CLASSES = 20  # LightGBM grows a tree for each class in every round, so beyond this it is slow


def default_model(roles: Roles, classes: int = 0) -> str:
    """The quick model that suits a contest's columns, and its number of classes if known."""
    if not (roles.numbers or roles.categories or roles.text or roles.dates or roles.time):
        return "baseline"
    return "mlp" if classes > MANY_CLASSES else "lightgbm"


def portfolio(
    rows: pl.DataFrame, y: pl.Series, context: Context
) -> list[tuple[str, dict[str, Any]]]:
    """Models and their parameters, the cheap and promising ones first."""
    return [("lightgbm", {}), ("linear", {}), ("mlp", {}), ("extra-trees", {})]

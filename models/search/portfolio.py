"""The models that `podium auto` tries on a search log."""

from typing import Any

import polars as pl

from models.base import Context
from models.search.embedding.model import MAX_CELLS


def portfolio(
    rows: pl.DataFrame, y: pl.Series, context: Context
) -> list[tuple[str, dict[str, Any]]]:
    """The default, an average of more and wider networks, and two models that err differently."""
    members: list[tuple[str, dict[str, Any]]] = [
        ("rerank", {}),
        ("rerank", {"networks": 4, "hidden": 96, "epochs": 8, "embedding": 128}),
        ("embedding", {"size": 192, "networks": 4}),
        ("rerank", {"networks": 0, "trees": 200, "embedding": 0}),
    ]
    fits = len(rows) * y.n_unique() <= MAX_CELLS
    return [member for member in members if fits or member[0] != "embedding"]

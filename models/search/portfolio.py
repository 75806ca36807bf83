"""The models that `podium auto` tries on a search log."""

import polars as pl

from features.context import Context
from models.params import Member
from models.search.embedding.model import MAX_CELLS


def portfolio(rows: pl.DataFrame, y: pl.Series, context: Context) -> list[Member]:
    """A quick model, the default, a larger one, and two that make different errors."""
    members: list[Member] = [
        ("query-nb", {}),
        ("rerank", {}),
        ("rerank", {"networks": 4, "hidden": 96, "epochs": 8, "embedding": 128}),
        ("embedding", {"size": 192, "networks": 4}),
        ("rerank", {"networks": 0, "trees": 200, "embedding": 0}),
    ]
    fits = len(rows) * y.n_unique() <= MAX_CELLS
    return [member for member in members if fits or member[0] != "embedding"]

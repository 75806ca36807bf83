"""The same user's other rows, labelled or not."""

import numpy as np
import polars as pl

from models.predictions import Array
from models.roles import ROW

REACH = 8  # rows to either side, so that a robot's thousands of rows cost no more each
SECONDS = 86_400


def other_rows(rows: pl.DataFrame, log: pl.DataFrame) -> pl.DataFrame:
    """Pairs of a row (`at`, its position) and another of its user's rows in the log.

    The other row gives `partition`, `text` and `code` (null if unlabelled). `gap` is how many days
    later it was, `same` whether its query was the same, and `search` whether it was one search.
    """
    mine = rows.with_row_index("at").drop_nulls("user").sort("day", maintain_order=True)
    theirs = (
        log.join(mine, on="user", how="semi")
        .sort("day", ROW)
        .with_columns(place=pl.int_range(pl.len()).over("user"))
    )
    placed = mine.join_asof(
        theirs.select("user", "day", "place"), on="day", by="user", check_sortedness=False
    ).select(
        "at",
        "user",
        own_row=ROW,
        own_day="day",
        own_text="text",
        own_query_day="query_day",
        own_place=pl.col("place").fill_null(0),
    )
    last = theirs.group_by("user").agg(last=pl.col("place").max())
    place = pl.col("own_place")
    reach = pl.int_ranges((place - REACH).clip(0), pl.min_horizontal(place + REACH, "last") + 1)
    return (
        placed.join(last, on="user")
        .with_columns(place=reach)
        .explode("place")
        .join(theirs, on=["user", "place"])
        .filter(pl.col(ROW) != pl.col("own_row"))
        .sort("at", "place")
        .select(
            "at",
            "partition",
            "text",
            "code",
            gap=pl.col("day") - pl.col("own_day"),
            same=pl.col("text") == pl.col("own_text"),
            search=pl.col("query_day") == pl.col("own_query_day"),
        )
    )


def session_features(others: pl.DataFrame, count: int) -> dict[str, Array]:
    """Where each of `count` rows stands in its user's session; -1 where there is nothing to say."""
    gap, same = pl.col("gap"), pl.col("same")
    features = others.group_by("at").agg(
        user_rows=pl.len(),
        same_before=(same & (gap < 0)).sum(),
        same_after=(same & (gap >= 0)).sum(),
        search_before=(pl.col("search") & (gap < 0)).sum(),
        same_unlabelled=(same & pl.col("code").is_null()).sum(),
        since=(-gap.filter(gap < 0).max() * SECONDS).log1p(),
        until=(gap.filter(gap >= 0).min() * SECONDS).log1p(),
    )
    found = {}
    for column in features.drop("at"):
        found[column.name] = np.full(count, -1, dtype=np.float32)
        found[column.name][features["at"].to_numpy()] = column.cast(pl.Float32).fill_null(-1)
    return found

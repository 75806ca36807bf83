"""A search log's rows in time, and the same user's other rows, labelled or not."""

import polars as pl

from features.arrays import Array
from features.periods import period_of
from features.roles import ROW, Roles
from features.search.partitions import CategoryPartitions

REACH = 8  # rows to either side, so that a robot's thousands of rows cost no more each
SECONDS = 86_400
DEFAULT_DELAY = 3.5  # log seconds, for when it is unknown


class LogFormat:
    """Turns `RankingModel.clicks` into the rows that the models with sessions work on."""

    def __init__(self, clicks: pl.DataFrame, codes: Array, roles: Roles, time: bool = True) -> None:
        """From the training rows. Without `time`, all rows count as of one day."""
        self.partitions = CategoryPartitions(clicks, codes)
        self.period = period_of(clicks["day"].to_numpy()) if time else (0.0, 0.0)
        self.has_delay = roles.query_time is not None

    def rows(self, clicks: pl.DataFrame) -> pl.DataFrame:
        """Adds `partition`, `text`, `when` (days into the period) and `delay` (log seconds)."""
        day, user = pl.col("day"), pl.col("user")
        delay = ((day - pl.col("query_day")) * SECONDS).clip(0).log1p()
        return clicks.select(
            ROW,
            "day",
            "query_day",
            user=pl.when(user.is_not_null()).then(user.hash()),  # smaller, and quicker to join
            when=(day.clip(*self.period) - self.period[0]).cast(pl.Float32),
            delay=(delay if self.has_delay else pl.lit(DEFAULT_DELAY)).cast(pl.Float32),
        ).hstack(self.partitions.queries(clicks))


def other_rows(rows: pl.DataFrame, log: pl.DataFrame) -> pl.DataFrame:
    """Pairs of a row (`at`, its position) and another of its user's rows in the log.

    The other row gives its columns; its `code` is null if it is unlabelled. `gap` is how many days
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
            *log.drop(ROW, "user", "day", "query_day", "when").columns,
            gap=pl.col("day") - pl.col("own_day"),
            same=pl.col("text") == pl.col("own_text"),
            search=pl.col("query_day") == pl.col("own_query_day"),
        )
    )


def session_features(others: pl.DataFrame, count: int, **more: pl.Expr) -> dict[str, Array]:
    """Where each of `count` rows stands in its user's session; -1 where a feature is missing.

    `more` are further aggregates of a row's `others`.
    """
    gap, same, search = pl.col("gap"), pl.col("same"), pl.col("search")
    unlabelled = same & pl.col("code").is_null()
    features = others.group_by("at").agg(
        user_rows=pl.len(),
        same_before=(same & (gap < 0)).sum(),
        same_after=(same & (gap >= 0)).sum(),
        search_before=(search & (gap < 0)).sum(),
        search_after=(search & (gap >= 0)).sum(),
        same_unlabelled=unlabelled.sum(),
        unlabelled_delay=pl.when(unlabelled).then("delay").min(),
        since=(pl.when(gap < 0).then(-gap).min() * SECONDS).log1p(),
        until=(pl.when(gap >= 0).then(gap).min() * SECONDS).log1p(),
        **more,
    )
    rows = pl.DataFrame({"at": pl.int_range(count, dtype=pl.UInt32, eager=True)})
    table = rows.join(features, on="at", how="left", maintain_order="left").drop("at")
    return {column.name: column.to_numpy() for column in table.cast(pl.Float32).fill_null(-1)}

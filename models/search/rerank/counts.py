"""What a set of labelled clicks says. A row's features never come from a set that holds it."""

import numpy as np
import polars as pl
from scipy import sparse

from features.search.timeline import Timeline
from models.predictions import Array
from models.search.matrices import gather, keep_top, scale_rows, tally, top_sparse

# Widths of the kernels: in days, and for the delay in log seconds.
ITEM_DAYS = (0.1, 0.7, 4.0)
QUERY_DAYS = (0.5, 4.0)
DELAY = (0.3,)
NEIGHBOUR_ITEMS = 40  # items of each known query that similar queries can draw on
DAMPING = 0.6  # a frequent query counts for more, but far less than in proportion
TRENDING = 16


class Counts:
    def __init__(self, clicks: pl.DataFrame, queries: int, items: int, partitions: int) -> None:
        """`clicks` are a Block's labelled rows."""
        query, code, partition, when, delay, off_query, again = (
            clicks[name].to_numpy()
            for name in ("known", "code", "partition", "when", "delay", "off_query", "again")
        )
        self.query = Shares(query, code, (queries, items), when, delay)
        exact = self.query.counts
        self.neighbour_counts = keep_top(
            scale_rows(exact, (self.query.totals[:-1] + 1) ** -DAMPING), NEIGHBOUR_ITEMS
        )
        # Queries with the same most clicked item form a cluster, which pools their clicks.
        query_cluster = top_sparse(exact, 1)[0][query, 0]
        self.query_cluster = Shares(query_cluster, code, (items, items), when, delay)
        self.place = Shares(2 * query_cluster + again, code, (2 * items, items), when, delay)
        self.item_clicks = np.bincount(code, minlength=items)
        self.partition_clicks = np.bincount(partition, minlength=partitions)
        self.times = Trend(code, partition, when, ITEM_DAYS)
        self.off_query_clicks = np.bincount(code[off_query], minlength=items)
        self.off_query_times = Trend(
            code[off_query], partition[off_query], when[off_query], QUERY_DAYS
        )
        mean_delay = delay.sum() / max(len(delay), 1)
        self.item_delay = (np.bincount(code, delay, items) + 5 * mean_delay) / (
            self.item_clicks + 5
        )
        self.co_clicks = _co_clicks(clicks, items)
        self._days = max(7, when.max(initial=0) / 50)  # a week, unless the log is very long
        self._weeks = int(when.max(initial=0) // self._days) + 1
        weekly = tally(
            self._week(partition, when), code, (partitions * self._weeks, items), 1 + 3 * off_query
        )
        self._trending = top_sparse(weekly, TRENDING)[0]

    def trending(self, partition: Array, when: Array) -> Array:
        """The most clicked items of each row's partition and week, whatever the query."""
        items: Array = self._trending[self._week(partition, when)]
        return items

    def _week(self, partition: Array, when: Array) -> Array:
        week: Array = np.clip(when // self._days, 0, self._weeks - 1).astype(np.int64)
        return np.asarray(partition * self._weeks + week)


class Trend:
    """Clicks near a point on some axis: on one thing, and on the whole that it is part of."""

    def __init__(self, part: Array, whole: Array, at: Array, widths: tuple[float, ...]) -> None:
        self.parts, self.wholes = Timeline(part, at, widths), Timeline(whole, at, widths)

    def near(self, part: Array, whole: Array, at: Array, row: Array) -> list[tuple[Array, Array]]:
        """Both densities at each width. `whole` and `at` are by row, and the rest by pair."""
        wholes = [density[row] for density in self.wholes.around(whole, at)]
        return list(zip(self.parts.around(part, at[row]), wholes, strict=True))


def lift(count: Array, total: Array, base_rate: Array) -> Array:
    """The log of a count over what the base rate predicts from the total, shrunk toward 0."""
    return np.asarray(np.log((count + 1) / (total * base_rate + 1)))


class Shares:
    """Clicks by some key of the row: on each item, near a time, and after a like delay."""

    def __init__(
        self, key: Array, code: Array, shape: tuple[int, int], when: Array, delay: Array
    ) -> None:
        self.counts = tally(key, code, shape)
        self.totals = np.append(self.counts.sum(axis=1), 0)  # the last serves the key -1
        pair = self.pair(key, code)
        self.by_time = Trend(pair, key, when, QUERY_DAYS)
        self.by_delay = Trend(pair, key, delay, DELAY)

    def pair(self, key: Array, code: Array) -> Array:
        return np.asarray(key.astype(np.int64) * self.counts.shape[1] + code)

    def count(self, key: Array, code: Array) -> tuple[Array, Array]:
        """The key's clicks on the item, and all its clicks."""
        return gather(self.counts, key, code), self.totals[key]


def _co_clicks(clicks: pl.DataFrame, items: int) -> sparse.csr_array:
    """For each item, the shares of the items that its users clicked just before or after."""
    ordered = clicks.select("user", "day", "code").drop_nulls().sort("user", "day", "code")
    pairs = pl.concat(
        ordered.select("code", other=pl.col("code").shift(step)).filter(
            ordered["user"] == ordered["user"].shift(step)
        )
        for step in (-2, -1, 1, 2)
    )
    co_clicks = tally(pairs["code"].to_numpy(), pairs["other"].to_numpy(), (items, items))
    return scale_rows(co_clicks, 1 / (co_clicks.sum(axis=1) + 3))

"""Statistics of a set of labelled clicks. A row's own click is never in its features."""

import numpy as np
import polars as pl
from scipy import sparse

from features.arrays import Array
from features.search.timeline import Timeline
from features.sparse import gather, keep_top, scale_rows, tally, top_sparse

# Widths of the kernels: in days, and for the delay in log seconds.
ITEM_DAYS = (0.1, 0.7, 4.0)
QUERY_DAYS = (0.6, 4.0)
DELAY = (0.3,)
NEIGHBOUR_ITEMS = 40  # items of each known query that similar queries can draw on
DAMPING = 0.6  # a frequent query counts for more, but far less than in proportion
TRENDING = 16
ALIAS_SHARE = 0.25  # a click on an item with this share of the query's clicks is not off-query


class Counts:
    def __init__(self, clicks: pl.DataFrame, queries: int, items: int, partitions: int) -> None:
        """`clicks` are a Block's labelled rows."""
        query, code, partition, when, delay, unlike_name, again = (
            clicks[name].to_numpy()
            for name in ("known", "code", "partition", "when", "delay", "unlike_name", "again")
        )
        self.query = KeyCounts(query, code, (queries, items), when, delay)
        exact, totals = self.query.counts, self.query.totals
        damped = scale_rows(exact, (totals[:-1] + 1) ** -DAMPING)
        self.neighbour_counts = keep_top(damped, NEIGHBOUR_ITEMS)
        # Queries with the same most clicked item form a cluster, which pools their clicks.
        cluster = top_sparse(exact, 1)[0][query, 0]
        self.cluster = KeyCounts(cluster, code, (items, items), when, delay)
        self.repeat = KeyCounts(2 * cluster + again, code, (2 * items, items), when, delay)

        self.item_clicks = np.bincount(code, minlength=items)
        self.partition_clicks = np.bincount(partition, minlength=partitions)
        self.times = Trend(code, partition, when, ITEM_DAYS)
        mean_delay = delay.sum() / max(len(delay), 1)
        summed_delay = np.bincount(code, delay, items) + 5 * mean_delay
        self.item_delay = summed_delay / (self.item_clicks + 5)

        # An off-query click, as from a banner, is explained by neither the name nor other clicks.
        off = unlike_name & (gather(exact, query, code) - 1 < ALIAS_SHARE * totals[query])
        self.off_query_clicks = np.bincount(code[off], minlength=items)
        self.off_query_times = Trend(code[off], partition[off], when[off], QUERY_DAYS)
        self.off_query_delays = Trend(code[off], partition[off], delay[off], DELAY)
        self.query_off = np.append(np.bincount(query[off], minlength=queries), 0)

        self.co_clicks = _co_clicks(clicks, items)
        self._days = max(7, when.max(initial=0) / 50)  # a week, unless the log is very long
        self._weeks = int(when.max(initial=0) // self._days) + 1
        shape = (partitions * self._weeks, items)
        weekly = tally(self._week(partition, when), code, shape, np.where(off, 4, 1))
        self._trending = top_sparse(weekly, TRENDING)[0]

    def trending(self, partition: Array, when: Array) -> Array:
        """The most clicked items of each row's partition and week, whatever the query."""
        items: Array = self._trending[self._week(partition, when)]
        return items

    def _week(self, partition: Array, when: Array) -> Array:
        week: Array = np.clip(when // self._days, 0, self._weeks - 1).astype(np.int64)
        return np.asarray(partition * self._weeks + week)


class Trend:
    """The density of clicks over time or delay: of a part, such as an item, and of its whole."""

    def __init__(self, part: Array, whole: Array, when: Array, widths: tuple[float, ...]) -> None:
        self.parts, self.wholes = Timeline(part, when, widths), Timeline(whole, when, widths)

    def near(self, part: Array, whole: Array, when: Array, row: Array) -> list[tuple[Array, Array]]:
        """Both densities at each width. `whole` and `when` are by row, and the rest by pair."""
        wholes = [density[row] for density in self.wholes.around(whole, when)]
        return list(zip(self.parts.around(part, when[row]), wholes, strict=True))


def lift(count: Array, total: Array, base_rate: Array) -> Array:
    """The log of a count over what the base rate predicts from the total, shrunk toward 0."""
    return np.asarray(np.log((count + 1) / (total * base_rate + 1)))


class KeyCounts:
    """Clicks by some key of the row: on each item, near a time, and after a similar delay."""

    def __init__(
        self, key: Array, code: Array, shape: tuple[int, int], when: Array, delay: Array
    ) -> None:
        self.counts = counts = tally(key, code, shape)
        # In both, a last 0 serves the position -1.
        self.totals = np.append(counts.sum(axis=1), np.float32(0))
        self.pair_clicks = np.append(counts.data, np.float32(0))
        numbers = np.arange(1, counts.nnz + 1, dtype=np.int32)
        self._numbers = sparse.csr_array((numbers, counts.indices, counts.indptr), shape)
        pair = self.pair(key, code)
        self.by_time = Trend(pair, key, when, QUERY_DAYS)
        self.by_delay = Trend(pair, key, delay, DELAY)

    def pair(self, key: Array, code: Array) -> Array:
        """Each pair's position in `pair_clicks`, or -1 if it has none."""
        return gather(self._numbers, key, code) - 1


def _co_clicks(clicks: pl.DataFrame, items: int) -> sparse.csr_array:
    """For each item, the shares of the items that its users clicked just before or after."""
    ordered = clicks.select("user", "day", "code").drop_nulls()
    ordered = ordered.filter(pl.col("user").is_duplicated()).sort("user", "day", "code")
    user, code = ordered["user"].to_numpy(), ordered["code"].to_numpy()
    follows = sparse.csr_array((items, items), dtype=np.float32)
    for step in (1, 2):
        same = user[:-step] == user[step:]
        follows += tally(code[:-step][same], code[step:][same], (items, items))
    both = follows + follows.T
    return scale_rows(both, 1 / (both.sum(axis=1) + 3))

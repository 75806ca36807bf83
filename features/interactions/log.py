"""A log of users and items, and the parts of it that validation holds out.

A part is one of five random shares of the log, or a window of time at its end. A contest's row is
a user in one part, and its label is the list of the user's items there.
"""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl

from features.arrays import Array
from features.codes import positions
from features.splitters import MIN_HISTORY

if TYPE_CHECKING:
    from scipy import sparse

    from features.interactions.attributes import Attributes

PART = "_part"  # a row's part: the shares come first, and then the windows in order
SHARES, MIN_WINDOWS, MAX_WINDOWS = 5, 3, 8
MAX_PART_USERS = 50_000  # of a larger part, a random sample of the users become rows
TEST_PART = -1
WINDOW_SHARE = 0.04  # of the interactions: how many a window holds if no horizon is known


@dataclass(frozen=True)
class Log:
    """Interactions as arrays, sorted by user, item and time. Codes follow the order of the ids.

    Args:
        users: The id of each user code.
        items: The id of each item code.
        user: Each interaction's user code.
        item: Its item code.
        time: Its time as a number, if the log has times.
        value: Its rating, quantity or the like, or NaN, if the log has values.
        share: The random share that it belongs to.
        now: The time from which predictions are made.
        horizon: The length of a window.
        cutoffs: The time after which each window starts.
        user_attributes: What side tables say about the users.
        item_attributes: The same for the items.
        key: Equal for logs of equal content.

    Example:
        >>> rows = {"user": ["ann", "bo", "ann"], "item": ["tea", "tea", "jam"]}
        >>> log = Log.of(pl.DataFrame(rows))
        >>> log.items[log.item].to_list(), log.lengths[:2].tolist()
        (['jam', 'tea', 'tea'], [2, 1])
    """

    users: pl.Series
    items: pl.Series
    user: Array
    item: Array
    time: Array | None
    value: Array | None
    share: Array
    now: float = 0.0
    horizon: float = 1.0
    cutoffs: tuple[float, ...] = ()
    user_attributes: "Attributes | None" = None
    item_attributes: "Attributes | None" = None
    key: str = ""

    @classmethod
    def of(
        cls,
        frame: pl.DataFrame,
        horizon: float | None = None,
        users: pl.Series | None = None,
        items: pl.Series | None = None,
    ) -> Self:
        """From the columns `user` and `item`, and perhaps `time` and `value`.

        Args:
            frame: A row for each interaction. Dates count in seconds.
            horizon: How far ahead to predict. By default, what `usual_horizon` says.
            users: Ids of users who may have no interaction.
            items: The same for items.
        """
        users, user = _codes(frame["user"], users)
        items, item = _codes(frame["item"], items)
        columns = {"user": pl.Series(user), "item": pl.Series(item)}
        if "time" in frame:
            columns["time"] = as_seconds(frame["time"])
        if "value" in frame:
            columns["value"] = frame["value"].cast(pl.Float32)
        table = pl.DataFrame(columns).sort(*columns)
        arrays = {column.name: column.to_numpy() for column in table}
        digest = hashlib.sha256()
        for ids in (users, items):
            digest.update(ids.str.join("\n").item().encode())
        for values in arrays.values():
            digest.update(values.data)
        share = np.random.default_rng(0).integers(SHARES, size=len(table), dtype=np.int8)
        time, value = arrays.get("time"), arrays.get("value")
        log = cls(users, items, arrays["user"], arrays["item"], time, value, share)
        if time is not None:
            log = log._with_windows(time, horizon or usual_horizon(time))
        return replace(log, key=f"{digest.hexdigest()} {log.horizon}")

    def _with_windows(self, time: Array, horizon: float) -> Self:
        """They are shorter than the horizon if the history could not hold three."""
        first, now = float(np.quantile(time, MIN_HISTORY, method="lower")), float(time.max())
        horizon = min(horizon, (now - first) / MIN_WINDOWS) or horizon
        count = min(int((now - first) / horizon + 1e-9), MAX_WINDOWS)
        cutoffs, ticks = (
            now - horizon * np.arange(count, 0, -1),
            pl.Series(time).unique().sort().to_numpy(),
        )
        # Months differ in length, so a cut-off may fall just short of the tick that it stands for.
        following = ticks[np.searchsorted(ticks, cutoffs)]
        is_short = following - cutoffs < np.diff(ticks).min(initial=horizon) / 10
        cutoffs = np.where(is_short, following, cutoffs)
        return replace(self, now=now, horizon=horizon, cutoffs=tuple(cutoffs.tolist()))

    def parts(self, forward: bool) -> range:
        return range(SHARES, SHARES + len(self.cutoffs)) if forward else range(SHARES)

    def without(self, part: int) -> Self:
        """What is known when that part is predicted: for a window, only what came before it."""
        if part < SHARES:
            return self.take(self.share != part, f"share {part}")
        assert self.time is not None
        now = min(self.cutoffs[part - SHARES], self.now)
        log = self.take(self.time <= now, "") if now < self.now else self
        return replace(log, now=now, key=f"{self.key.partition('|')[0]}| until {now}")

    def take(self, mask: Array, label: str) -> Self:
        """`label` tells this choice of interactions from any other."""
        time, value = (None if a is None else a[mask] for a in (self.time, self.value))
        user, item, share = self.user[mask], self.item[mask], self.share[mask]
        key = f"{self.key}| {label}"
        return replace(self, user=user, item=item, time=time, value=value, share=share, key=key)

    def rows(self) -> pl.DataFrame:
        """The labelled rows: `user`, PART, the number of interactions `known`, and `items`."""
        tables, lengths = [], np.bincount(self.user, minlength=len(self.users))
        for part in (*self.parts(False), *self.parts(True)):
            held, hidden = self._masks(part)
            users = np.flatnonzero(np.bincount(self.user[held], minlength=len(lengths)))
            if len(users) > MAX_PART_USERS:
                drawn = np.random.default_rng(part).choice(users, MAX_PART_USERS, replace=False)
                held &= np.isin(self.user, drawn, kind="table")
            known = lengths - np.bincount(self.user[hidden], minlength=len(lengths))
            pairs = pl.DataFrame({"user": self.user[held], "item": self.item[held]})
            pairs = pairs.unique(maintain_order=True)
            table = pairs.with_columns(items=self.items.gather(pairs["item"]))
            table = table.group_by("user", maintain_order=True).agg("items")
            codes = table["user"].to_numpy()
            columns = {"user": self.users.gather(codes), PART: np.full(len(codes), part, np.int8)}
            tables.append(pl.DataFrame(columns | {"known": known[codes], "items": table["items"]}))
        return pl.concat(tables)

    def _masks(self, part: int) -> tuple[Array, Array]:
        """The part's interactions, and all that are hidden when it is predicted."""
        if self.time is None or part < SHARES:
            return self.share == part, self.share == part
        start, end = (*self.cutoffs, self.now)[part - SHARES :][:2]
        return (self.time > start) & (self.time <= end), self.time > start

    def to_frame(self) -> pl.DataFrame:
        """The columns that `of` takes."""
        ids = {"user": self.users.gather(self.user), "item": self.items.gather(self.item)}
        numbers = {"time": self.time, "value": self.value}
        return pl.DataFrame(ids | {name: a for name, a in numbers.items() if a is not None})

    @cached_property
    def starts(self) -> Array:
        """Where the interactions of each distinct pair of a user and an item begin."""
        changes = (self.user[1:] != self.user[:-1]) | (self.item[1:] != self.item[:-1])
        return np.flatnonzero(np.append(len(self.user) > 0, changes)).astype(np.int32)

    @cached_property
    def lengths(self) -> Array:
        """Each user's number of distinct items. A last, empty user stands for the code -1."""
        return np.bincount(self.user[self.starts], minlength=len(self.users) + 1)

    @cached_property
    def _layout(self) -> tuple[Array, Array]:
        return self.item[self.starts], np.append(0, np.cumsum(self.lengths)).astype(np.int32)

    def matrix(self, values: Array | None = None, reduce: np.ufunc = np.add) -> "sparse.csr_array":
        """Users by items: a value of each interaction, reduced over each pair's repeats, or 1."""
        from scipy import sparse  # slow to import, and every command imports this module

        if values is None:
            cells = np.ones(len(self.starts), np.float32)
        else:
            cells = reduce.reduceat(values.astype(np.float32, copy=False), self.starts)
        return sparse.csr_array((cells, *self._layout), (len(self.lengths), len(self.items)))

    @cached_property
    def ages(self) -> Array:
        """How many horizons ago each interaction was. 0 without times."""
        if self.time is None:
            return np.zeros(len(self.user), np.float32)
        return ((self.now - self.time) / self.horizon).astype(np.float32)


def usual_horizon(time: Array) -> float:
    """The time that the latest few interactions took, and at least one step of the clock."""
    earlier = time[time < time.max()]
    if not len(earlier):
        return 1.0
    start = min(np.quantile(time, 1 - WINDOW_SHARE, method="lower"), earlier.max())
    return float(time.max() - start)


def as_seconds(times: pl.Series) -> pl.Series:
    """Dates as seconds since 1970. Numbers stay as they are."""
    if times.dtype.is_temporal():
        return times.cast(pl.Datetime("us")).cast(pl.Int64) / 1e6
    return times.cast(pl.Float64)


def _codes(cells: pl.Series, others: pl.Series | None) -> tuple[pl.Series, Array]:
    """The sorted ids, and each cell's position among them."""
    own = cells.unique()
    texts = own.cast(pl.String)
    ids = (texts if others is None else pl.concat([texts, others.cast(pl.String)])).unique().sort()
    return ids, positions(texts, ids)[positions(cells, own)]

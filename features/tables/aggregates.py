"""Statistics of the side rows that share a key, the most useful first."""

import heapq
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from features.arrays import Array, ratio
from features.codes import positions
from features.periods import as_floats
from features.tables.slots import Slots
from features.tabular.parts import number_parts
from features.tabular.table import FEW_LEVELS

Statistics = Iterator[tuple[str, Array | pl.Series]]  # by name, with a value for each slot
MIN_SUPPORT, MIN_SUPPORT_SHARE = 5, 0.002  # slots that have a level, for it to get a column
MAX_PIVOTED_NUMBERS = 2
PIVOT_PACE = 0.99  # a level's column follows the other statistics of its turn
MAX_TEXT_LENGTH = 2_000
SINGLE = 1.05  # rows for each key, up to which the other rows are stray repeats
WINDOWS = np.array([1 / 1440, 1 / 24, 1, 3, 7, 30, 90, 365, *10.0 ** np.arange(3, 13)])


def statistics(side: pl.LazyFrame, slots: Slots, own: Collection[str]) -> Statistics:
    """Each is computed when it is asked for, and reads one or two of the columns.

    Only the table's `own` columns give categories. A second hop's would repeat them, and many
    target encodings make trees overfit.
    """
    schema, count = side.collect_schema(), slots.count
    windows = _windows(slots)
    numbers = [
        Number(side, name, slots, windows)
        for name, dtype in schema.items()
        if dtype.is_numeric() or (dtype.is_temporal() and slots.times is None)
    ]
    categories = [
        Category(side, n, slots) for n, dtype in schema.items() if dtype == pl.Categorical
    ]
    texts = [name for name, dtype in schema.items() if dtype == pl.String and slots.times is None]

    yield "count", count
    if slots.times is not None:
        yield "time since last", slots.cutoffs - slots.maximum(slots.times)
        yield "time since first", slots.cutoffs + slots.maximum(-slots.times)
        for length, earlier in windows.items():
            yield f"count in last {length:.3g}", count - earlier.count
    yield from ((name, _joined_text(column(side, name), slots)) for name in texts)
    if count.sum() <= SINGLE * np.count_nonzero(count):
        yield from chain(*(one.mean() for one in numbers), *(one.usual() for one in categories))
        return
    weights = numbers if len(numbers) <= MAX_PIVOTED_NUMBERS else numbers[:0]
    parts: list[tuple[str, Statistics, float]]
    parts = [(one.name, chain(one.mean(), one.spread()), 1.0) for one in numbers]
    parts += [(one.name, one.spread(one.name in own), 1.0) for one in categories]
    parts += [(one.name, one.pivot(weights), PIVOT_PACE) for one in categories]
    filled = {name: column(side, name).count() for name in {name for name, _, _ in parts}}
    yield from _in_turn([(part, pace * filled[name]) for name, part, pace in parts])


def column(rows: pl.LazyFrame, name: str) -> pl.Series:
    return rows.select(name).collect().to_series()


class Number:
    def __init__(
        self, side: pl.LazyFrame, name: str, slots: Slots, windows: dict[float, Slots]
    ) -> None:
        self.side, self.name, self.slots, self.windows = side, name, slots, windows

    def values(self) -> Array:
        """Read again each time, so that a wide table takes the memory of one column."""
        return as_floats(column(self.side, self.name))

    def mean(self) -> Statistics:
        total, count = _totals(self.values(), self.slots)
        yield f"{self.name} mean", ratio(total, count)

    def spread(self) -> Statistics:
        name, slots = self.name, self.slots
        total, count = _totals(self.values(), slots)
        yield f"{name} sum", total
        yield f"{name} max", slots.maximum(self.values())
        if slots.times is not None:
            yield f"{name} last", slots.latest(self.values())
        yield f"{name} min", -slots.maximum(-self.values())
        squares = ratio(_totals(self.values() ** 2, slots)[0], count)
        variance = squares - ratio(total, count) ** 2
        yield f"{name} std", np.sqrt(np.where(variance < 1e-12 * squares, 0, variance))
        for length, earlier in self.windows.items():
            old_total, old_count = _totals(self.values(), earlier)
            yield f"{name} mean in last {length:.3g}", ratio(total - old_total, count - old_count)


class Levels(NamedTuple):
    """What a slot's rows hold of one category."""

    distinct: Array
    mode: Array  # a code, or NaN
    set: Array  # a number that is equal where slots have the same levels
    support: Array  # for each level, the slots that have it
    repeats: float  # the mean number of a slot's rows that share a level


class Category:
    def __init__(self, side: pl.LazyFrame, name: str, slots: Slots) -> None:
        self.side, self.name, self.slots = side, name, slots

    @cached_property
    def levels(self) -> pl.DataFrame:
        """Those that a main row sees, with their counts, the commonest first."""
        seen = column(self.side, self.name).filter(self.slots.of_side < self.slots.size)
        counts = seen.drop_nulls().alias("level").value_counts()
        return counts.sort("count", pl.col("level").cast(pl.String), descending=[True, False])

    @cached_property
    def codes(self) -> Array:
        """Each row's place among the levels, or -1."""
        codes = positions(column(self.side, self.name), self.levels["level"])
        return codes.astype(np.min_scalar_type(-len(self.levels) - 1))

    @cached_property
    def held(self) -> Levels:
        slots, count = self.slots, len(self.levels)
        known = (self.codes >= 0) & (slots.of_side < slots.size)
        dtype = np.promote_types(np.min_scalar_type(-count * slots.size), np.int32)
        cells = self.codes[known].astype(dtype) * slots.size + slots.of_side[known]
        cells, sizes = np.unique(cells, return_counts=True)
        level, slot = np.divmod(cells, slots.size)
        # A level counts in the first of a key's slots that has it.
        is_new = (np.diff(level, prepend=-1) > 0) | (np.diff(slots.keys[slot], prepend=-1) != 0)
        distinct = slots.accumulate(np.bincount(slot[is_new], minlength=slots.size), np.add)
        best = np.full(slots.size, np.nan)
        np.fmax.at(best, slot, (sizes * count - level).astype(float))
        tags = np.random.default_rng(0).integers(2**32, size=count)
        sets = np.bincount(slot, tags[level], slots.size)
        return Levels(distinct, -best % count, sets, np.bincount(level), float(sizes.mean()))

    def usual(self) -> Statistics:
        """The last level or, without times, the commonest one."""
        levels = self.levels["level"]
        if levels.is_empty():
            return
        if self.slots.times is None:
            yield f"{self.name} mode", _gather(levels, self.held.mode)
            return
        order = levels.cast(pl.String).arg_sort()  # so that later rows cannot decide a tie
        last = self.slots.latest(self._by_row(order.arg_sort()))
        yield f"{self.name} last", _gather(levels[order], last)

    def spread(self, as_categories: bool) -> Statistics:
        name, slots, levels = self.name, self.slots, self.levels
        if len(levels) < 2:
            return
        if as_categories and (slots.times is not None or self.held.repeats > SINGLE):
            yield from self.usual()
        yield f"{name} distinct", self.held.distinct
        if len(levels) <= FEW_LEVELS:
            return
        properties = {"number": number_parts(levels["level"].cast(pl.String))[-1]}
        if slots.times is None:  # with times, a level's count would include later rows
            properties["frequency"] = levels["count"].log()
            if as_categories:
                yield f"{name} set", pl.Series(self.held.set).cast(pl.String).cast(pl.Categorical)
        for label, values in properties.items():
            if not values.has_nulls():
                yield f"{name} {label} mean", ratio(*_totals(self._by_row(values), slots))
                yield f"{name} {label} min", -slots.maximum(self._by_row(-values))
                yield f"{name} {label} max", slots.maximum(self._by_row(values))

    def pivot(self, numbers: list[Number]) -> Statistics:
        """A column for each common level: its count, and the sums of a narrow table's numbers."""
        if self.levels.is_empty():
            return
        slots, values = self.slots, [column(self.side, one.name).rechunk() for one in numbers]
        is_common = self.held.support >= max(MIN_SUPPORT, MIN_SUPPORT_SHARE * slots.size)
        for code in np.flatnonzero(is_common).tolist():
            rows, label = np.flatnonzero(self.codes == code), self.levels["level"][code]
            if not values or self.held.repeats > 1:  # else the sums show which levels are there
                yield f"{self.name}={label}", slots.total(rows=rows)
            for one in values:
                sums = slots.total(np.nan_to_num(as_floats(one[rows])), rows)
                yield f"{one.name} of {self.name}={label}", sums

    def _by_row(self, by_level: pl.Series) -> Array:
        return np.append(by_level.to_numpy(), np.nan)[self.codes]


def _gather(levels: pl.Series, codes: Array) -> pl.Series:
    return levels.gather(pl.Series(codes, nan_to_null=True).cast(pl.UInt32))


def _windows(slots: Slots) -> dict[float, Slots]:
    """Two round lengths of time, of about a tenth and a third of the usual history."""
    if slots.times is None:
        return {}
    history = slots.cutoffs + slots.maximum(-slots.times)
    history = history[history > 0]
    if not len(history):
        return {}
    nearest = (np.abs(np.log(WINDOWS * n / np.median(history))).argmin() for n in (10, 3))
    return {WINDOWS[i]: slots.earlier(WINDOWS[i]) for i in dict.fromkeys(nearest)}


def _joined_text(texts: pl.Series, slots: Slots) -> pl.Series:
    rows = pl.DataFrame({"slot": slots.of_side, "text": texts})
    joined = rows.group_by("slot").agg(
        pl.col("text").sort().str.join(" ").str.head(MAX_TEXT_LENGTH)
    )
    return pl.int_range(slots.size, eager=True).replace_strict(*joined, default="")


def _totals(values: Array, slots: Slots) -> tuple[Array, Array]:
    """The sum and the count of the values that are there."""
    missing = np.isnan(values)
    if not missing.any():
        return slots.total(values), slots.count
    return slots.total(np.where(missing, 0, values)), slots.total(~missing)


def _in_turn(parts: list[tuple[Statistics, float]]) -> Statistics:
    """Each part gives statistics at its pace, so a column that is mostly empty gets few."""
    waiting = [(1 / pace, i) for i, (_, pace) in enumerate(parts) if pace]
    heapq.heapify(waiting)
    while waiting:
        turn, i = heapq.heappop(waiting)
        part, pace = parts[i]
        if (statistic := next(part, None)) is not None:
            yield statistic
            heapq.heappush(waiting, (turn + 1 / pace, i))

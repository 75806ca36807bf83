"""One target's labels as a matrix of series by steps."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from features.arrays import Array
from features.codes import distinct, positions
from features.context import Context
from features.periods import period_of
from features.series.keys import find_series, rows_of_some_steps
from features.tabular.numbers import sample
from features.timeline import Timeline

SLICE = 1_000_000  # rows that are worked on at a time
MAX_GROUPINGS = 3
MIN_MEMORY = 14  # steps
MAX_CORRECTIONS = 0.03  # falls for each rise of a running total
MAX_SEASON, MIN_AUTOCORRELATION = 400, 0.2  # where the time is a number, and so has no calendar


class Points(NamedTuple):
    """Where some rows are in a Panel."""

    series: Array
    steps: Array  # columns of the matrix, or beyond it
    origins: Array  # the step of the latest label that the row may see, or -1


class Panel:
    """A series without a row at some step has NaN there. The last series stands for unknown ones.

    Args:
        rows: The training rows. Those without a time, or with a stray one, are left out.
        y: One label for each.
        context: With a timeline. The series of its unlabelled rows get a place too.

    Example:
        >>> rows = pl.DataFrame({"week": [1, 2, 4]})
        >>> context = Context.of(rows.with_columns(_row=0))
        >>> context = replace(context, timeline=Timeline("week", frequency="1"))
        >>> Panel(rows, np.array([5.0, 6.0, 8.0]), context).matrix().tolist()
        [[5.0, 6.0, nan, 8.0], [nan, nan, nan, nan]]
    """

    def __init__(self, rows: pl.DataFrame, y: Array, context: Context) -> None:
        assert context.timeline
        self.context, self.timeline = context, context.timeline
        steps = self.timeline.steps(rows)
        first, last = period_of(pl.Series(steps).unique().drop_nans().to_numpy())
        self.kept = (steps >= first) & (steps <= last)
        if not self.kept.all():
            rows, y, steps = rows.filter(self.kept), y[self.kept], steps[self.kept]
        self.rows, self.y, self.start = rows, y, int(first)
        self.keys, names = rows.head(1), self.timeline.series
        if names:
            parts = (*rows.iter_slices(SLICE), context.unlabelled.select(rows.columns))
            firsts = pl.concat([part.unique(names, keep="first") for part in parts])
            self.keys = firsts.unique(names, keep="first").sort(names)
        self.shape = len(self.keys) + 1, int(last - first) + 1
        self.series, self.steps = self._codes(rows), (steps - first).astype(np.int32)

    def matrix(self, values: Array | None = None) -> Array:
        """Of the labels, or of other values of the rows. Rows that share a cell are averaged."""
        values = self.y if values is None else values
        sums, counts = np.zeros(self.shape), np.zeros(self.shape, np.float32)
        for start in range(0, len(values), SLICE):
            part = slice(start, start + SLICE)
            cells = self.series[part].astype(np.int64) * self.shape[1] + self.steps[part]
            np.add.at(sums.ravel(), cells, values[part].astype(float))
            np.add.at(counts.ravel(), cells, np.float32(1))
        with np.errstate(invalid="ignore"):
            return np.asarray(np.divide(sums, counts, out=sums))

    def locate(self, rows: pl.DataFrame) -> Points:
        """Each row may see all of its series' labels before its own step."""
        steps = np.nan_to_num(self.timeline.steps(rows) - self.start, nan=self.shape[1])
        steps = steps.clip(-1, self.shape[1] + 100 * self.timeline.horizon).astype(np.int64)
        return self.points(self._codes(rows), steps, 1)

    def points(self, series: Array, steps: Array, distances: Array | int) -> Points:
        """Cells that may see only the labels at least so many steps before them."""
        before = steps - distances
        latest = self._latest[series, before.clip(0, self.shape[1] - 1)]
        return Points(series.astype(np.int64), steps, np.where(before < 0, -1, latest))

    def last_labels(self, points: Points) -> Array:
        """The label at each origin, or else that of similar series."""
        values, every = self.matrix(), np.arange(self.shape[0])
        last = self.filled(values[every, self._latest[:, -1]])[points.series]
        return np.where(points.origins < 0, last, values[points.series, points.origins])

    @cached_property
    def _latest(self) -> Array:
        latest = np.full(self.shape, -1, np.int32)
        latest[self.series, self.steps] = self.steps
        return np.maximum.accumulate(latest, axis=1, out=latest)

    @cached_property
    def cut_offs(self) -> Array:
        """Each series' last step."""
        own = self.timeline.staggered
        return self._latest[:, -1] if own else np.full(self.shape[0], self.shape[1] - 1)

    @cached_property
    def is_cumulative(self) -> bool:
        """Whether the series rise and, but for a few corrections, never fall."""
        changes = np.diff(sample(self.matrix(), 500))
        return bool(np.sum(changes < 0) + 0.5 < MAX_CORRECTIONS * np.sum(changes > 0))

    @property
    def memory(self) -> int:
        """How many steps back an origin may lie and still be like the last.

        A running total grows ever more slowly in proportion, so its early days would mislead.
        """
        length, recent = self.shape[1], max(self.timeline.horizon, MIN_MEMORY)
        return max(min(recent, length // 4) if self.is_cumulative else length * 3 // 5, 1)

    @cached_property
    def seasons(self) -> tuple[int, ...]:
        """The lengths of the cycles that the history is longer than."""
        if self.timeline.is_dated or self.timeline.seasons:
            return tuple(season for season in self.timeline.seasons if season < self.shape[1])
        changes = np.nan_to_num(np.diff(sample(self.matrix(), 200)))
        changes /= np.maximum(np.linalg.norm(changes, axis=1, keepdims=True), 1e-300)
        lags = range(1, min(self.shape[1] // 2, MAX_SEASON))
        found = np.array([np.vdot(changes[:, lag:], changes[:, :-lag]) for lag in lags])
        found /= max(np.count_nonzero(changes.any(axis=1)), 1)
        # A smooth trend is correlated at all lags, so only a rise after a dip counts.
        peaks = np.minimum(found, found - np.minimum.accumulate(found))
        if peaks.max(initial=0) < max(MIN_AUTOCORRELATION, 4 / np.sqrt(len(self.y))):
            return ()
        return (lags[np.argmax(peaks > 0.8 * peaks.max())],)

    def calendar(self, steps: Array) -> dict[str, Array]:
        """Each step's place in each cycle. The yearly ones count only after a whole year."""
        steps, at = np.unique(steps, return_inverse=True)
        if not self.timeline.is_dated:
            return {"year": (steps % self.seasons[0])[at]} if self.seasons else {}
        places = self.timeline.calendar(steps + self.start)
        has_year = self.seasons == self.timeline.seasons
        return {k: v[at] for k, v in places.items() if has_year or k not in ("year", "easter")}

    @cached_property
    def sizes(self) -> list[int]:
        """Of the windows worth trying, up to the whole history. Most hold whole seasons."""
        unit = self.seasons[0] if self.seasons and self.seasons[0] <= 12 else 8
        doubled = {1, 2, 4, *(unit << power for power in range(7))}
        apart = (size for size in doubled if all(not 0.75 < size / s < 1.33 for s in self.seasons))
        return sorted({min(size, self.shape[1]) for size in (1, *apart, *self.seasons, 10**9)})

    @cached_property
    def static(self) -> list[str]:
        """The columns that do not change within a series."""
        roles, some = self.context.roles, sample(np.arange(len(self.y)), 20_000)
        rows, firsts = self.rows[some], self.keys[self.series[some]]
        names = dict.fromkeys([*self.timeline.series, *roles.categories, *roles.numbers])
        return [name for name in names if rows[name].equals(firsts[name])]

    @cached_property
    def groupings(self) -> dict[str, Array]:
        """Each series' group: among all, and by each column that many series share."""
        shared = {*self.timeline.series, *self.context.roles.categories}
        names = [name for name in self.static if name in shared]
        names = [name for name in names if 1 < self.keys[name].n_unique() <= len(self.keys) / 2]
        groupings = {"": np.zeros(self.shape[0], np.int32)} if len(self.keys) > 1 else {}
        for name in sorted(names[:MAX_GROUPINGS], key=lambda name: self.keys[name].n_unique()):
            levels, codes = distinct(self.keys.select(name))
            groupings[name] = np.append(codes, len(levels))
        return groupings

    def filled(self, values: Array) -> Array:
        """A value for each series. NaN, as for one without history, is filled from its groups."""
        known = ~np.isnan(values)
        if not known.any():
            return np.zeros(len(values))
        is_positive = bool((values[known] > 0).all())
        given = np.log(values[known]) if is_positive else values[known]
        estimates = np.full(len(values), given.mean())
        for groups in self.groupings.values():
            sums = np.bincount(groups[known], given - estimates[known], groups.max() + 1)
            estimates += (sums / (np.bincount(groups[known], minlength=len(sums)) + 0.5))[groups]
        return np.where(known, values, np.exp(estimates) if is_positive else estimates)

    def _codes(self, rows: pl.DataFrame) -> Array:
        if not (self.timeline.series and len(rows)):
            return np.zeros(len(rows), np.int32)
        parts = rows.select(self.timeline.series).iter_slices(SLICE)
        return np.concatenate([positions(part, self.keys) % self.shape[0] for part in parts])


def with_timeline(rows: pl.DataFrame, context: Context) -> Context:
    """For a frame alone, its first date is the time. Raises ValueError if it has no series."""
    if context.timeline:
        return context
    roles = context.roles
    if time := roles.time or next(iter(roles.dates), None):
        steps = Timeline.measure(rows, None, time).steps(rows)
        some = rows_of_some_steps(steps)
        series = find_series(rows.filter(some), steps[some], roles.categories, roles.numbers)
        if series is not None:
            roles = replace(roles, time=time, dates=tuple(d for d in roles.dates if d != time))
            timeline = Timeline.measure(rows, None, time, series)
            return replace(context, roles=roles, timeline=timeline)
    raise ValueError("The frame needs a column of dates, with one row for each series and date.")

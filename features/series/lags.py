"""Lags and windows of the labels, as they were known some steps before each row."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from features.arrays import Array
from features.series.panel import Panel, Points, with_timeline
from features.series.windows import Windows, group_means, known_mean, same_place
from features.steps import FoldStep
from features.tabular.numbers import sample
from features.weights import resample

MAX_POOL = 2_000_000  # rows that a sample is drawn from
FIRST_LABELS = 4  # of a series, whose mean makes it comparable with the others of its group
SEASONS_BACK = (1, 4, 16)
ABSOLUTE = ("level", "unit", "distance", "recent rows")  # the other columns are differences
Named = Iterator[tuple[str, Array]]


@dataclass
class Lags(FoldStep[pl.DataFrame]):
    """A series' recent `level`, and its and its groups' past relative to that.

    A new row sees all training labels before it. A training row is given a distance up to the
    horizon, and sees only the labels at least that far before it, as a test row there would.

    Args:
        rows: How many training rows `fit_transform` draws, later ones more often. `drawn` then
            holds their positions. 0 takes each once.
        window: The steps that the level is the mean of. 0 takes the most accurate number, which
            for a random walk is 1, so that the rest are differences.
        scaled: Whether to divide by `unit`, the usual size of the series' labels. Running
            totals are always divided, by their recent rise.

    Example:
        >>> days = pl.date_range(pl.date(2024, 1, 1), pl.date(2024, 1, 21), eager=True)
        >>> rows = days.to_frame("day")
        >>> lags = Lags(window=2).fit(rows[:18], np.arange(18.0) % 9)
        >>> lags.transform(rows[19:]).select("distance", "level", "mean of 1").rows()
        [(2.0, 7.5, 0.5), (3.0, 7.5, 0.5)]
    """

    uses_seed = True

    rows: int = 0
    window: int = 0
    scaled: bool = False

    def _fit_transform(self, rows: pl.DataFrame, y: Array, strata: Array | None) -> pl.DataFrame:
        self.panel = panel = Panel(rows, y.ravel(), with_timeline(rows, self.context))
        self.values, self.size = panel.matrix(), self.window
        horizon, random = panel.timeline.horizon, np.random.default_rng(self.context.seed)
        self.drawn = np.arange(len(rows))
        if self.rows:
            pool = sample(np.arange(len(panel.y)), MAX_POOL)
            age = panel.cut_offs[panel.series[pool]] - panel.steps[pool]
            half_life = panel.memory / (6 if panel.is_cumulative else 2)
            drawn = pool[resample(0.5 ** (age / half_life), self.rows)]
            self.drawn = np.flatnonzero(panel.kept)[drawn]
        series, steps, _ = panel.locate(rows[self.drawn])
        # Not so far that no history is left, which no test row would meet.
        furthest = np.clip(steps * 2 // 3, 1, min(horizon, panel.memory))
        points = panel.points(series, steps, random.integers(1, furthest + 1))
        return self._features(points, y.ravel()[self.drawn])

    def _transform(self, rows: pl.DataFrame) -> pl.DataFrame:
        return self._features(self.panel.locate(rows))

    def _features(self, points: Points, y: Array | None = None) -> pl.DataFrame:
        """`y` is given for the training rows."""
        panel, (series, steps, origins), longer = self.panel, points, _size(self.panel, 5)
        unit = self._unit(points, longer)
        windows = Windows(self.values)
        if y is not None and not self.size:
            errors = (abs(y - windows.mean(series, origins, size)) for size in panel.sizes)
            self.size = panel.sizes[int(np.argmin([np.nansum(error) for error in errors]))]
        level = windows.mean(series, origins, self.size)
        if y is None:
            latest = windows.mean(np.arange(panel.shape[0]), panel.cut_offs, longer)
            level = np.where(origins < 0, panel.filled(latest)[series], level)
        if self.scaled and not panel.is_cumulative:
            unit = np.fmax(unit, abs(level))
        distance = np.where(origins < 0, np.nan, steps - origins)
        absolute = level, unit, distance, windows.count(series, origins, longer)
        own = self._own(points, windows, level)
        relative = {name: (values / unit).astype(np.float32) for name, values in own}
        del windows
        shared = {name: values.astype(np.float32) for name, values in self._of_groups(points)}
        return pl.DataFrame(dict(zip(ABSOLUTE, absolute, strict=True)) | relative | shared)

    def _unit(self, points: Points, size: int) -> Array:
        if self.panel.is_cumulative:
            return self._rise(points)
        if not self.scaled:
            return np.ones(len(points.series))
        unit = Windows(abs(self.values)).mean(points.series, points.origins, size)
        # A series that has been 0 of late needs some unit, and takes the least label's.
        least = np.min(abs(self.panel.y), where=self.panel.y != 0, initial=np.inf)
        return np.asarray(np.fmax(unit, least / 4 if np.isfinite(least) else 1))

    def _rise(self, points: Points) -> Array:
        """A running total's recent rise, with some of the others', since its own may be 0."""
        size, every = _size(self.panel, 2), np.zeros(self.panel.shape[0], int)
        own = abs(Windows(self.values).change(points.series, points.origins, size))
        rises = Windows(group_means(abs(np.diff(self.values, prepend=np.nan)), every))
        usual = size * rises.mean(every[points.series], points.origins, 2 * size)
        return np.asarray(np.nan_to_num(own) + np.nan_to_num(usual) / 10 + 1e-9)

    def _own(self, points: Points, windows: Windows, level: Array) -> Named:
        panel, (series, _, origins) = self.panel, points
        for size in panel.sizes:
            yield f"mean of {size}", windows.mean(series, origins, size) - level
        for size in dict.fromkeys(_size(panel, i) for i in (1, 3, 5)):
            yield f"change over {size}", windows.change(series, origins, size)
        recent = same_place(self.values, 1, *points, count=14)
        yield "mean absolute step", known_mean(abs(np.diff(recent)))
        yield "least", np.fmin.reduce(recent, axis=1) - level
        yield "greatest", np.fmax.reduce(recent, axis=1) - level
        for season in panel.seasons:
            earlier = same_place(self.values, season, *points, count=self._back(season)[-1])
            for count in self._back(season):
                yield f"mean of {count} at lag {season}", known_mean(earlier[:, :count]) - level
        yield from self._seasonal(self.values, windows, points)

    def _seasonal(self, values: Array, windows: Windows, points: Points) -> Named:
        """What each season adds, and how the longest one went on from the origin the last time."""
        panel, (series, steps, origins) = self.panel, points
        for season in panel.seasons:
            count = self._back(season)[-1]
            usual = known_mean(same_place(values, season, *points, count=count))
            yield f"effect of lag {season}", usual - windows.mean(series, origins, count * season)
        for season in panel.seasons[-1:]:
            back, short = (origins - steps) // season * season, _size(panel, 3)
            before = windows.mean(series, origins + back, short)
            yield f"growth over {season}", windows.mean(series, origins, short) - before
            for width in (1, 3 if season < 100 else 15):
                ends = np.minimum(steps + back + width // 2, origins)
                yield f"path of {width} at lag {season}", windows.mean(series, ends, width) - before

    def _of_groups(self, points: Points) -> Named:
        if not self.panel.groupings:
            return
        known = ~np.isnan(self.values)
        is_first = known.cumsum(axis=1, dtype=np.int32) <= FIRST_LABELS
        first = np.sum(self.values, axis=1, where=known & is_first, keepdims=True) / FIRST_LABELS
        centred = np.subtract(self.values, first, dtype=np.float32)
        centred[is_first] = np.nan
        if self.scaled:
            centred /= np.maximum(abs(first), np.mean(abs(first)) / 4) + 1e-30
        for name, groups in self.panel.groupings.items():
            means = group_means(centred, groups)
            at, windows = points._replace(series=groups[points.series]), Windows(means)
            size, label = _size(self.panel, 3), f"by {name}" if name else "of all"
            yield f"change over {size} {label}", windows.change(at.series, at.origins, size)
            yield from ((f"{k} {label}", v) for k, v in self._seasonal(means, windows, at))

    def _back(self, season: int) -> list[int]:
        """The numbers of seasons to average over."""
        return sorted({min(count, -(-self.panel.shape[1] // season)) for count in SEASONS_BACK})


def _size(panel: Panel, place: int) -> int:
    """One of the panel's window sizes: for days, 3 gives a week and 5 gives four."""
    return panel.sizes[min(place, len(panel.sizes) - 1)]

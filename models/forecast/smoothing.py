"""The level and the damped trend of series whose seasons have been removed."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from features.arrays import Array
from features.series.panel import Panel, Points
from features.series.windows import Windows, group_means
from models.forecast.losses import power, votes

TRIALS, PERIODS = 24_000, 8  # past cells that are forecast, and the periods that vote on them
REVERSION_PENALTY, TREND_PENALTY = 0.002, 0.03  # as in `votes`; the second is for one window


class Level(NamedTuple):
    """The mean of the latest steps. It may give way to that of many more, or follow a group."""

    size: int
    long_size: int = 0
    half_life: float = np.inf  # of the first mean's weight
    grouping: int = 0
    short_size: int = 0  # of the window by which the group has moved on from `size`


class Trend(NamedTuple):
    size: int = 0  # of the two windows that give the slope
    shared: bool = False  # whether it is the slope of all series' mean
    half_life: float = np.inf  # of the slope
    strength: float = 0.0


class Smoothing:
    """Averages the levels, and then the trends, that best forecast from many past origins.

    Args:
        values: Series by steps, each around 0.
        panel: Gives the horizon and the loss.
        weights: Of each series' errors.
    """

    def __init__(self, values: Array, panel: Panel, weights: Array) -> None:
        self.panel, self.windows = panel, Windows(values)
        self.groupings = list(panel.groupings.values()) or [np.zeros(len(values), int)]
        self.shared = [Windows(group_means(values, groups)) for groups in self.groupings]
        self.levels, self.trends, self.reach = {Level(1): 1.0}, dict[Trend, float](), 0
        points, periods, count = self._trials(values)
        if not len(periods):
            return
        # No trend goes on for longer than it could be tested.
        self.reach = int((points.steps - points.origins).max())
        exponent, weights = power(panel.context.loss), weights[points.series]
        starts, sizes = np.flatnonzero(np.diff(periods, prepend=-1)), np.bincount(periods)
        shares = (sizes * np.linspace(2, 1, len(sizes)))[sizes > 0]
        counts = count * shares / shares.sum()

        def vote(left: Array, forecasts: list[Array], penalties: Array) -> Array:
            errors = [
                np.add.reduceat(weights * abs(left - f) ** exponent, starts) for f in forecasts
            ]
            return votes(np.array(errors) ** (1 / exponent), penalties, counts)

        y, parts = values[points.series, points.steps], _Parts(self, points)
        levels, trends = self._candidates()
        penalties = np.array([REVERSION_PENALTY * (level != Level(level.size)) for level in levels])
        won = vote(y, list(map(parts.level, levels)), penalties)
        self.levels = {level: share for level, share in zip(levels, won, strict=True) if share}
        penalties = np.array([TREND_PENALTY * trend.strength / count for trend in trends])
        won = vote(y - self._forecast(parts), list(map(parts.trend, trends)), penalties)
        self.trends = {trend: share for trend, share in zip(trends, won, strict=True) if share}

    def forecast(self, points: Points) -> Array:
        return self._forecast(_Parts(self, points))

    def _forecast(self, parts: "_Parts") -> Array:
        levels = sum(share * parts.level(level) for level, share in self.levels.items())
        return np.asarray(levels + sum(share * parts.trend(t) for t, share in self.trends.items()))

    def _trials(self, values: Array) -> tuple[Points, Array, float]:
        """Labelled cells, their origins' periods from the latest, and how many horizons that is."""
        panel, random = self.panel, np.random.default_rng(0)
        horizon, (count, length) = panel.timeline.horizon, panel.shape
        span = min(panel.memory, max(PERIODS * horizon, TRIALS // count))
        series = panel.series[random.integers(len(panel.series), size=TRIALS)]
        back = np.sort(random.integers(1, span + 1, TRIALS))
        distances = random.integers(1, min(horizon, span) + 1, TRIALS)
        steps = panel.cut_offs[series] - back + distances
        points = panel.points(series, steps.clip(0, length - 1), distances)
        known = (
            ~np.isnan(values[series, points.steps]) & (points.origins >= 0) & (distances <= back)
        )
        periods = (back[known] - 1) * PERIODS // span
        independent = float(np.clip(span / horizon, 1, PERIODS))
        return Points(*(part[known] for part in points)), periods, independent

    def _candidates(self) -> tuple[list[Level], list[Trend]]:
        sizes, horizon = self.panel.sizes, self.panel.timeline.horizon
        half_lives = [horizon / 10, horizon / 3, horizon]
        levels = [Level(size) for size in sizes]
        for size, long_size, half_life in product(sizes, sizes[:2:-2], half_lives):
            levels += [Level(size, long_size, half_life)] if long_size > 4 * size else []
        for size, short_size, i in product(sizes[::-2], sizes, range(len(self.panel.groupings))):
            levels += [Level(size, grouping=i, short_size=short_size)] * (size > 3 * short_size)
        spans = [size for size in sizes if size <= self.panel.shape[1] * 0.4]
        trends = product(spans, (False, True), [*half_lives, np.inf], (0.5, 1.0))
        return levels, [Trend(), *(Trend(*trend) for trend in trends)]


class _Parts:
    """The candidates' forecasts for some cells. They share most of their work."""

    def __init__(self, smoothing: Smoothing, points: Points) -> None:
        windows, pooled, panel = smoothing.windows, smoothing.shared[0], smoothing.panel
        series, steps, origins = points
        distances, first = np.maximum(steps - origins, 1), np.zeros_like(series)
        elapsed = distances.clip(0, smoothing.reach)

        def group_mean(grouping: int, size: int) -> Array:
            groups = smoothing.groupings[grouping][series]
            return _recent_mean(smoothing.shared[grouping], groups, origins, size)

        def mean(size: int) -> Array:
            """A series with no history is like the others."""
            usual = np.nan_to_num(pooled.mean(first, steps.clip(max=panel.shape[1] - 1), size))
            return np.where(origins < 0, usual, _recent_mean(windows, series, origins, size))

        def slope(size: int, shared: bool) -> Array:
            source, rows = (pooled, first) if shared else (windows, series)
            return np.nan_to_num(source.change(rows, origins, size))

        def damped(half_life: float) -> Array:
            rate = np.log(2) / half_life
            return np.asarray(-np.expm1(-rate * elapsed) / rate) if rate else elapsed

        self.mean, self.slope, self.damped = cache(mean), cache(slope), cache(damped)
        self.group_mean = cache(group_mean)
        self.faded = cache(lambda half_life: 1 - 0.5 ** (distances / half_life))

    def level(self, level: Level) -> Array:
        recent = self.mean(level.size)
        if level.short_size:
            now, then = (self.group_mean(level.grouping, n) for n in (level.short_size, level.size))
            return np.asarray(recent + np.nan_to_num(now - then))
        if not level.long_size:
            return recent
        share = self.faded(level.half_life)
        return np.asarray((1 - share) * recent + share * self.mean(level.long_size))

    def trend(self, trend: Trend) -> Array:
        size = max(trend.size, 1)
        slope = self.slope(size, trend.shared)
        return np.asarray(trend.strength / size * slope * self.damped(trend.half_life))


def _recent_mean(windows: Windows, series: Array, origins: Array, size: int) -> Array:
    """Of three windows, so that later labels count more, as in exponential smoothing."""
    sizes = -(-size // 2), size, 2 * size - 1
    return np.asarray(sum(windows.mean(series, origins, one) for one in sizes) / 3)

"""Seasonal terms, each shared by a group of series and shrunk by how well it repeats."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from features.arrays import Array
from features.codes import one_hot
from features.periods import DAY
from features.series.panel import Panel, Points
from features.series.windows import members
from features.timeline import WEEK

MIN_Z = 2.0  # by which a term's correlation between cycles must be above 0
PRIOR_PLACES = 10  # a group's own correlation counts as much as all groups' if it has so many
TAIL = 2.0  # the degrees of freedom of the effects' prior
HUBER = 2.0  # mean absolute residuals, beyond which a label counts as an outlier
BLOCK = 2_000_000  # cells that are worked on at a time


class Term(NamedTuple):
    cycle: str
    groups: Array
    effects: Array  # groups by places, and a last column of 0 for any other place


class Seasonality:
    """Two rounds of backfitting: the level, and then each cycle from all series down to one.

    Args:
        values: Series by steps, as float32 with NaN for a gap.
        panel: Gives the calendar and the groups.
        yearly: Whether to have yearly terms.
    """

    def __init__(self, values: Array, panel: Panel, yearly: bool) -> None:
        self.panel, self.terms = panel, list[Term]()
        self.places = panel.calendar(np.arange(panel.shape[1]))
        if not yearly:
            self.places = {k: v for k, v in self.places.items() if k not in ("year", "easter")}
        self.fitted = np.zeros(values.shape, np.float32)
        known = (~np.isnan(values)).astype(np.float32)
        for is_first in (True, False) if self.places and panel.seasons else ():
            residuals = np.nan_to_num(values - self.fitted, copy=False)
            for block in _blocks(residuals):
                residuals[block] -= self._level(residuals[block], known[block]) * known[block]
            counts = known.sum(axis=1)
            spreads = abs(residuals).sum(axis=1) / np.maximum(counts - 1, 1)
            if not is_first:
                limits = HUBER * spreads[:, None]
                residuals.clip(-limits, limits, out=residuals)
                residuals += self.fitted * known
            if not spreads.any():
                return
            weights = 1 / (1 + (spreads / np.median(spreads[spreads > 0])) ** 2)
            self._fit(residuals, known, weights * (spreads > 0))

    def effects(self, points: Points) -> Array:
        places, total = self.panel.calendar(points.steps), np.zeros(len(points.steps))
        for cycle, groups, effects in self.terms:
            total += effects[groups[points.series], places[cycle].clip(max=effects.shape[1] - 1)]
        return total

    def _level(self, values: Array, known: Array) -> Array:
        """A centred moving average over the longest season."""
        seasons = self.panel.seasons
        if "year" not in self.places and self.panel.seasons == self.panel.timeline.seasons:
            seasons = seasons[:-1] or (5,)
        width = seasons[-1]
        level = _smooth(values, width) / np.maximum(_smooth(known, width), 0.5 / width)
        # Half a window would hold half a season, so the ends continue the nearest whole one.
        first, last = width // 2, values.shape[1] - (width + 1) // 2
        steps, rise = np.arange(values.shape[1]), level[:, [last]] - level[:, [first]]
        is_whole = known[:, :width].any(axis=1) & known[:, -width:].any(axis=1)
        slope = np.reshape(is_whole, (-1, 1)) * rise / max(last - first, width)
        inside = steps.clip(first, last)
        return np.asarray(level[:, inside] + slope * (steps - inside).astype(np.float32))

    def _fit(self, residuals: Array, known: Array, weights: Array) -> None:
        self.terms, self.fitted[:] = [], 0
        groupings = [members(groups, weights) for groups in self.panel.groupings.values()]
        totals = [grouping @ known for grouping in groupings]
        for cycle, width in self._cycles():
            places = self.places[cycle]
            for i, groups in enumerate([*self.panel.groupings.values(), np.arange(len(known))]):
                shared = i < len(groupings)
                sums, counts = (
                    (groupings[i] @ residuals, totals[i]) if shared else (residuals, known)
                )
                if (effects := _shrunk_means(sums, counts, places, width)) is None:
                    continue
                self.terms.append(Term(cycle, groups, effects))
                for block in _blocks(known):
                    added = effects[groups[block]].take(places, axis=1)
                    self.fitted[block] += added
                    residuals[block] -= added * known[block]

    def _cycles(self) -> Iterator[tuple[str, int]]:
        """Each with the steps that it is smoothed over: first its broad shape, then its detail."""
        timeline = self.panel.timeline
        days = DAY / timeline.size if timeline.is_dated and timeline.size <= WEEK else 0
        widths = {"year": [31 * days, 7 * days, 1], "week": [days / 8, 1]}
        if days > 1:  # an hour of the year has too few labels
            widths["year"] = [31 * days, days]
        for cycle in ("day", "weekend", "week", "year", "easter", "month"):
            for width in dict.fromkeys(int(w) | 1 for w in widths.get(cycle, [1])):
                yield from [(cycle, width)] if cycle in self.places else []


def _shrunk_means(sums: Array, counts: Array, places: Array, width: int) -> Array | None:
    """Groups by places, by one-way analysis of variance. None if the cycles do not agree."""
    by_place, parts = one_hot(places, places.max() + 2), []
    for block in _blocks(sums):
        seen = counts[block] > 0
        means = sums[block] / np.maximum(counts[block], 1e-20)
        if width > 1:  # a spike is left to the finer term, and not spread over its neighbours
            limits = HUBER * abs(means).sum(axis=1) / np.maximum(seen.sum(axis=1), 1)
            means.clip(-limits[:, None], limits[:, None], out=means)
            totals, weights = (
                _smooth(one, width) for one in (means * counts[block], counts[block])
            )
            means = seen * totals / np.maximum(weights, 1e-20)
        parts.append([part @ by_place for part in (seen.astype(np.float32), means, means**2)])
    cycles, totals, squares = (np.concatenate(part) for part in zip(*parts, strict=True))
    # The correlation between a group's means at one place in different cycles.
    others = np.maximum(cycles - 1, 0)
    variances = (others * squares).sum(axis=1)
    if not (varies := variances > 0).any():
        return None
    own = (totals**2 - squares).sum(axis=1) / np.where(varies, variances, np.inf)
    pairs = varies * (cycles * others / 2).sum(axis=1) / width
    variance = variances / np.maximum((others * cycles).sum(axis=1), 1)
    # Places that were quiet in every cycle, such as days without a sale, agree and show nothing.
    shown = variance * cycles.sum(axis=1) / np.where(varies, squares.sum(axis=1), np.inf)
    pooled = np.average(own, weights=pairs * shown)
    if pooled < MIN_Z / np.sqrt(pairs.sum()):
        return None
    evidence = shown.clip(max=1) * (others > 0).sum(axis=1) / width
    trust = evidence / (evidence + PRIOR_PLACES)
    correlation = (pooled + trust * (own - pooled)).clip(0, 1)[:, None]
    # As under a heavy-tailed prior, a place that stands out, such as Christmas, is shrunk less.
    means, noise = totals / np.maximum(cycles, 1), (1 - correlation) / np.maximum(cycles, 1)
    surprise = means**2 / (np.where(varies, variance, np.inf)[:, None] * (correlation + noise))
    signal = correlation * (TAIL + surprise) / (TAIL + 1)
    return np.asarray(means * signal / (signal + noise), np.float32)


def _smooth(values: Array, width: int) -> Array:
    return np.asarray(uniform_filter1d(values, width, axis=1, mode="constant"))


def _blocks(values: Array) -> Iterator[slice]:
    size = BLOCK // values.shape[1] + 1
    return (slice(start, start + size) for start in range(0, len(values), size))

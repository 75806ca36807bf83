"""Means over stretches of a matrix of series by steps, in which NaN is a missing label."""

import numpy as np
from scipy import sparse

from features.arrays import Array


class Windows:
    """The mean of any window in constant time, from running sums.

    Args:
        values: Series by steps.

    Example:
        >>> windows = Windows(np.array([[1.0, np.nan, 3.0, 8.0]]))
        >>> windows.mean(np.array([0, 0]), ends=np.array([2, 3]), size=3).tolist()
        [2.0, 5.5]
    """

    def __init__(self, values: Array) -> None:
        known, self.width = ~np.isnan(values), values.shape[1] + 1
        self.sums = np.zeros((len(values), self.width))
        self.counts = np.zeros(self.sums.shape, np.int32)
        np.copyto(self.sums[:, 1:], values, where=known)
        self.counts[:, 1:] = known
        for running in (self.sums, self.counts):
            np.add.accumulate(running, axis=1, out=running)

    def mean(self, series: Array, ends: Array, size: Array | int) -> Array:
        """Of the labels in the `size` steps up to each end. NaN where there are none."""
        with np.errstate(invalid="ignore"):
            sums, counts = self._within(series, ends, size, self.sums, self.counts)
            return np.asarray(sums / counts)

    def count(self, series: Array, ends: Array, size: int) -> Array:
        return self._within(series, ends, size, self.counts)[0]

    def change(self, series: Array, ends: Array, size: int) -> Array:
        """From the window before."""
        return np.asarray(self.mean(series, ends, size) - self.mean(series, ends - size, size))

    def _within(
        self, series: Array, ends: Array, size: Array | int, *running: Array
    ) -> list[Array]:
        first = series * self.width
        high, low = (first + (end + 1).clip(0, self.width - 1) for end in (ends, ends - size))
        return [one.take(high) - one.take(low) for one in running]


def same_place(
    values: Array, season: int, series: Array, steps: Array, origins: Array, count: int
) -> Array:
    """Rows by `count`: the latest values up to each origin that are whole seasons before its step.

    Args:
        values: Series by steps.
        season: The number of steps in a season.
        series: Each row's series.
        steps: Each row's step.
        origins: The latest step that each row may see.
        count: How many seasons to go back.

    Example:
        >>> same_place(np.arange(8.0)[None], 3, *np.array([[0], [9], [5]]), count=3).tolist()
        [[3.0, 0.0, nan]]
    """
    latest = steps + (origins - steps) // season * season
    earlier = latest[:, None] - season * np.arange(count)
    found = values.take(series[:, None] * values.shape[1] + earlier.clip(0))
    return np.where(earlier >= 0, found, np.nan)


def known_mean(values: Array) -> Array:
    """Of each row. NaN for a row of NaN, with no warning."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(known, values, 0).sum(axis=1, dtype=float) / known.sum(axis=1))


def members(groups: Array, weights: Array | None = None) -> sparse.csr_array:
    """Groups by series. Times a matrix, it gives each group's weighted sums."""
    weights = np.ones(len(groups)) if weights is None else weights
    return sparse.csr_array((weights.astype(np.float32), (groups, np.arange(len(groups)))))


def group_means(values: Array, groups: Array) -> Array:
    """Groups by steps."""
    known, total = ~np.isnan(values), members(groups)
    with np.errstate(invalid="ignore"):
        return np.asarray((total @ np.where(known, values, 0)) / (total @ known))

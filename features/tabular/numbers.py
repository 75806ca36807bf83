"""Number columns made safe for float32, and scaled for models that need it."""

import numpy as np

from features.arrays import Array

LIMIT = 1e22  # within float32, with room to divide by a small spread
MAX_SAMPLE = 50_000  # rows that are enough to estimate a column's quantiles


def sample(values: Array, size: int = MAX_SAMPLE) -> Array:
    """At most `size` of the rows, the same ones each time."""
    if len(values) <= size:
        return values
    return values[np.sort(np.random.default_rng(0).choice(len(values), size, replace=False))]


def known(column: Array) -> Array:
    """A sample of a column's finite values, or one zero if it has none."""
    values = sample(column[np.isfinite(column)])
    return values if len(values) else np.zeros(1, column.dtype)


class Float32Caster:
    """Casts a column to float32. A large offset, which would swamp its detail, is removed."""

    def __init__(self, column: Array) -> None:
        low, middle, high = np.quantile(known(column).clip(-LIMIT, LIMIT), [0.05, 0.5, 0.95])
        self.centre = middle if abs(middle) > 1e3 * (high - low) > 0 else 0.0

    def transform(self, column: Array) -> Array:
        cast: Array = (column - self.centre).clip(-LIMIT, LIMIT).astype(np.float32)
        cast[~np.isfinite(column)] = np.nan
        return cast


class AsinhScaler:
    """Columns with mean 0, variance 1 and no missing values. asinh shrinks their outliers.

    A missing value becomes the median, and its column gains a 0/1 indicator.
    """

    def __init__(self, table: Array) -> None:
        table = sample(table)
        self.incomplete = np.flatnonzero(np.isnan(table).any(axis=0))
        self.median, self.spread = np.ones((2, table.shape[1]), np.float32)
        for i, column in enumerate(table.T):
            values = known(column)
            self.median[i] = np.median(values)
            away = np.abs(values - self.median[i])
            self.spread[i] = max(2 * np.median(away[away > 0]), 1e-15) if away.any() else 1
        squashed = self._squash(table)
        self.mean, deviation = squashed.mean(axis=0), squashed.std(axis=0)
        # The floor keeps a rare value from becoming a huge one. A constant column stays at 0.
        self.deviation = np.where(deviation > 0, np.maximum(deviation, 0.15), np.inf)

    def _squash(self, table: Array) -> Array:
        squashed: Array = table - self.median
        squashed /= self.spread
        np.arcsinh(squashed, out=squashed)
        np.clip(squashed, -6, 6, out=squashed)
        squashed[np.isnan(squashed)] = 0
        return squashed

    def transform(self, table: Array) -> Array:
        scaled = self._squash(table)
        scaled -= self.mean
        scaled /= self.deviation
        missing = np.isnan(table[:, self.incomplete])
        return np.hstack([scaled, missing]) if missing.shape[1] else scaled


def quantile_knots(column: Array, bins: int) -> Array:
    """The distinct edges of at most `bins` bins of about equal size."""
    values = known(column)
    distinct = np.unique(values)
    if len(distinct) <= bins + 1:
        return distinct
    return np.unique(np.quantile(values, np.linspace(0, 1, bins + 1), method="nearest"))

"""Times as numbers of days, and the period that they cover."""

import numpy as np
import polars as pl

from features.arrays import Array


def in_days(times: pl.Series) -> pl.Series:
    """Dates and times as days since 1970 in UTC. A number is taken to count days already."""
    if times.dtype.is_temporal():
        return times.dt.epoch("us") / 86_400e6
    return times.cast(pl.Float64)


def period_of(times: Array) -> tuple[float, float]:
    """The first and last time, leaving out a few far from the rest, such as a stray 1970."""
    if not len(times):
        return 0.0, 0.0
    early, late = np.quantile(times, [0.02, 0.98], method="nearest")
    inliers = times[(2 * early - late <= times) & (times <= 2 * late - early)]
    return float(inliers.min()), float(inliers.max())

"""Times as numbers of days, and the period that they cover."""

import numpy as np
import polars as pl

from features.arrays import Array

DAY = 86_400e6  # microseconds
# The unit of numeric times, in microseconds, by the number from which it applies: nanoseconds,
# microseconds, milliseconds, seconds and days.
UNITS = {1e17: 0.001, 1e14: 1, 1e11: 1e3, 1e6: 1e6, 0: DAY}


def time_unit(times: pl.Series) -> float:
    """The microseconds in the unit that the numbers' size suggests. For dates, a day."""
    numbers = times.abs().fill_null(0).to_numpy() if times.dtype.is_numeric() else np.zeros(1)
    return next(unit for start, unit in UNITS.items() if numbers.max(initial=0) >= start)


def in_days(times: pl.Series, unit: float = DAY) -> pl.Series:
    """Dates and times as days since 1970 in UTC. A number counts `unit` microseconds."""
    if times.dtype.is_temporal():
        return times.dt.epoch("us") / DAY
    return times.cast(pl.Float64) / (DAY / unit)


def as_floats(values: pl.Series, unit: float = DAY) -> Array:
    """With NaN for a missing value. Dates count in `unit` microseconds, and numbers stay."""
    if values.dtype.is_temporal():
        return np.asarray(values.dt.epoch("us").to_numpy() / unit)
    return values.cast(pl.Float64).to_numpy()


def period_of(times: Array) -> tuple[float, float]:
    """The first and last time, leaving out a few far from the rest, such as a stray 1970."""
    if not len(times):
        return 0.0, 0.0
    early, late = np.quantile(times, [0.02, 0.98], method="nearest")
    inliers = times[(2 * early - late <= times) & (times <= 2 * late - early)]
    return float(inliers.min()), float(inliers.max())

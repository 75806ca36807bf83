"""Where a time stands among equal bins. The arithmetic behind `DateBins`."""

import numpy as np

from features.arrays import Array


def interpolate(times: Array, first: float, last: float, bins: int) -> tuple[Array, Array]:
    """Each time's bin, and how far through it the time is, from 0 to 1.

    A time gives 1 - that share to its bin's start and the share to its end, so `bins` bins make
    one more component. A time outside the period counts as the nearer end.
    """
    place = np.clip((times - first) / (last - first), 0, 1) * bins if last > first else times * 0
    lower = np.minimum(place.astype(np.int64), bins - 1)
    return lower, place - lower


def period_of(times: Array) -> tuple[float, float]:
    """The first and last time, leaving out a few far from the rest, such as a stray 1970."""
    if not len(times):
        return 0.0, 0.0
    early, late = np.quantile(times, [0.02, 0.98], method="nearest")
    inliers = times[(2 * early - late <= times) & (times <= 2 * late - early)]
    return float(inliers.min()), float(inliers.max())

"""Arithmetic with row weights. None stands for equal weights throughout."""

import numpy as np

from features.arrays import Array


def take(weights: Array | None, rows: Array) -> Array | None:
    """The weights of some rows, given as positions or as a mask."""
    return None if weights is None else weights[rows]


def rescaled(weights: Array) -> Array:
    """Below 1, so that no sum or product overflows. Dividing by a power of 2 rounds nothing."""
    return np.asarray(np.ldexp(weights, -np.frexp(weights.max(initial=0))[1]))


def normalised(weights: Array | None) -> Array | None:
    """With a mean of 1, so that regularisation is as strong as without weights."""
    if weights is None or not len(weights) or not np.ptp(weights):
        return None
    weights = rescaled(weights)
    return np.asarray(weights / weights.mean())


def weighted(values: Array, weights: Array | None) -> Array:
    """Each row of `values` times its weight."""
    if weights is None:
        return values
    return np.asarray((values.T * weights.astype(np.result_type(values, np.float32))).T)


def median(values: Array, weights: Array | None) -> Array:
    """Of each column."""
    if weights is None:
        return np.asarray(np.median(values, axis=0))
    return np.asarray(np.quantile(values, 0.5, axis=0, weights=weights, method="inverted_cdf"))


def resample(weights: Array, size: int) -> Array:
    """`size` positions, each as often as its weight says, to within one (systematic resampling).

    Example:
        >>> resample(np.array([1.0, 0.0, 3.0]), 4).tolist()
        [0, 2, 2, 2]
    """
    ends = np.cumsum(rescaled(weights))
    return np.asarray(np.searchsorted(ends, (np.arange(size) + 0.5) / size * ends[-1]))

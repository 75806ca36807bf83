"""NumPy arrays: their type, and the arithmetic that several steps share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Splits = list[tuple[Array, Array]]  # the positions of the training and the validation rows


def ratio(part: Array, whole: Array) -> Array:
    """The quotient, or NaN where there is nothing to divide by.

    Args:
        part: The numerators.
        whole: Counts or sizes.

    Example:
        >>> ratio(np.array([1.0, 0.0]), np.array([4, 0])).tolist()
        [0.25, nan]
    """
    return np.asarray(part / np.where(whole > 0, whole, np.nan))


def average_ranks(values: Array) -> Array:
    """Ranks from 1, with ties averaged.

    Args:
        values: One column, with no missing value.

    Example:
        >>> average_ranks(np.array([7, 3, 7])).tolist()
        [2.5, 1.0, 2.5]
    """
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - (counts - 1) / 2)[level])

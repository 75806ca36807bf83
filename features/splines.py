"""Linear splines, with which a linear model can fit a curve."""

import numpy as np
from scipy import sparse

from features.arrays import Array


def linear_splines(values: Array, knots: Array, dtype: type = np.float32) -> sparse.csr_array:
    """A column for each knot. A value is shared between the two knots around it.

    A value outside the knots counts as the nearer end, and NaN gives a row of zeros.

    Args:
        values: One column of numbers.
        knots: At least one position, in increasing order.
        dtype: The type of the matrix.

    Example:
        >>> linear_splines(np.array([2.5, 99, np.nan]), np.array([0, 10, 20])).toarray().tolist()
        [[0.75, 0.25, 0.0], [0.0, 0.0, 1.0], [0.0, 0.0, 0.0]]
    """
    left, share = interpolate(np.nan_to_num(values), knots)
    weights = np.column_stack([1 - share, share])
    weights[np.isnan(values)] = 0
    columns = np.column_stack([left, np.minimum(left + 1, len(knots) - 1)])
    starts = np.arange(0, weights.size + 1, 2, dtype=np.int32)
    shape = (len(values), len(knots))
    matrix = sparse.csr_array((weights.ravel(), columns.ravel(), starts), shape, dtype)
    matrix.eliminate_zeros()
    return matrix


def interpolate(values: Array, knots: Array) -> tuple[Array, Array]:
    """The knot to the left of each value, and how far the value is to the next, from 0 to 1."""
    if knots[0] == knots[-1]:
        return np.zeros(len(values), np.int32), np.zeros(len(values))
    position = np.interp(values, knots, np.arange(len(knots)))
    left = np.minimum(position.astype(np.int32), len(knots) - 2)
    return left, position - left

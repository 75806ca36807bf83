"""Piecewise-linear splines, with which a linear model can fit a curve."""

import numpy as np
from scipy import sparse

from features.arrays import Array


class LinearSplines:
    """Shares each value between the two nearest quantiles of its column, or marks it as missing.

    Neither a column's scale nor its outliers matter.
    """

    def __init__(self, table: Array, knots: int = 5) -> None:
        self.knots = [
            np.unique(np.quantile(known, np.linspace(0, 1, knots), method="nearest"))
            if len(known := column[~np.isnan(column)])
            else np.zeros(1)
            for column in table.T
        ]

    def transform(self, table: Array) -> sparse.csr_array:
        blocks = [sparse.csr_array((len(table), 0))]
        for column, knots in zip(table.T, self.knots, strict=True):
            missing = np.isnan(column)
            shares = 1 - np.abs(_position(column, knots) - np.arange(len(knots))[:, None])
            shares = np.where(missing, 0, np.maximum(shares, 0))
            blocks.append(sparse.csr_array(np.array([*shares, missing]).T))
        return sparse.hstack(blocks, format="csr")


def _position(values: Array, knots: Array) -> Array:
    """1.5 for a value halfway from knot 1 to knot 2.

    np.interp would overflow where knots are 1e-310 apart. The halving allows for 1e308.
    """
    values, knots = np.clip(values, knots[0], knots[-1]) / 2, knots / 2
    left = np.searchsorted(knots, values, side="right") - 1
    widths = np.append(np.diff(knots), 1)
    return np.asarray(left + (values - knots[left]) / widths[left])

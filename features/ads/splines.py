"""Piecewise-linear splines, with which a linear model can fit a curve."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array = NDArray[Any]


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
            shares = [np.interp(column, knots, peak) for peak in np.eye(len(knots))]
            blocks.append(sparse.csr_array(np.array([*np.where(missing, 0, shares), missing]).T))
        return sparse.hstack(blocks, format="csr")

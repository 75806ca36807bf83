"""The date as a position among a few bins, as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from features.search.periods import interpolate, period_of


class DateBins(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Equal bins over the training period, with a component at each of their edges.

    Takes one column of dates, times or numbers. A time is shared between the two edges of its
    bin by linear interpolation. One outside the period counts as the nearer end, and a missing
    one gives a row of zeros.
    """

    def __init__(self, bins: int = 6) -> None:
        self.bins = bins

    def fit(self, times: Any, y: object = None) -> Self:
        if self.bins < 1:
            raise ValueError(f"bins must be at least 1, not {self.bins}.")
        values = _numbers(times)
        known = values[~np.isnan(values)]
        self.period_ = period_of(known)
        return self

    def transform(self, times: Any) -> sparse.csr_array:
        check_is_fitted(self)
        values = _numbers(times)
        rows = np.flatnonzero(~np.isnan(values)).astype(np.int32)
        lower, share = interpolate(values[rows], *self.period_, self.bins)
        places = (np.tile(rows, 2), np.append(lower, lower + 1).astype(np.int32))
        shape = (len(values), self.bins + 1)
        components = sparse.csr_array((np.append(1 - share, share), places), shape)
        components.eliminate_zeros()
        return components

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        check_is_fitted(self)
        return np.array([f"date{edge}" for edge in range(self.bins + 1)], dtype=object)


def _numbers(times: Any) -> NDArray[np.float64]:
    """Numbers as they are, and times as days since 1970 in UTC. NaN is missing."""
    if np.ndim(times) == 2 and np.shape(times)[1] != 1:
        raise ValueError(f"Expected one column of times, not the shape {np.shape(times)}.")
    column = pl.DataFrame(times).to_series() if np.ndim(times) == 2 else pl.Series(times)
    if column.dtype == pl.String:
        column = column.str.to_datetime(time_zone="UTC")
    if column.dtype.is_temporal():
        column = column.dt.epoch("us") / 86_400e6
    return column.cast(pl.Float64).to_numpy()

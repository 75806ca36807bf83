"""The Xbox report's date feature, as a scikit-learn transformer."""

from collections.abc import Iterable
from typing import Self, cast

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from features.arrays import Array
from features.periods import in_days, period_of
from features.splines import linear_splines


class DateBins(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Equal bins over the training period, with a column for each of their edges.

    Takes one column of dates, times or numbers. A time is shared between the two edges of its
    bin by linear interpolation. One outside the period counts as the nearer end, and a missing
    one gives a row of zeros.

    Args:
        bins: The number of bins.

    Example:
        >>> bins = DateBins(2).fit(["2011-08-01", "2011-08-09"])
        >>> bins.transform(["2011-08-02"]).toarray().tolist()
        [[0.75, 0.25, 0.0]]
    """

    def __init__(self, bins: int = 6) -> None:
        self.bins = bins

    def fit(self, times: Iterable[object], y: object = None) -> Self:
        if self.bins < 1:
            raise ValueError(f"bins must be at least 1, not {self.bins}.")
        days = _days(times)
        self.period_ = period_of(days[~np.isnan(days)])
        return self

    def transform(self, times: Iterable[object]) -> sparse.csr_array:
        check_is_fitted(self)
        return linear_splines(_days(times), np.linspace(*self.period_, self.bins + 1), float)

    def get_feature_names_out(self, input_features: object = None) -> Array:
        check_is_fitted(self)
        return np.array([f"date{edge}" for edge in range(self.bins + 1)], dtype=object)


def _days(times: Iterable[object]) -> Array:
    shape = np.shape(cast(Array, times))
    if len(shape) == 2 and shape[1] != 1:
        raise ValueError(f"Expected one column of times, not the shape {shape}.")
    column = pl.DataFrame(times).to_series() if len(shape) == 2 else pl.Series(times)
    if column.dtype == pl.String:
        column = column.str.to_datetime(time_zone="UTC")
    return in_days(column).to_numpy()

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

from features.dates import DateBins

EDGE = np.eye(7)


@pytest.mark.parametrize(
    "wrap",
    [
        list,
        pl.Series,
        pd.Series,
        pd.DataFrame,
        lambda times: np.array(times, "datetime64[us]"),
        lambda times: [time.date() for time in times],
        lambda times: [time.isoformat() for time in times],
        lambda times: pd.Series(times).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
    ],
)
def test_interpolates_and_holds_the_ends(wrap):
    def days(*numbers):
        return wrap([datetime(2011, 8, 1) + timedelta(number) for number in numbers])

    found = DateBins().fit(days(0, 60)).transform(days(0, 12, 60, -9, 400)).toarray()
    assert found == pytest.approx(
        np.array([EDGE[0], 0.8 * EDGE[1] + 0.2 * EDGE[2], EDGE[6], EDGE[0], EDGE[6]])
    )


@given(st.floats(0, 6))
def test_components_sum_to_one_and_give_back_the_time(time):
    [row] = DateBins().fit([0.0, 6.0]).transform([time]).toarray()
    assert row.sum() == pytest.approx(1)
    assert row @ np.arange(7) == pytest.approx(time)


def test_missing_times_and_a_single_instant():
    assert DateBins().fit_transform([5.0, None]).toarray().tolist() == [list(EDGE[0]), [0] * 7]
    assert DateBins().fit_transform([None]).nnz == 0
    assert DateBins().fit([1.0]).transform([]).shape == (0, 7)


def test_other_numbers_of_bins():
    assert len(clone(DateBins(2)).fit([0, 1]).get_feature_names_out()) == 3
    with pytest.raises(ValueError, match="at least 1"):
        DateBins(0).fit([0, 1])

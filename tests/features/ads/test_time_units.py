"""The delay is in days, whatever the time column counts."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from features.ads.encoder import AdEncoder
from features.context import Context
from features.roles import Roles


def outcomes(per_day, y):
    times = [(19_000 + day) * per_day for day in (0, 1, 40)]
    rows = pl.DataFrame({"title": "Red bike", "seller": "a", "time": times})
    roles = Roles("sold", text=("title",), group="seller", time="time")
    return AdEncoder().fit_transform(rows, y, Context(roles, rows.clear())).groups["outcomes"]


@pytest.mark.parametrize("per_day", [86_400, 86_400e3, 86_400e9])
def test_unix_times_wait_as_long_as_days(per_day):
    sold, unsold = outcomes(per_day, [1, 0, 0]), outcomes(per_day, [0, 0, 1])
    assert_frame_equal(sold, outcomes(1, [1, 0, 0]))
    assert_frame_equal(sold[1], unsold[1])
    assert not sold[2].equals(unsold[2])

"""Other spellings of placeholders, durations and offsets, and codes that only resemble them."""

from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from competition.data.load import from_frames, load

TRAIN, TEST = 120, 40
SIZE = TRAIN + TEST


def cycle(*values, size=SIZE):
    return [values[at % len(values)] for at in range(size)]


@pytest.fixture
def loaded(tmp_path):
    def run(form="csv", index=None, **columns):
        x, y = np.random.default_rng(0).normal(size=(2, SIZE)).round(2)
        rows = pd.DataFrame({"id": range(SIZE), "x": x, "y": y, **columns}, index)
        train, test = rows[:TRAIN], rows[TRAIN:].drop(columns="y")
        if form == "frames":
            return from_frames(train, test, target="y", metric="rmse")
        for name, part in (("train", train), ("test", test)):
            if form == "csv":
                part.to_csv(tmp_path / f"{name}.csv", index=False)
            else:
                part.to_parquet(tmp_path / f"{name}.parquet")
        return load(tmp_path, metric="rmse")

    return run


@pytest.mark.parametrize(
    ("values", "filler"),
    [
        *(([3.5, 12, 0, 55], filler) for filler in (99, -999.9, "$0.00", "0%", "***", "#VALUE!")),
        ([3.5, 12, 0, 55], "inf"),
        (["a", "b", "c"], "(none)"),
        (["a", "b", "c"], "no data"),
        (["yes", "no", "maybe"], "No"),
        (["00:10:00", "01:12:30"], "00:00:00"),
        (["1/25/2020", "3/14/2021"], "1/1/1900"),
        (["2020-01-25", "2021-03-14"], "2099-12-31"),
    ],
)
def test_a_placeholder_is_left_out_however_it_is_spelt(loaded, values, filler):
    assert "v" not in loaded(v=cycle(*values, size=TRAIN) + [filler] * TEST).train


@pytest.mark.parametrize(
    ("values", "constant"),
    [(["SE", "NO", "DK"], "NO"), ([96, 97, 98], 99), ([5.5, *[0] * 59], "$0.00")],
    ids=["a country", "the next in a sequence", "a usual value"],
)
def test_a_real_value_may_resemble_a_placeholder(loaded, values, constant):
    assert "v" in loaded(v=cycle(*values, size=TRAIN) + [constant] * TEST).train


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["9am", "10 PM", "12 a.m."], [32_400, 79_200, 0]),
        (["9h30", "18h05"], [34_200, 65_100]),
        (["45 min", "2 hours", "1 week"], [2700, 7200, 604_800]),
        (["1.02:03:04", "00:05:00.5"], [93_784, 300.5]),
        (["09:30 UTC", "10:00:00 +02:00"], [34_200, 36_000]),
        (["-1 day, 23:00:00", "P1DT2H"], [-3600, 93_600]),
    ],
)
def test_more_spellings_of_durations(loaded, cells, seconds):
    assert loaded(v=cycle(*cells)).train["v"][: len(cells)].to_list() == seconds


def test_a_code_that_resembles_a_time_is_a_category(loaded):
    data = loaded(product_code=cycle("2024-01", "2023-11"), mix_ratio=cycle("1:10", "1:50"))
    assert data.contest.roles.categories == ("product_code", "mix_ratio")


@pytest.mark.parametrize("form", ["parquet", "frames"])
def test_an_offset_of_half_an_hour_in_a_typed_column(loaded, form):
    sent = pd.to_datetime(cycle("2024-01-05 23:30+05:30", None, "2024-07-05 09:00+05:30"))
    assert loaded(form, sent=sent).train["sent"][:2].to_list() == [
        datetime(2024, 1, 5, 23, 30),
        None,
    ]


@pytest.mark.parametrize(
    "spelling", ["%a %b %d %H:%M:%S +0100 %Y", "%c", "%Y-%m-%dT%H:%M:%S+01:00[Europe/Paris]"]
)
def test_more_spellings_of_local_times(loaded, spelling):
    times = [datetime(2024, 3, 5, 9, 30), datetime(2024, 1, 16, 23, 5)]
    data = loaded(sent=[time.strftime(spelling) for time in cycle(*times)])
    assert data.train["sent"][:2].to_list() == times


def test_dasks_unnamed_index_is_no_feature(loaded):
    index = pd.Index(cycle(*range(50)), name="__null_dask_index__")
    assert loaded("parquet", index).contest.roles.numbers == ("x",)


@pytest.mark.parametrize(("name", "dates"), [("month", ["month"]), (None, [])])
def test_an_index_of_periods_counts_only_with_a_name(loaded, name, dates):
    data = loaded("parquet", pd.period_range("2000-01", periods=SIZE, freq="M", name=name))
    assert data.train.select(pl.selectors.datetime()).columns == dates


def test_months_that_a_spreadsheet_has_saved_again(loaded):
    data = loaded(month=cycle("2023-11", "2023-12", size=TRAIN) + cycle("Jan-24", "Feb-24")[:TEST])
    assert data.test["month"][:2].to_list() == [datetime(2024, 1, 1), datetime(2024, 2, 1)]

"""Each column is read as what it means, from files and from frames."""

from datetime import date, datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from competition.data.config import contest_from_keys
from competition.data.load import from_frames, load
from competition.readers.archives import Source
from competition.readers.frames import NamedFrame, type_features
from competition.readers.table import read_header, read_raw
from features.tabular.parts import date_parts
from features.tabular.terms import TfIdf
from models.errors import InputError

TRAIN, TEST = 200, 60
SIZE = TRAIN + TEST


def table(**columns):
    random = np.random.default_rng(0)
    noise = {"x": random.normal(size=SIZE).round(2), "y": random.normal(size=SIZE).round(2)}
    return pd.DataFrame({"id": range(SIZE), **noise, **columns})


def cycle(*values):
    return [values[at % len(values)] for at in range(SIZE)]


def parts(rows):
    return rows[:TRAIN], rows[TRAIN:].drop(columns="y")


@pytest.fixture
def loaded(tmp_path):
    def run(rows, form="csv", **keys):
        train, test = parts(rows)
        if form == "frames":
            return from_frames(train, test, target="y", metric="rmse")
        for name, part in (("train", train), ("test", test)):
            if form == "csv":
                part.to_csv(tmp_path / f"{name}.csv", index=False)
            else:
                part.to_parquet(tmp_path / f"{name}.parquet")
        if keys:
            return load(contest_from_keys({"target": "y", **keys}, tmp_path))
        return load(tmp_path, metric="rmse")

    return run


def test_an_unnamed_index_in_parquet_is_no_feature(loaded):
    rows = table().set_axis(np.random.default_rng(0).permutation(SIZE))
    assert loaded(rows, "parquet").contest.roles.numbers == ("x",)


def test_a_named_index_in_parquet_is_a_column(loaded, tmp_path):
    data = loaded(table().drop(columns="id").rename_axis("id"), "parquet")
    assert data.test["id"].to_list() == list(map(str, range(TRAIN, SIZE)))
    assert read_header(tmp_path / "test.parquet") == ["x", "id"]


@pytest.mark.parametrize("filler", [0, -1, -999, "unknown"])
def test_a_placeholder_in_the_test_rows_is_no_feature(loaded, filler):
    data = loaded(table(refund=cycle(0, 12, 0, 55, 31)[:TRAIN] + [filler] * TEST))
    assert "refund" not in data.train


def test_any_constant_is_a_placeholder_in_a_column_that_gives_the_target_away(loaded):
    rows = table()
    assert "leak" not in loaded(rows.assign(leak=[*rows.y[:TRAIN], *[0.25] * TEST])).train


@pytest.mark.parametrize(
    "columns",
    [
        {"kept": [1, 1, 1] + [0] * (SIZE - 3)},
        {"kept": [2020 + at // 100 for at in range(SIZE)]},
        {"month": cycle(*range(12))[:TRAIN] + [0] * TEST},
        {
            "day": pd.date_range("2020-01-01", periods=SIZE),
            "kept": [at % 100 in range(60, 100) for at in range(SIZE)],
        },
    ],
    ids=["rare flag", "later year", "later month", "seasonal flag"],
)
def test_a_column_may_be_constant_in_the_test_rows_for_a_reason(loaded, columns):
    assert list(columns)[-1] in loaded(table(**columns)).train


@pytest.mark.parametrize("form", ["csv", "parquet", "frames"])
def test_durations_and_times_of_day_are_seconds(loaded, form):
    took = cycle(timedelta(days=1, hours=2), timedelta(seconds=1.5), timedelta(hours=-1), None)
    data = loaded(table(took=took, at=cycle(time(21, 30), time(0, 0, 5))), form)
    assert data.contest.roles.numbers == ("x", "took", "at")
    assert data.train["took"][:4].to_list() == [93_600, 1.5, -3600, None]
    assert data.test["at"][:2].to_list() == [77_400, 5]


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["9:30 PM", "12:05 am", "12:00 PM"], [77_400, 300, 43_200]),
        (["01:23:45", "100:00:00", "-0:00:30"], [5025, 360_000, -30]),
        (["59:30", "1:02:03", "12:00"], [3570, 3723, 720]),
        (["09:30", "18:00:15"], [34_200, 64_815]),
        (["1h 30m", "45m", "PT2H5S", "3 days"], [5400, 2700, 7205, 259_200]),
    ],
)
def test_spellings_of_durations(loaded, cells, seconds):
    assert loaded(table(took=cycle(*cells))).train["took"][: len(cells)].to_list() == seconds


def test_labels_that_resemble_durations_or_months_stay_categories(loaded):
    rows = table(film=cycle("2D", "3D"), season=cycle("2011-12", "2012-13"))
    assert loaded(rows).contest.roles.categories == ("film", "season")


@pytest.mark.parametrize("form", ["csv", "parquet", "frames"])
def test_the_hour_is_the_local_one(loaded, form):
    sent = pd.to_datetime(cycle("2024-01-05 23:30", "2024-07-05 09:00")).tz_localize("EST5EDT")
    data = loaded(table(sent=sent), form)
    assert data.train["sent"][:2].to_list() == [
        datetime(2024, 1, 5, 23, 30),
        datetime(2024, 7, 5, 9),
    ]


def test_utc_only_orders_the_rows(loaded):
    rows = table(sent=cycle("2024-03-05T09:30:00+05:30", "2024-03-05T08:00:00-05:00"))
    data = loaded(rows, task="regression", metric="rmse", time="sent")
    roles = data.contest.roles
    assert data.train[roles.time].dt.hour()[:2].to_list() == [4, 13]
    assert len(date_parts(data.train[roles.time])) == 1
    assert data.test[roles.dates[0]].dt.hour()[:2].to_list() == [9, 8]


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["2024-02", "2023-12"], date(2024, 2, 1)),
        (["2024/02", "2023/12"], date(2024, 2, 1)),
        (["Feb 2024", "December 2023"], date(2024, 2, 1)),
        (["2024M02", "2023M12"], date(2024, 2, 1)),
        (["2024-W05", "2020-W53"], date(2024, 1, 29)),
        (["2024Q2", "2023Q4"], date(2024, 4, 1)),
        (["2024-01-29/2024-02-04", "2024-02-05/2024-02-11"], date(2024, 1, 29)),
    ],
)
def test_a_period_is_its_first_day(loaded, cells, first):
    assert loaded(table(when=cycle(*cells))).train["when"][0].date() == first


@pytest.mark.parametrize(
    ("start", "first"),
    [(1_700_000_000, "2023-11-14 22:13:20"), (1.7e12, "2023-11-14 22:13:20"), (3, "1970-01-04")],
)
def test_a_search_logs_numeric_time_is_a_date(loaded, start, first):
    rows = table(y=cycle("a", "b"), q=cycle("red", "blue"), t=start + np.arange(SIZE))
    data = loaded(rows, task="ranking", metric="map@5", query="q", time="t")
    assert data.train["t"][0] == datetime.fromisoformat(first)
    assert data.test["t"][0] > data.train["t"][-1]


def test_a_count_of_days_in_parquet_is_no_serial_number(loaded):
    rows = table(day=range(19_000, 19_000 + SIZE), born=pd.date_range("2001-01-01", periods=SIZE))
    data = loaded(rows, "parquet", task="regression", metric="rmse", time="day", dates=["born"])
    assert data.train["day"][0] == 19_000


@pytest.mark.parametrize("form", ["parquet", "frames"])
def test_pandas_periods_are_dates(loaded, form):
    data = loaded(table(when=pd.PeriodIndex(cycle("2024Q2", "2023Q4"), freq="Q")), form)
    assert data.train["when"][0] == datetime(2024, 4, 1)


def test_a_tables_numeric_time_stays_a_number(loaded):
    data = loaded(table(week=range(SIZE)), task="regression", metric="rmse", time="week")
    assert data.test["week"][0] == TRAIN
    with pytest.raises(InputError, match="dates in one of the training and test rows"):
        rows = table(week=[*range(TRAIN), *["2024-01-01"] * TEST])
        loaded(rows, task="regression", metric="rmse", time="week")


@pytest.mark.parametrize("form", ["parquet", "frames"])
def test_a_declared_category_is_a_category(loaded, form):
    data = loaded(table(clinic=pd.Categorical(cycle(*range(40)))), form)
    assert data.contest.roles.categories == ("clinic",)


def test_the_order_of_declared_levels_is_kept(tmp_path):
    levels = ("low", "mid", "high")
    frame = pd.DataFrame({"y": pd.Categorical(["high", "low", "mid"], levels, ordered=True)})
    frame.assign(z=pd.Categorical(list("bac"))).to_parquet(tmp_path / "t.parquet")
    enum = pl.DataFrame({"y": ["high"]}, {"y": pl.Enum(levels)})
    tables = [read_raw(NamedFrame(rows, "train"), (), extra=True) for rows in (frame, enum)]
    tables.append(read_raw(Source.at(tmp_path / "t.parquet"), (), "utf-8", extra=True))
    assert [raw.orders for raw in tables] == [{"y": levels}] * 3


def test_a_heading_may_hold_a_line_break(loaded):
    data = loaded(table(**{"area\n(m2)": cycle(1.5, 2.5)}))
    assert data.train["area\n(m2)"][:2].to_list() == [1.5, 2.5]


def test_a_trailing_minus_is_a_sign_and_one_dirty_cell_a_gap(loaded):
    data = loaded(table(temp=["about 5.1", "8.1-", *(f"{at}.5" for at in range(SIZE - 2))]))
    assert data.train["temp"][:3].to_list() == [None, -8.1, 0.5]


def test_stray_spellings_join_their_level(loaded):
    data = loaded(
        table(kind=["cafe\u0301", "CABIN", "cabin.", *cycle("caf\xe9", "cabin")[4:], "Ｃabin"])
    )
    assert {*data.train["kind"], *data.test["kind"]} == {"caf\xe9", "cabin"}


@pytest.mark.parametrize(
    "cells", [cycle("AaBb", "AaBb", "AaBb", "aabb"), ["a", *cycle(*"ABCDEFGH")[1:]]]
)
def test_letter_case_may_tell_levels_apart(loaded, cells):
    assert loaded(table(code=cells)).train["code"].to_list() == cells[:TRAIN]


def test_serial_numbers_beside_a_siblings_dates_are_dates(loaded, caplog):
    dates = cycle("2023-07-30", "2023-01-17")[:TEST]
    data = loaded(table(listed=cycle(45124, 45110)[:TRAIN] + dates))
    assert data.train["listed"][0] == datetime(2023, 7, 17)
    with pytest.raises(InputError, match=r"train\.csv, line 2: listed '41000' is a spreadsheet's"):
        rows = table(listed=[41000] * TRAIN + dates)
        loaded(rows, task="regression", metric="rmse", dates=["listed"])


def test_new_features_are_typed():
    frame = pd.DataFrame(
        {
            "flag": [True, False],
            "ratio": [np.inf, 0.5],
            "took": pd.to_timedelta([1, None], "min"),
            "sent": pd.to_datetime(["2024-01-01 09:00+02:00", None]),
            "prose": ["one two three four", None],
            "code": pd.Categorical([7, 8]),
            "title": ["a", None],
        }
    )
    typed, kinds = type_features(frame, "mine.py", {"title": "text"})
    assert list(kinds.values()) == [*["number"] * 3, "time", "text", "category", "text"]
    assert typed.row(0) == (1, None, 60, datetime(2024, 1, 1, 9), "one two three four", "7", "a")
    assert typed.row(1) == (0, 0.5, None, None, "", "8", "")


@pytest.mark.parametrize(
    "words", [("อาหาร", "อร่อย", "แพง"), ("ອາຫານ", "ແຊບ", "ແພງ"), ("អាហារ", "ឆ្ងាញ់", "ថ្លៃ")]
)
def test_texts_without_spaces_share_their_words(words):
    food, tasty, dear = words
    block = TfIdf().fit_transform(pl.Series([food + tasty, tasty + food, dear, dear]))[0]
    similarity = (block @ block.T).toarray()
    assert similarity[0, 1] > 0.9 > 0.5 > similarity[0, 2]

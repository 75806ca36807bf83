import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from benchmarks import series
from competition import example, folds, from_frames, load, predict
from models.errors import InputError


def described(made, **options):
    test = None if made.test is None else made.test.drop(made.targets)
    return from_frames(made.train, test, target=list(made.targets), metric=made.metric, **options)


@pytest.fixture
def daily():
    return series.mostly_zeros(np.random.default_rng(0), 10)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        (series.random_walks, (("county",), "1 month", 6, False)),
        (series.cumulative_counts, (("province", "region"), "1 day", 28, False)),
        (series.intraday, (("x", "z"), "1 hour", 12, False)),
        (series.short_history, (("shop", "item"), "1 week", 20, False)),
        (series.ragged, (("shop", "item"), "1 day", pytest.approx(15, abs=1), True)),
    ],
)
def test_the_series_frequency_and_horizon_are_found(kind, expected):
    found = described(kind(np.random.default_rng(0), 30)).timeline
    assert (found.series, found.frequency, found.horizon, found.staggered) == expected


def test_a_time_and_a_target_alone_are_one_series(daily):
    train, test = (rows.filter(shop="s0", item="i0").select("date", "y") for rows in daily[:2])
    data = described(daily._replace(train=train, test=test))
    assert (data.timeline.series, len(predict(data, "additive"))) == ((), 28)


@pytest.mark.parametrize(
    "written",
    [
        lambda year, month: {"year": year, "month": month},
        lambda year, month: {"period": 100 * year + month},
        lambda year, month: {"month": [f"m_{n}" for n in 12 * (year - 2015) + month]},
    ],
)
def test_a_time_in_parts_or_in_words_makes_a_forecast(written):
    step, shop = np.divmod(np.arange(5 * 50), 5)
    rows = pl.DataFrame(written(2015 + step // 12, step % 12 + 1)).with_columns(
        shop=pl.Series(list("abcde"))[shop], y=shop + 10.5 * (step % 12 % 5)
    )
    train, test = rows.filter(step < 44), rows.filter(step >= 44)
    data = from_frames(train, test.drop("y"), target="y", metric="mae")
    assert (data.timeline.series, data.timeline.horizon) == (("shop",), 6)
    assert np.allclose(predict(data)["y"], test["y"], atol=0.5)


DATE = pl.col("date").dt
SPELLINGS = {
    "date and hour": {"day": DATE.date(), "hour": DATE.hour()},
    "hours from 1": {"day": DATE.date(), "Hour Ending": DATE.hour() + 1},
    "date and clock": {"day": DATE.date(), "Time": DATE.to_string("%T")},
    "four numbers": {"hr": DATE.hour(), "day": DATE.day(), "mo": DATE.month(), "yr": DATE.year()},
}


@pytest.mark.parametrize("hours", [24, 30])
@pytest.mark.parametrize("name", SPELLINGS)
def test_a_date_and_an_hour_are_one_time(name, hours):
    y = np.random.default_rng(0).normal(size=(2, 24 * 40)).cumsum(axis=1)
    rows = series.table("h", {"site": ["a", "b"]}, y=y)
    whole = series.cut(rows.with_columns(DATE.offset_by("-20d")), hours, "mae")
    train, test = (part.select("site", "y", **SPELLINGS[name]) for part in whole[:2])
    data = described(whole._replace(train=train, test=test))
    found = data.timeline
    assert (found.series, found.frequency, found.horizon) == (("site",), "1 hour", hours)
    assert np.allclose(predict(data, "naive")["y"], predict(described(whole), "naive")["y"])


@pytest.mark.parametrize("days", [365, 31, 20])
def test_a_year_a_month_and_a_day_have_weekdays_and_holidays(days, few_trials):
    whole = series.yearly_shifts(np.random.default_rng(0), 4)
    whole = series.cut(pl.concat(whole[:2]).with_columns(step=DATE.epoch("d")), days, "smape")
    parts = {"year": DATE.year(), "month": DATE.month(), "day": DATE.day()}
    train, test = (rows.with_columns(**parts).drop("date") for rows in whole[:2])
    data = described(whole._replace(train=train, test=test))
    assert (data.timeline.frequency, data.timeline.horizon) == ("1 day", days)
    assert predict(data, "additive").equals(predict(described(whole), "additive"))


@pytest.mark.parametrize(("days", "horizon"), [(200, 10), (212, 31), (379, 14)])
def test_a_year_that_all_training_rows_share_is_part_of_the_time(days, horizon, caplog):
    dates = pl.date_range(pl.date(2023, 1, 1), pl.date(2024, 2, 1), eager=True)[:days]
    rows = dates.to_frame("date").join(pl.DataFrame({"shop": ["a", "b"]}), how="cross")
    parts = {"year": DATE.year(), "month": DATE.month(), "day": DATE.weekday(), "dom": DATE.day()}
    rows = rows.select("shop", **parts, y=DATE.weekday() % 6 + 0.5)
    train, test = rows[: -2 * horizon], rows[-2 * horizon :]
    with caplog.at_level("INFO", "podium"):
        data = from_frames(train, test.drop("y"), target="y", metric="mae")
    found = data.timeline
    assert (found.series, found.frequency, found.horizon) == (("shop",), "1 day", horizon)
    assert np.allclose(predict(data, "naive")["y"], test["y"]) and "Left out" not in caplog.text


def test_the_months_of_one_year_go_on_into_the_next():
    step, shop = np.divmod(np.arange(15 * 20), 20)
    rows = pl.DataFrame({"year": 2023 + step // 12, "month": step % 12 + 1, "shop": shop})
    data = from_frames(rows[:240].with_columns(y=shop[:240] + 0.5), rows[240:], target="y")
    assert (data.timeline.series, data.timeline.horizon) == (("shop",), 3)


@pytest.mark.parametrize(("low", "high"), [(0, 24), (4, 12)])
def test_an_hour_that_does_not_divide_the_days_is_a_covariate(daily, low, high):
    random = np.random.default_rng(0)
    train, test = (
        rows.with_columns(hour=random.integers(low, high, len(rows))) for rows in daily[:2]
    )
    found = described(daily._replace(train=train, test=test)).timeline
    assert (found.series, found.frequency) == (("shop", "item"), "1 day")


def test_opening_hours_are_no_time_of_day():
    rows = series.table("d", {"shop": ["a", "b", "c"]}, y=np.arange(3.0)[:, None] + np.zeros(60))
    found = described(series.cut(rows.with_columns(hours=8 + 8 * pl.col("y")), 7, "mae")).timeline
    assert (found.series, found.frequency) == (("shop",), "1 day")


def test_a_row_that_lacks_one_of_its_labels_is_a_gap(daily):
    row, made = pl.int_range(pl.len()), daily._replace(targets=("y", "z"))
    test = daily.test.with_columns(z=0)
    train = daily.train.with_columns(y=pl.when(row % 7 > 0).then(5), z=pl.when(row % 5 > 0).then(9))
    data = described(made._replace(train=train, test=test))
    assert len(data.train) == len(train.drop_nulls(["y", "z"]))
    assert np.allclose(predict(data, "additive")[["y", "z"]], [5, 9])
    # Leaving out a series that never has z would lose all that is known of its y.
    unmeasured = train.with_columns(z=pl.when(pl.col("item") != "i0").then("z"))
    with pytest.raises(InputError, match="one at a time, with --target"):
        described(made._replace(train=unmeasured, test=test))


@pytest.mark.parametrize("apart", [False, True])
def test_a_practice_contest_keeps_the_hours_and_skips_empty_labels(podium, apart):
    rows = series.table("h", {}, y=np.arange(240.0)[None] % 24 + 0.5)
    y = pl.when(pl.col("step") % 7 > 0).then("y")
    rows = rows.select(id="step", y=y, **SPELLINGS["date and hour"])
    Path("c").mkdir()
    rows[:216].drop(["y"] * apart).write_csv("c/train.csv")
    rows[216:].drop("y").write_csv("c/test.csv")
    if apart:
        rows[:216].select("id", "y").write_csv("c/train_labels.csv")
    result = podium("split", "c", "--metric", "mae", "--out", "practice")
    assert result.code == 0, result.err
    data = load("practice")
    assert len(data.train) + len(data.test) == rows[:216]["y"].count()
    assert data.timeline.frequency == "1 hour"
    assert data.labels.to_list() == (data.train["hour"] + 0.5).to_list()


def test_a_few_codes_among_numbers_stay_series_of_their_own():
    week, shop = np.divmod(np.arange(300 * 12), 300)
    codes = pl.Series(["12A", "12B", *map(str, range(1002, 1300))])
    rows = pl.DataFrame({"week": week, "shop": codes[shop], "y": shop + 0.5})
    train, test = rows.filter(week < 10), rows.filter(week >= 10)
    data = from_frames(train, test.drop("y"), target="y", metric="mae")
    assert np.allclose(predict(data, "naive")["y"], test["y"])


def test_a_few_repeated_rows_leave_a_forecast_one(daily):
    train = pl.concat([daily.train, daily.train.gather_every(30)])
    assert described(daily._replace(train=train)).timeline.series == ("shop", "item")


def test_own_features_cannot_drop_or_merge_series(daily):
    data = described(daily, features=lambda rows: rows.drop(columns="shop").assign(item="one"))
    assert predict(data, "naive").equals(predict(described(daily), "naive"))


def test_covariates_do_not_name_series(daily):
    random = np.random.default_rng(0)
    train, test = (
        rows.with_columns(price=random.random(len(rows)), sale=random.choice(["a", "b"], len(rows)))
        for rows in daily[:2]
    )
    assert described(daily._replace(train=train, test=test)).timeline.series == ("shop", "item")


def test_other_tables_with_a_time_are_no_forecasts(daily):
    random, rows = np.random.default_rng(0), pl.concat(daily[:2])
    late, is_test = pl.col("date").dt.day() > 19, pl.col("date") >= daily.test["date"].min()
    jitter = pl.duration(seconds=pl.Series(random.integers(80_000, size=len(rows))))
    others = {
        "interleaved": (rows, late),
        "several rows at a time": (rows.drop("item"), is_test),
        "irregular": (rows.with_columns(pl.col("date") + jitter), is_test),
        "new series": (rows.with_columns(item=pl.col("item") + is_test.cast(pl.String)), is_test),
    }
    for name, (table, mask) in others.items():
        data = described(daily._replace(train=table.filter(~mask), test=table.filter(mask)))
        assert (data.timeline, data.contest.model) == (None, "lightgbm"), name
    with pytest.raises(InputError, match="has no series"):
        predict(data, "naive")


def test_windows_keep_the_test_rows_distance(daily):
    test = daily.test.filter(pl.col("date") >= daily.test["date"].min() + pl.duration(days=7))
    data = described(daily._replace(test=test))
    table = pl.from_pandas(folds(data)).with_columns(daily.train["date"])
    for fold in range(1, 6):
        last = table.filter(pl.col(f"train_{fold}") == 1)["date"].max()
        ahead = (table.filter(fold=fold)["date"] - last).dt.total_days()
        assert (ahead.min(), ahead.max()) == (8, 28)


def test_without_test_rows_a_horizon_makes_a_forecast(daily):
    assert described(daily._replace(test=None)).timeline is None
    data = described(daily._replace(test=None), horizon=10)
    assert (folds(data)["fold"] == 1).sum() == 10 * 10


def test_stray_and_missing_times_and_labels_are_gaps(daily):
    row = pl.int_range(pl.len())
    stray = pl.when(row == 3).then(pl.datetime(1970, 1, 1)).when(row != 9).then("date")
    stray = pl.when(row % 40 == 4, row < 200).then(pl.datetime(2099, 1, 1)).otherwise(stray)
    train = daily.train.with_columns(date=stray, y=pl.when(row % 7 > 0).then(5))
    data = described(daily._replace(train=train, test=daily.test.with_columns(date=stray)))
    assert (len(data.train), data.timeline.horizon) == (train["y"].count(), 28)
    assert folds(data)["fold"].value_counts()[5] == 28 * 10 * 6 // 7
    assert np.allclose(predict(data, "additive")["y"], 5)


def test_init_writes_keys_that_can_be_corrected(podium):
    folder = example("parcels", "forecast", rows=600)
    result = podium("init", "parcels", "--metric", "mae")
    assert "forecast of series by 'country', 'carrier', up to 28 steps of 1 day" in result.out
    file = folder / "contest.toml"
    text, data = file.read_text(), load(folder)
    keys = tomllib.loads(text)
    assert [keys[k] for k in ("series", "frequency", "horizon")] == [
        ["country", "carrier"],
        "1 day",
        28,
    ]

    file.write_text(text.replace("series = ", "# ").replace("horizon = 28", ""))
    plain = load(folder)
    assert (plain.timeline, plain.fingerprint) == (None, data.fingerprint)
    file.write_text(text.replace("horizon = 28", "horizon = 7"))
    assert load(folder).timeline == replace(data.timeline, horizon=7)
    for old, new, message in [
        ('"1 day"', '"daily"', "frequency must be like"),
        ('"1 day"', "1", "holds dates"),
        ("horizon = 28", "horizon = 0", "whole number"),
        ('series = ["country"', 'series = ["parcels"', "Remove it from series"),
        ('series = ["country"', 'series = ["land"', "land"),
    ]:
        file.write_text(text.replace(old, new))
        result = podium("submission", "parcels", "--model", "naive")
        assert result.code == 2 and message in result.err, result.err


def test_the_report_and_a_practice_contest_show_the_series(podium):
    example("parcels", "forecast", rows=600)
    assert podium("cv", "parcels", "--metric", "smape", "--model", "naive").code == 0
    assert podium("report", "parcels", "--out", "report.html").code == 0
    page = Path("report.html").read_text()
    assert "country Spain, carrier" in page and "Error by distance ahead" in page
    assert "</i>forecast</span>" in page and "nan," not in page
    assert podium("split", "parcels", "--out", "practice").code == 0
    assert load("practice").timeline.horizon == 20

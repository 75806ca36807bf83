from dataclasses import replace
from datetime import date, datetime

import numpy as np
import polars as pl
import pytest

from benchmarks.series import names, table
from features.context import Context, as_rows
from features.series.holidays import OFFSETS, Holidays
from features.series.lags import Lags
from features.series.panel import Panel
from features.timeline import Timeline, frequency_of

TIMELINE = Timeline("date", ("shop", "item"), horizon=14)


@pytest.fixture
def history():
    """Ten daily series with gaps, their labels, and a context."""
    random = np.random.default_rng(0)
    rows = table("d", names(10), y=random.normal(5, 1, (10, 120))).filter(random.random(1200) < 0.8)
    features = as_rows(rows.drop("y", "step"))
    context = replace(Context.of(features), timeline=TIMELINE)
    return features, rows["y"].to_numpy(), rows["step"].to_numpy(), context


def test_a_training_row_sees_no_label_after_its_origin(history):
    rows, y, steps, context = history
    before = Lags(window=7).fit_transform(rows, y, context)
    after = Lags(window=7).fit_transform(rows, np.where(steps > 80, y + 100, y), context)
    origins = steps - before["distance"].to_numpy()
    assert set(before["distance"].drop_nans()) >= set(range(1, 15))
    assert before.filter(origins <= 80).equals(after.filter(origins <= 80))
    assert (before["level"] != after["level"]).filter(origins > 80).all()


def test_a_training_row_sees_what_a_test_row_at_its_distance_would(history):
    rows, y, steps, context = history
    training = Lags(window=7).fit_transform(rows, y, context)
    at = steps - training["distance"].to_numpy() == 113
    tested = Lags(window=7).fit(rows.filter(steps <= 113), y[steps <= 113], context)
    features = tested.transform(rows.filter(at))
    # The longest windows are named after the history's length.
    assert at.sum() > 1
    assert np.allclose(features.to_numpy(), training.filter(at).to_numpy(), equal_nan=True)


def test_a_missing_row_is_not_a_zero(history):
    rows, _, steps, context = history
    lags = Lags(window=28).fit(rows.filter(steps < 110), np.full((steps < 110).sum(), 5.0), context)
    assert set(lags.transform(rows.filter(steps >= 110))["level"]) == {5.0}


@pytest.mark.parametrize(
    ("every", "frequency"),
    [
        ("20m", "20 minutes"),
        ("1d", "1 day"),
        ("2w", "2 weeks"),
        ("4w", "4 weeks"),
        ("1mo", "1 month"),
        ("3mo", "3 months"),
        ("1y", "1 year"),
    ],
)
def test_each_time_gets_a_step_of_its_own(every, frequency):
    times = pl.datetime_range(datetime(2000, 1, 31), datetime(2030, 1, 1), every, eager=True)[:400]
    rows = times.to_frame("time")
    assert frequency_of(times) == frequency
    assert set(np.diff(Timeline.measure(rows, None, "time").steps(rows))) == {1}


@pytest.mark.parametrize(("pattern", "seasons"), [([0, 3, 1, 0, 5], (5,)), ([0], ())])
def test_the_season_of_numbered_steps_is_found_from_the_labels(pattern, seasons):
    rows = as_rows(pl.DataFrame({"t": np.arange(200)}))
    y = np.resize(pattern, 200) + np.random.default_rng(0).normal(0, 0.3, 200).cumsum()
    context = replace(Context.of(rows), timeline=Timeline("t", frequency="1"))
    assert Panel(rows, y, context).seasons == seasons


def test_holidays_need_a_column_of_countries():
    days = [date(2023, 7, 4), date(2023, 7, 6), date(2023, 10, 3)]

    def flags(**column):
        return Holidays().fit_transform(pl.DataFrame({"day": days} | column))

    found = flags(place=["United States", "United States", "Germany"])
    assert [OFFSETS[i] for i in found.argmax(axis=1)] == [0, 2, 0]
    assert flags(country=["US", "US", "DE"]).tolist() == found.tolist()
    assert flags(state=["CA", "GA", "DE"]).shape == (3, 0)

"""Under the time split, a user's features see no rows after those that are predicted."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import TimeSeriesSplit

from competition import InputError, cv, from_frames, load

pytestmark = pytest.mark.usefixtures("one_penalty", "few_resamples")


def later_visits(rows):
    return rows.assign(later=rows.groupby("user")["day"].rank(ascending=False).clip(upper=2))


def earlier_visits(rows):
    return rows.assign(earlier=rows.groupby("user")["day"].rank())


class LaterVisits:
    def fit(self, rows, y):
        return self

    def transform(self, rows):
        return later_visits(rows)


class Reads:
    def fit(self, rows, y):
        return self

    def predict(self, rows):
        return (rows["later"] == 1).astype(float)


def visits(features):
    """The label says that a user never comes back. A user's visits are 110 days apart."""
    random = np.random.default_rng(0)
    returns = random.random(300) < 0.5
    user = np.r_[np.arange(300), np.flatnonzero(returns)]
    days = np.r_[np.arange(300), np.flatnonzero(returns) + 110.5]
    rows = pd.DataFrame({"user": user, "noise": random.normal(size=len(user))})
    rows["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    rows["left"] = np.r_[~returns, np.ones(returns.sum(), bool)]
    train, test = rows[days < 270], rows[(days >= 270) & (days < 300)].drop(columns="left")
    return from_frames(train, test, target="left", metric="auc", features=features)


@pytest.mark.parametrize("step", [later_visits, LaterVisits])
def test_counting_later_rows_does_not_inflate_the_score(step):
    run = cv(visits(step), Reads, split="time", runs=None)
    assert set(run.test.values) == {1.0}  # on the test rows the feature says nothing
    assert run.score == 0.5
    assert "later_visits" in "".join(run.info.code.values())


def test_built_in_models_learn_from_the_recomputed_features():
    data = visits(later_visits)
    assert data.ahead_steps and cv(data, "linear", split="time", runs=None).score < 0.85


def test_a_feature_of_earlier_rows_is_computed_once():
    assert not visits(earlier_visits).ahead_steps


def test_a_function_that_needs_every_row_cannot_look_ahead_unseen():
    known = later_visits(visits(None).every_row.to_pandas())["later"].to_numpy()
    data = visits(lambda rows: rows.assign(later=known))
    with pytest.raises(InputError, match="must work on any of the rows"):
        cv(data, Reads, split="time", runs=None)
    assert cv(data, Reads, split="random", runs=None).score > 0.5


def test_own_forward_folds_hide_later_rows_without_a_time():
    def is_last(rows):
        return rows.assign(later=1.0 + rows.duplicated("user", keep="last"))

    returns = np.arange(90) % 2 == 0
    rows = pd.DataFrame({"user": np.r_[np.arange(90), np.flatnonzero(returns)] * 7 % 97 / 2})
    rows["left"] = np.r_[~returns, np.ones(45, bool)]
    test = rows[90:].drop(columns="left")
    data = from_frames(rows[:90], test, target="left", metric="auc", features=is_last)
    assert cv(data, Reads, split=TimeSeriesSplit(2), runs=None).score == 0.5


def comes_back(rows, tables):
    return rows.assign(later=1.0 + rows["user"].isin(tables["orders"]["user"]))


@pytest.mark.parametrize("delay", [5, 200])
def test_side_rows_are_no_later_than_the_test_rows_have_them(podium, delay):
    """The label says that no order follows. With 5 days, the orders end with the training rows."""
    rows = pd.DataFrame({"user": [f"u{i}" for i in range(200)], "left": np.arange(200) % 2})
    rows["day"] = pd.date_range("2020-01-01", periods=200)
    orders = rows[rows["left"] == 0].assign(day=rows["day"] + pd.Timedelta(days=delay))
    orders = orders[(orders["day"] < rows["day"][180]) | (delay > 5)]
    Path("c").mkdir()
    rows[:180].to_csv("c/train.csv", index=False)
    rows[180:].drop(columns="left").to_csv("c/test.csv", index=False)
    orders.drop(columns="left").to_csv("c/orders.csv", index=False)
    Path("c/contest.toml").write_text(
        "task = 'binary'\ntarget = 'left'\nmetric = 'auc'\ntime = 'day'\ncategories = ['user']\n"
        "[tables.orders]\nfile = 'orders.csv'\nkey = 'user'\ntime = 'day'\n"
    )
    assert cv(load("c", features=comes_back), Reads, split="time", runs=None).score == 0.5

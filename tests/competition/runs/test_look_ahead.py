"""Under the time split, a user's features see no rows after those that are predicted."""

import numpy as np
import pandas as pd
import pytest

from competition import cv, from_frames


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

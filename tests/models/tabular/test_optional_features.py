"""Random subsets, digits and shares, on generated data."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from features.splitters import Forward
from features.tabular import digits, subsets
from features.tabular.digits import Digits
from features.tabular.subsets import SubsetCodes, SubsetEncoder

OPTIONAL = {"subsets": 20, "digits": True, "shares": True, "encode_numbers": True}
both_models = pytest.mark.parametrize("name", ["lightgbm", "mlp"])


@pytest.fixture
def columns(random):
    """Three categories, and two numbers whose values recur."""
    codes = {name: random.integers(5, size=1200).astype(str) for name in "abc"}
    return codes | {
        "price": random.integers(1000, 1400, 1200) / 100,
        "age": random.integers(20, size=1200),
    }


@both_models
def test_subsets_find_an_effect_of_three_columns(problem, columns, random, name):
    effects = random.normal(size=(5, 5, 5))
    made = problem("regression", columns, effects[*(columns[c].astype(int) for c in "abc")])
    assert made.gain(name, subsets=20) > 0.8


def test_digits_find_an_effect_of_the_last_digit(problem, random):
    cents = random.integers(1000, 4000, 900)
    made = problem("binary", {"price": cents / 100}, y=(cents % 10 < 5).astype(int))
    assert made.gain("lightgbm", digits=True) > 0.9 > 0.1 > made.gain("lightgbm")


@both_models
@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel", "regression"])
def test_shuffled_labels_score_chance(problem, columns, random, name, task):
    assert -0.1 < problem(task, columns, random.normal(size=1200)).gain(name, **OPTIONAL) < 0.02


def test_no_training_row_sees_its_own_label(columns, random):
    rows, y = pl.DataFrame(columns), random.normal(size=1200)
    before = SubsetEncoder().fit_transform(rows, y)
    after = SubsetEncoder().fit_transform(rows, np.append(100, y[1:]))
    assert (before[0] == after[0]).all() and (before != after).any()


@both_models
def test_under_the_time_split_no_later_row_changes_a_prediction(problem, columns, name):
    columns["when"] = [datetime(2020, 1, 1) + timedelta(hours=7 * at) for at in range(1200)]
    options = {"roles": {"time": "when"}, "splitter": Forward(times=np.arange(1200.0))}
    score = columns["a"].astype(int) * columns["price"]
    whole, fewer = (problem("binary", columns, score, **options) for _ in range(2))
    model, context = whole.fit(name, **OPTIONAL), replace(fewer.context, unlabelled=fewer.rows[800])
    alone = model.with_params({}).fit(fewer.rows[:800], fewer.y[:800], context)
    np.testing.assert_allclose(
        alone.predict(fewer.rows[800]).values, model.predict(whole.rows[800:]).values[:1], 1e-4
    )


@both_models
@pytest.mark.parametrize("rows", [3, 150])
def test_awkward_numbers_do_no_harm(problem, random, name, rows):
    extremes = [1.7e308, -1.7e308, 1e-310, np.inf, np.nan, *range(15)]
    columns = {
        "extreme": random.choice(extremes, rows),
        "tiny": random.integers(20, size=rows) * 1e-300,
        "empty": pl.Series([None] * rows, dtype=pl.Float64),
    }
    made = problem("regression", columns, random.normal(size=rows))
    assert np.isfinite(made.predict(name, **OPTIONAL)).all()


def test_subsets_are_distinct_and_change_with_the_seed(columns):
    rows = pl.DataFrame(columns).with_columns(twin=pl.col("a") + "!")
    assert (
        SubsetCodes().fit_transform(rows.drop("price", "age")).shape[1] == 4
    )  # ab, ac, bc and abc
    first, second = (SubsetCodes(3, seed).fit_transform(rows) for seed in (0, 1))
    assert not np.array_equal(first, second)


def test_a_large_table_gets_fewer_columns(columns, monkeypatch):
    for module in (digits, subsets):
        monkeypatch.setattr(module, "MAX_ADDED_CELLS", 2400)
    rows = pl.DataFrame(columns)
    assert SubsetEncoder().fit_transform(rows, rows["price"]).size == 2400
    assert Digits().fit_transform(rows).size == 2400

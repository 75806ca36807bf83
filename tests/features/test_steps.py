"""Sharing the results of feature steps, and trying steps and models alone. Data is generated."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from competition import cv, from_frames
from features.cache import StepCache
from features.context import Context, as_rows
from features.roles import Roles
from features.splitters import Splitter
from features.steps import FoldStep
from features.tabular import arithmetic, target_encoding
from features.tabular.basis import BasisExpansion
from features.tabular.plain import PlainEncoder
from features.tabular.shares import Shares
from features.tabular.subsets import SubsetCodes
from features.tabular.table import TableEncoder
from models.registry import create

ROWS = as_rows(pl.DataFrame({"x": [1.0, 2, 3, 4]}))
Y = np.array([1.0, 2, 3, 6])


@dataclass
class Mean(FoldStep):
    times: int = 1

    def _fit_transform(self, rows, y, strata):
        self.value = np.full(1000, self.times * y.mean() + rows["x"].sum())
        return self.value

    def _transform(self, rows):
        return self.value


class Edited(Mean):
    pass


def test_a_result_is_shared_only_under_the_same_code_parameters_and_inputs():
    context = Context.of(ROWS)
    first = Mean().fit_transform(ROWS, Y, context)
    again = Mean().fit(ROWS.clone(), Y.copy(), replace(context, seed=3))
    assert again.transform(ROWS) is first
    others = [
        Mean(2).fit_transform(ROWS, Y, context),
        Edited().fit_transform(ROWS, Y, context),
        Mean().fit_transform(ROWS, Y[::-1], context),
        Mean().fit_transform(ROWS.with_columns(x=pl.col("x") + 1), Y, context),
        Mean().fit_transform(ROWS, Y, replace(context, unlabelled=ROWS)),
        Mean().fit_transform(ROWS, Y, replace(context, loss="absolute")),
    ]
    assert not any(other is first for other in others)


def test_the_cache_keeps_within_its_bound_and_drops_the_oldest():
    context = replace(Context.of(ROWS), cache=StepCache(max_bytes=20_000))
    made = [Mean(times).fit_transform(ROWS, Y, context) for times in range(5)]
    assert 16_000 <= context.cache.bytes <= 20_000
    assert Mean(4).fit_transform(ROWS, Y, context) is made[4]
    assert Mean(0).fit_transform(ROWS, Y, context) is not made[0]


def test_rows_with_known_numbers_and_other_values_get_their_own_encoding():
    context, doubled = Context.of(ROWS), ROWS.with_columns(x=2 * pl.col("x"))
    encoder = TableEncoder().fit(ROWS, context=context)
    assert encoder.transform(doubled).numbers.ravel().tolist() == [2, 4, 6, 8]
    assert TableEncoder().fit_transform(doubled, context=context).numbers.max() == 8


def table():
    random = np.random.default_rng(0)
    shop, x = random.integers(30, size=600), random.normal(size=600)
    rows = pd.DataFrame({"x": x, "shop": pd.Categorical([f"s{at}" for at in shop]), "new": x > 1})
    return rows, x + shop % 3


def test_models_and_trials_build_each_feature_once(monkeypatch):
    calls = []
    for owner, name in [
        (TableEncoder, "_fit_transform"),
        (arithmetic, "useful_formulas"),
        (target_encoding, "interacting_pairs"),
        (target_encoding, "out_of_fold"),
    ]:
        counted = counting(getattr(owner, name), name, calls)
        monkeypatch.setattr(owner, name, counted)
    rows, y = table()
    data = from_frames(rows.drop(columns="new").assign(y=y), target="y")
    cv(data, "lightgbm", {"n_estimators": 5}, folds=2, runs=None)
    cv(data, "lightgbm", {"n_estimators": 5, "pairs": 3, "formulas": 2}, folds=2, runs=None)
    cv(data, "extra-trees", {"n_estimators": 5}, folds=2, runs=None)
    assert sorted(map(calls.count, set(calls))) == [1, 2, 2, 2]


@pytest.mark.parametrize("has_fold_steps", [False, True])
def test_each_seed_has_its_own_inner_folds_unless_a_users_step_fixed_them(has_fold_steps):
    rows = as_rows(pl.DataFrame({"shop": [f"s{at % 20}" for at in range(200)]}))
    y, encoded = np.random.default_rng(0).normal(size=200), []
    shared = replace(Context.of(rows), has_fold_steps=has_fold_steps)
    for context in (shared, replace(shared, seed=1)):
        encoded.append(target_encoding.TargetEncoder().fit_transform(rows, y, context))
        stopping = context.tuning_folds(np.arange(200), y[:, None], None)
        held_out = [{tuple(v) for _, v in s} for s in (stopping, context.partition(rows, None))]
        assert held_out[0] == held_out[1]
    assert np.array_equal(*encoded) == has_fold_steps


def counting(function, name, calls):
    def counted(*arguments, **keywords):
        calls.append(name)
        return function(*arguments, **keywords)

    return counted


@pytest.mark.parametrize("name", ["linear", "lightgbm", "extra-trees", "mlp", "gaussian-process"])
@pytest.mark.parametrize("classes", [0, 3])
def test_a_model_can_be_tried_alone_on_a_pandas_frame(name, classes):
    rows, y = table()
    labels = pd.Series(np.array(["a", "b", "c"])[np.digitize(y, [0.4, 1.6])] if classes else y)
    with threadpool_limits(1):  # more only slow down tests that run side by side
        predicted = create("regression", name).fit(rows[:400], labels[:400]).predict(rows[400:])
    frame = predicted.to_pandas().set_axis(rows.index[400:])
    if classes:
        assert (frame.idxmax(axis=1) == labels[400:]).mean() > 0.8
    else:
        assert np.abs(frame["y"] - labels[400:]).mean() < 0.3


def test_a_step_serves_in_a_scikit_learn_pipeline():
    rows = pd.DataFrame({"shop": [f"s{at % 20}" for at in range(200)]})
    y = np.arange(200) % 20
    for step in (PlainEncoder(), target_encoding.TargetEncoder(pairs=2)):
        assert cross_val_score(make_pipeline(step, Ridge()), rows, y).min() > 0.9


@pytest.mark.parametrize("step", [BasisExpansion, PlainEncoder, Shares, SubsetCodes])
def test_a_step_under_one_split_does_not_change_its_result_under_another(step):
    columns = np.random.default_rng(0).integers(30, size=(300, 3))
    rows = as_rows(pl.DataFrame(columns, ["tube", "a", "b"]))
    random = Context(Roles("y", group="tube", numbers=("a", "b")), rows.clear())
    grouped = replace(random, splitter=Splitter("group"))
    fresh = step().fit_transform(rows, None, replace(grouped, cache=StepCache()))
    first, second = (step().fit_transform(rows, None, context) for context in (random, grouped))
    assert first.shape != second.shape == fresh.shape

from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl
import pytest

from competition import InputError, cv, load
from competition.runs.folds import make_folds


@pytest.fixture(scope="module")
def data(small_log):
    return load("xbox", small_log)


def test_random_folds_score_every_row_once_and_follow_the_seed(data):
    folds = make_folds(data, 5)
    assert np.ptp(np.bincount(folds.of_row)) <= 1
    assert all((folds.training(n) != folds.held_out(n)).all() for n in range(5))
    assert (
        folds.fingerprint == make_folds(data, 5).fingerprint != make_folds(data, seed=1).fingerprint
    )


def test_group_folds_keep_a_user_together(data):
    rows = data.train.with_columns(fold=make_folds(data, 5, "group").of_row)
    assert rows.group_by("user").agg(pl.col("fold").n_unique())["fold"].max() == 1


@pytest.mark.parametrize("rounding", ["1ms", "2w"])
def test_time_folds_train_on_the_past_only(data, rounding):
    data = replace(data, train=data.train.with_columns(pl.col("click_time").dt.truncate(rounding)))
    folds, times = make_folds(data, 5, "time"), data.train["click_time"]
    for fold in range(5):
        assert times.filter(folds.training(fold)).max() < times.filter(folds.held_out(fold)).min()


def test_binary_folds_go_forward_or_else_are_stratified():
    ads = load("bikes")
    assert make_folds(ads).split == "time"
    undated = replace(ads.contest, roles=replace(ads.contest.roles, time=None))
    folds = make_folds(replace(ads, contest=undated))
    assert folds.split == "random"
    assert np.ptp(np.bincount(folds.of_row, ads.labels)) <= 1


@pytest.mark.parametrize(
    ("change", "split", "count", "message"),
    [
        ({}, "random", 10_000, "fewer rows"),
        ({"user": pl.lit("one")}, "group", 2, r"fewer groups \(1\)"),
        ({"click_time": pl.lit(datetime(2011, 1, 1))}, "time", 2, "1 different times"),
        ({}, "tme", 2, "Did you mean 'time'"),
    ],
)
def test_impossible_folds_are_explained(data, change, split, count, message):
    with pytest.raises(InputError, match=message):
        make_folds(replace(data, train=data.train.with_columns(**change)), count, split)


def test_rows_whose_item_was_never_seen_count_as_misses(data):
    unique = replace(data, labels=pl.Series(range(len(data.train))).cast(pl.String))
    scores = cv(unique, "popular", runs=None).info.scores
    assert (scores["score"], scores["rows"]) == (0, len(data.train))


def test_a_model_cannot_reach_the_held_out_labels(data):
    folds = make_folds(data)
    unlabelled = data.context(folds.training(0)).unlabelled
    assert "sku" not in unlabelled.columns + data.train.columns
    assert len(unlabelled) == folds.held_out(0).sum() + len(data.test)


def test_one_user_for_all_rows_still_has_an_error(data):
    alone = replace(data, train=data.train.with_columns(user=pl.lit("guest")))
    assert 0.005 < cv(alone, "popular", runs=None).info.scores["se"] < 0.02

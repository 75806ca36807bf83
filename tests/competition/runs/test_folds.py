import pickle
from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl
import pytest

from competition import InputError, cv, from_frames, load
from competition.data.config import contest_from_keys
from competition.runs.fits import Fit, fit_and_predict
from competition.runs.folds import make_folds
from models.search.base import Popular


@pytest.fixture(scope="module")
def data(small_log):
    return load("xbox", small_log)


def test_random_folds_score_every_row_once_and_follow_the_seed(data):
    folds = make_folds(data, 5)
    assert np.ptp(np.bincount(folds.test_fold)) <= 1
    assert all((folds.train_mask(n) != folds.valid_mask(n)).all() for n in range(5))
    assert (
        folds.fingerprint == make_folds(data, 5).fingerprint != make_folds(data, seed=1).fingerprint
    )


def test_group_folds_keep_a_user_together(data):
    rows = data.train.with_columns(fold=make_folds(data, 5, "group").test_fold)
    assert rows.group_by("user").agg(pl.col("fold").n_unique())["fold"].max() == 1


@pytest.mark.parametrize("rounding", ["1ms", "2w"])
def test_time_folds_train_on_the_past_only(data, rounding):
    data = replace(data, train=data.train.with_columns(pl.col("click_time").dt.truncate(rounding)))
    folds, times = make_folds(data, 5, "time"), data.train["click_time"]
    for fold in range(5):
        assert (
            times.filter(folds.train_mask(fold)).max() < times.filter(folds.valid_mask(fold)).min()
        )


def test_binary_folds_go_forward_or_else_are_stratified():
    ads = load("bikes")
    assert make_folds(ads).split == "time"
    undated = replace(ads.contest, roles=replace(ads.contest.roles, time=None))
    folds = make_folds(replace(ads, contest=undated))
    assert folds.split == "random"
    assert np.ptp(np.bincount(folds.test_fold, ads.labels)) <= 1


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
    """All that a fit is handed is the same, to the byte, whatever those labels are."""
    folds, handed = make_folds(data), []

    class Spy(Popular):
        def fit(self, rows, y, context):
            handed.append(pickle.dumps((rows.rows(), y.to_list(), context.unlabelled.rows())))
            handed.append(pickle.dumps(replace(context, unlabelled=None, catalog=None)))
            return super().fit(rows, y, context)

    secret = pl.select(pl.when(pl.Series(folds.valid_mask(0))).then(pl.lit("secret")))
    for labels in (data.labels, secret.to_series().fill_null(data.labels)):
        fit = Fit(Spy(), folds.train_mask(0), folds.valid_mask(0))
        fit_and_predict(replace(data, labels=labels), fit, 1)
    assert handed[:2] == handed[2:] and b"secret" not in b"".join(handed)
    fit_and_predict(
        replace(data, labels=labels), Fit(Spy(), folds.train_mask(1), folds.valid_mask(1)), 1
    )
    assert b"secret" in handed[4]  # so the spy does see the labels that it may


def table(copies, test_repeats=False, columns=4, rows=300):
    random = np.random.default_rng(0)
    values = random.integers(0, 2 if columns == 1 else 10**6, (rows + 100, columns))
    frame = pl.DataFrame(values, [f"x{at}" for at in range(columns)], orient="row")
    frame = frame.with_columns(y=random.integers(0, 2, rows + 100))
    train = pl.concat([frame[:rows], frame[:copies]]).with_row_index("id")
    test = (frame[:100] if test_repeats else frame[rows:]).drop("y").with_row_index("id", 1000)
    keys = {"task": "binary", "id": "id", "target": "y", "numbers": frame.columns[:-1]}
    return from_frames(contest_from_keys(keys), train, test)


@pytest.mark.parametrize("with_test", [True, False])
def test_copies_share_a_fold_and_an_inner_fold(caplog, with_test):
    data = table(150) if with_test else replace(table(150), test=None)
    with caplog.at_level("INFO", "podium"):
        fold = make_folds(data).test_fold
    assert (fold[:150] == fold[300:]).all() and "Copies share a fold" in caplog.text
    for train, valid in data.context().inner_folds(data.train, None, 4):
        assert not set(data.train["x0"][train]) & set(data.train["x0"][valid])
    assert cv(data, "extra-trees", runs=None).score < 0.58  # the labels are coin flips


@pytest.mark.parametrize("changes", [{"test_repeats": True}, {"columns": 1}])
def test_rows_that_the_test_file_repeats_too_keep_ordinary_folds(changes):
    data = table(150, **changes)
    fold = make_folds(data).test_fold
    assert data.splitting.duplicates is None and (fold[:150] != fold[300:]).mean() > 0.6


@pytest.mark.parametrize("split", ["random", "time"])
def test_copies_may_have_a_time_and_a_reference_of_their_own(split):
    data, random = table(150), np.random.default_rng(0)

    def stamped(rows, start):
        at = start + random.permutation(len(rows))
        return rows.with_columns(ref=at * 1.0, at=pl.Series(at).cast(pl.Datetime("us")))

    roles = replace(data.contest.roles, time="at", numbers=(*data.contest.roles.numbers, "ref"))
    contest = replace(data.contest, roles=roles)
    data = replace(
        data, contest=contest, train=stamped(data.train, 0), test=stamped(data.test, 999)
    )
    fold = make_folds(data, split=split).test_fold
    assert (fold[:150] == fold[300:]).all()


@pytest.mark.parametrize("whole_days", [True, False])
def test_folds_hold_out_whole_days_if_the_host_did(whole_days):
    hours = np.arange(24 * 60)
    rows = pl.DataFrame({"at": pl.Series(hours * 3600 * 10**6).cast(pl.Datetime("us")), "y": hours})
    tested = (hours // 24 if whole_days else hours) % 5 == 0
    contest = contest_from_keys({"task": "regression", "target": "y", "dates": "at"})
    data = from_frames(contest, rows.filter(~tested), rows.filter(tested).drop("y"))
    folds = data.train.with_columns(fold=make_folds(data).test_fold)
    by_day = folds.group_by(pl.col("at").dt.date()).agg(pl.col("fold").n_unique())
    assert (by_day["fold"].max() == 1) == whole_days


def test_group_folds_are_stratified_and_inner_folds_follow_them():
    group = np.repeat(np.arange(50), 4)
    train = pl.DataFrame({"who": group, "x": np.arange(200), "y": 1 * (group < 5)})
    keys = {"task": "binary", "target": "y", "numbers": "x", "group": "who", "split": "group"}
    data = from_frames(contest_from_keys(keys), train)
    for seed in range(5):
        assert np.bincount(make_folds(data, seed=seed).test_fold, data.labels).tolist() == [4] * 5
    for learn, valid in data.context().inner_folds(data.train, None, 3):
        assert not set(group[learn]) & set(group[valid])


def test_a_class_with_fewer_rows_than_folds_is_pointed_out(caplog):
    make_folds(replace(table(0), labels=pl.Series([1, 1] + [0] * 298, dtype=pl.Int8)))
    assert "fewer rows than folds (5) of the class '1' (2)" in caplog.text


def test_one_user_for_all_rows_still_has_an_error(data):
    alone = replace(data, train=data.train.with_columns(user=pl.lit("guest")))
    assert 0.005 < cv(alone, "popular", runs=None).info.scores["se"] < 0.02

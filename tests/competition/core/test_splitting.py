"""Folds mirror the way in which the test rows differ from the training rows. Data is generated."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from competition import cv, from_frames, predict
from competition.data.config import contest_from_keys
from competition.hosts.practice.split import choose_rows
from competition.runs.folds import make_folds
from features.splitters import stratified_group_folds

week = pl.col("week")
monday = pl.lit(date(2020, 1, 6)) + pl.duration(weeks=week)


def series(weeks=120, per_week=10):
    random = np.random.default_rng(0)
    at = np.repeat(np.arange(weeks), per_week)
    level = np.cumsum(random.normal(0, 2, weeks))[at]
    x = random.normal(size=len(at))
    return pl.DataFrame({"week": at, "x": x, "y": level + x}).sample(
        fraction=1, shuffle=True, seed=0
    )


def contest(table, tested, **columns):
    """The data, and the training rows as they were before `columns` replaced the week."""
    train, test = table.filter(~tested), table.filter(tested)
    frames = [t.with_columns(**columns).drop("week") if columns else t for t in (train, test)]
    return from_frames(frames[0], frames[1].drop("y"), target="y", metric="rmse"), train


def windows(folds, values):
    return [sorted(set(values.filter(folds.valid_mask(at)))) for at in range(folds.count)]


SPELLINGS = {
    "week number": {"t": week},
    "date": {"t": monday},
    "unix seconds": {"t": 1_600_000_000 + week * 604_800},
    "year and month": {"yr": 2010 + (week + 3) // 12, "m": (week + 3) % 12 + 1},
    "year and month's name": {
        "yr": 2010 + (week + 3) // 12,
        "m": pl.date(2001, (week + 3) % 12 + 1, 1).dt.strftime("%B"),
    },
    "three parts": {"a": (week + 3) // 40, "b": (week + 3) // 10 % 4, "c": (week + 3) % 10},
    "word and number": {"d": pl.format("d_{}", week)},
    "yyyymm": {"t": 201_001 + (week + 3) // 12 * 100 + (week + 3) % 12},
    "first of month": {"t": pl.date(2010 + week // 12, week % 12 + 1, 1)},
    "with gaps": {"t": pl.when(pl.int_range(pl.len()) % 50 > 0).then(monday)},
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_windows_are_as_long_as_the_test_period_and_end_the_history(spelling):
    data, train = contest(series(), week >= 114, **SPELLINGS[spelling])
    folds = make_folds(data)
    assert windows(folds, train["week"]) == [list(range(at, at + 6)) for at in range(84, 114, 6)]
    for at in range(5):
        assert train["week"].filter(folds.train_mask(at)).max() == 83 + 6 * at


@pytest.mark.parametrize(
    ("first", "count", "expected"), [(100, None, 4), (80, None, 2), (100, 5, 5)]
)
def test_a_short_history_has_fewer_windows_unless_their_number_is_given(first, count, expected):
    assert make_folds(contest(series(), week >= first)[0], count).count == expected


def test_folds_leave_the_gap_that_the_test_rows_have():
    data, train = contest(series().filter(~week.is_between(100, 109)), week >= 110)
    folds = make_folds(data)
    assert windows(folds, train["week"])[-1] == list(range(90, 100))
    assert train["week"].filter(folds.train_mask(folds.count - 1)).max() == 79


def test_a_placeholder_date_does_not_stretch_the_windows():
    stray = pl.when((week == 119) & (pl.col("x") > 1)).then(date(2099, 1, 1)).otherwise(monday)
    data, train = contest(series(per_week=20), week >= 114, t=stray)
    assert windows(make_folds(data), train["week"])[-1] == list(range(108, 114))


def test_inner_folds_keep_an_instant_whole_and_go_forward():
    data, train = contest(series(14, 50), week >= 12)
    splits = data.context().inner_folds(data.train, None, 5)
    assert len(splits) == 3
    assert all(train["week"][past].max() < train["week"][valid].min() for past, valid in splits)


def test_columns_that_merely_have_a_ceiling_or_a_floor_are_no_time():
    rare = (pl.col("x") * 10).clip(15).round()
    data, _ = contest(series(), pl.int_range(pl.len()) < 300, low=rare, high=-rare)
    assert make_folds(data).split == "random"


@pytest.mark.parametrize(("drift", "split"), [(True, "time"), (False, "group")])
def test_a_rising_id_is_a_time_only_if_the_target_drifts_by_it(drift, split):
    rows = series() if drift else series().with_columns(y=pl.col("x") ** 3)
    assert make_folds(contest(rows, week >= 110, batch_id=week)[0]).split == split


def test_a_serial_number_is_no_time_without_drift():
    rows = series().with_columns(ticket=3 * pl.int_range(pl.len())).drop("week")
    assert make_folds(contest(rows, pl.col("ticket") > 2700)[0]).split == "random"


@pytest.mark.parametrize("tested", [1, 3])
def test_a_few_test_rows_are_not_later_or_new_by_chance(tested):
    values = np.random.default_rng(0).integers(100, size=(300, 40))
    values[:tested, :2] = 99, 500
    rows = pl.DataFrame(values).with_columns(y=np.random.default_rng(1).normal(size=300))
    assert make_folds(contest(rows, pl.int_range(pl.len()) < tested)[0]).split == "random"


def test_series_with_their_own_cut_offs_are_validated_at_their_own_ends():
    rows = series().with_columns(shop=pl.int_range(pl.len()).over("week"))
    left = 40 + 8 * pl.col("shop") - week
    rows = rows.with_columns(left=left, shop=pl.format("s{}", "shop")).filter(pl.col("left") > -5)
    train, test = rows.filter(pl.col("left") > 0), rows.filter(pl.col("left") <= 0)
    data = from_frames(train.drop("left"), test.drop("left", "y"), target="y", metric="rmse")
    folds = make_folds(data)
    assert windows(folds, train["left"])[-2:] == [[6, 7, 8, 9, 10], [1, 2, 3, 4, 5]]
    assert train["left"].filter(folds.train_mask(4)).min() == 6


@pytest.mark.parametrize(("first", "last", "tested"), [(70, 120, 100), (0, 100, 118)])
def test_forward_folds_learn_and_score_a_class_that_is_rare_at_one_end(first, last, tested):
    rows = series().with_columns(y=((pl.col("x") > 1.6) & week.is_between(first, last)).cast(int))
    train, test = rows.filter(week < tested), rows.filter(week >= tested).drop("y")
    splits = make_folds(from_frames(train, test, target="y", metric="auc")).splits()
    assert all(train["y"][past].max() for past, _ in splits)
    assert sum(train["y"][valid].max() for _, valid in splits) >= 2


@pytest.mark.parametrize("model", ["lightgbm", "linear", "mlp"])
def test_models_reach_the_latest_level_though_the_last_windows_mislead(model):
    level = np.interp(np.arange(120), [0, 40, 70, 85, 100, 119], [0, 5, 20, -20, 30, 30])
    rows = series(per_week=20).with_columns(y=pl.lit(pl.Series(level)).gather(week) + pl.col("x"))
    data, _ = contest(rows, week >= 105)
    assert np.mean(predict(data, model)["y"].to_numpy()) > 24


def test_of_nested_new_groups_the_largest_stay_whole():
    table, tested = patients(1, "text")
    table = table.rename({"who": "user"}).with_columns(
        school=pl.format("s{}", pl.int_range(pl.len()) // 40)
    )
    data, train = contest(table, tested)
    for past, valid in make_folds(data).splits():
        assert not set(train["school"][past]) & set(train["school"][valid])


def test_a_search_log_with_later_test_rows_goes_forward():
    rows = series().select(
        "week", query=pl.format("game {}", week % 7), at=monday, sku=pl.format("A10{}", week % 7)
    )
    train, test = (rows.filter(part).drop("week") for part in (week < 110, week >= 110))
    data = from_frames(train, test.drop("sku"), target="sku")
    assert (data.contest.task, make_folds(data).split) == ("ranking", "time")


def patients(new, name):
    random = np.random.default_rng(0)
    who = np.repeat(np.arange(300), 8)
    code = random.permutation(300)[who]
    table = pl.DataFrame({"who": code * 0.37, "x": random.normal(size=2400)})
    table = table.with_columns(y=random.normal(size=300)[who])
    if name != "copies":
        table = table.with_columns(y=pl.col("y") + random.normal(0, 0.1, 2400))
    if name == "text":
        table = table.with_columns(who=pl.format("p{}", pl.Series(code)))
    return table, pl.Series((who < 75 * new) | (random.random(2400) < 0.25 * (1 - new)))


@pytest.mark.parametrize("kind", ["text", "number", "copies"])
@pytest.mark.parametrize("new", [0, 0.3, 0.7, 1])
def test_validation_rows_are_of_new_groups_as_often_as_test_rows(kind, new):
    table, tested = patients(new, kind)
    data, train = contest(table, tested)
    folds, who = make_folds(data), train["who"]

    def unseen(rows, known):
        return 1 - rows.is_in(known.implode()).mean()

    shares = [
        unseen(who.filter(folds.valid_mask(n)), who.filter(folds.train_mask(n))) for n in range(5)
    ]
    expected = unseen(table.filter(tested)["who"], who)
    assert np.mean(shares) == pytest.approx(expected, abs=0.05)
    inner = data.context().inner_folds(data.train, None, 5)
    assert np.mean([unseen(who[b], who[a]) for a, b in inner]) == pytest.approx(expected, abs=0.05)
    held_out = np.isin(np.arange(len(who)), choose_rows(data, None, 0.25, 0.5, 0)[1])
    assert unseen(who.filter(held_out), who.filter(~held_out)) == pytest.approx(expected, abs=0.12)


def test_a_named_split_is_taken_at_its_word():
    data, train = contest(*patients(0.5, "text"))
    by_patient = train.with_columns(fold=make_folds(data, split="random").test_fold).group_by("who")
    assert by_patient.agg(pl.col("fold").n_unique())["fold"].mean() > 3


def test_later_test_rows_of_new_groups_give_forward_folds_of_new_groups():
    rows = series(per_week=30).with_columns(
        shop=pl.int_range(pl.len()).over("week") + 30 * (week >= 110)
    )
    rows = rows.with_columns(shop=pl.format("s{}", "shop"))
    data, train = contest(rows, week >= 110)
    folds = make_folds(data)
    assert folds.split == "time"
    for past, valid in folds.splits():
        assert not set(train["shop"][past]) & set(train["shop"][valid])


def test_group_folds_spread_a_rare_class_and_follow_the_seed():
    groups = np.repeat(np.arange(40), np.arange(5, 45))
    y = np.isin(np.arange(len(groups)), np.searchsorted(groups, [3, 9, 17, 25, 38])) * 1
    dealt = [stratified_group_folds(y, groups, 5, seed) for seed in range(20)]
    assert all(np.bincount(fold, y).tolist() == [1] * 5 for fold in dealt)
    assert max(np.ptp(np.bincount(fold)) for fold in dealt) < 25
    assert len({fold.tobytes() for fold in dealt}) == 20


def test_the_interval_of_a_series_allows_for_its_correlated_errors():
    data, _ = contest(series(per_week=50), week >= 110)
    run = cv(data, "baseline", runs=None)
    assert run.rows["group"].n_unique() == 25
    errors = (run.rows["label"].to_numpy() - run.oof.values[:, 0]) ** 2
    by_row = errors.std() / np.sqrt(len(errors)) / (2 * run.score)
    assert run.info.scores["se"] > 4 * by_row


def test_users_who_span_days_do_not_leave_a_handful_of_bootstrap_units():
    random = np.random.default_rng(0)
    day, user = random.integers(0, 100, 3000), random.integers(0, 200, 3000)
    day[:2], user[:2] = (101, 102), (777, 888)
    dates = [date(2020, 1, 1) + timedelta(days=int(at)) for at in day]
    rows = pl.DataFrame({"at": dates, "user": user, "y": random.normal(size=3000)})
    keys = {"task": "regression", "target": "y", "dates": "at", "group": "user"}
    data = from_frames(contest_from_keys(keys), rows.filter(day % 5 > 0), rows.filter(day % 5 == 0))
    assert cv(data, "baseline", runs=None).rows["group"].n_unique() >= 80

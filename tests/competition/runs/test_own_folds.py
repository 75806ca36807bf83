from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit

from competition import InputError, add, blend, cv, example, folds, from_frames, load, submission
from competition.runs.folds import make_folds
from features.roles import ROW


@pytest.fixture
def data(podium):
    folder = example("parcels", "regression", rows=120)
    train = pd.read_csv(folder / "train.csv", dtype=str)
    train.assign(kfold=np.arange(120) // 40).to_csv(folder / "train.csv", index=False)
    return load(folder, metric="rmse")


def test_every_form_of_the_same_folds_is_comparable(data, podium):
    Path("mine.py").write_text("from sklearn.model_selection import KFold\nthree = KFold(3)")
    table = folds(data, split="kfold")
    assert table["fold"].tolist() == [1] * 40 + [2] * 40 + [3] * 40 and "kfold" not in data.train
    table[["id", "fold"]][::-1].to_csv("team.csv", index=False)
    forms = ["kfold", "team.csv", "mine.py:three", KFold(3), table, np.repeat([*"abc"], 40)]
    [fingerprint] = {make_folds(data, split=form).fingerprint for form in forms}
    run = cv(data, "linear", split=KFold(3))
    assert run.info.folds == fingerprint
    assert podium("cv", "parcels", "--model", "baseline", "--split", "kfold").code == 0
    assert blend(data).score < run.score * 1.1
    assert submission(data, "baseline", split="kfold", out="s.csv").rows == len(data.test)


def test_inner_folds_keep_the_given_ones_whole(data):
    given = make_folds(data, split=np.arange(120) % 4)
    rows = data.train.filter(given.train_mask(0))
    context, fold = data.context(given.train_mask(0), split=given.split), rows[ROW].to_numpy() % 4
    for splits in (context.inner_folds(rows, None, 5), context.partition(rows, None)):
        assert len(splits) == 3
        assert all(set(fold[train]).isdisjoint(fold[valid]) for train, valid in splits)


def test_forward_folds_stay_forward(data):
    given = make_folds(data, split=TimeSeriesSplit(2, gap=5))
    assert given.forward and given.train_mask(0).sum() == 35 and len(given.scored) == 80
    exported = folds(data, split=TimeSeriesSplit(2, gap=5))
    assert make_folds(data, split=exported).fingerprint == given.fingerprint
    assert data.context(split=given.split).splitter.forward
    assert cv(data, "linear", split=exported).validation.forward


def test_they_reach_other_processes_and_extra_rows(two_cores):
    rows = pd.DataFrame({"x": np.linspace(0, 1, 90), "y": np.linspace(0, 1, 90) ** 2})
    data = from_frames(
        rows[:60].assign(k=np.arange(60) % 3), rows[["x"]][60:70], target="y", extra=rows[70:]
    )
    run = cv(data, "linear", split="k", jobs=2, runs=None)
    assert run.rows["fold"].to_list() == [0, 1, 2] * 20


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"split": "tme"}, "Did you mean 'time'"),
        ({"split": "id"}, "2 to 100 folds"),
        ({"split": [0, 1]}, "120 training rows"),
        ({"split": ShuffleSplit(9, test_size=0.5)}, "rows of their own"),
        ({"split": GroupKFold()}, "needs group"),
        ({"split": "kfold", "folds": 2}, "has 3 folds"),
    ],
)
def test_wrong_folds_are_refused(data, given, message):
    with pytest.raises(InputError, match=message):
        cv(data, "baseline", **given)


@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel", "regression"])
def test_add_takes_arrays(podium, task):
    data = load(example("c", task, rows=150))
    run = cv(data, "linear", split=KFold(2))
    added = add(data, run.oof.values, run.test.values.tolist(), "mine", split=KFold(2))
    assert added.score == pytest.approx(run.score)
    assert added.test.values == pytest.approx(run.test.values)
    with pytest.raises(InputError, match="149 predictions"):
        add(data, run.oof.values[1:], split=KFold(2))


def test_add_takes_the_users_own_fold_numbers(data):
    oof = pd.read_csv("parcels/train.csv", dtype=str)[["id", "kfold"]].assign(prediction=30.0)
    assert add(data, oof.rename(columns={"kfold": "fold"}), split="kfold").score > 0

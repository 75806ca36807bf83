from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from competition import auto, blend, compare, cv, leaderboard, load, submission


@pytest.fixture(autouse=True)
def files(podium):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"code": random.integers(9, size=200), "size": random.normal(size=200)})
    rows["other"] = random.normal(size=200)
    rows["y"] = rows["code"] % 2 + rows["size"] / 5
    Path("c").mkdir()
    rows[:160].to_csv("c/train.csv", index=False)
    rows[160:].drop(columns="y").to_csv("c/test.csv", index=False)


def with_roles(numbers, categories=()):
    keys = f"numbers = {list(numbers)}\ncategories = {list(categories)}\nsplit = 'random'"
    Path("c/contest.toml").write_text(f"task = 'regression'\ntarget = 'y'\n{keys}")
    return load("c")


def test_runs_stay_comparable_and_are_not_reused():
    first = cv(with_roles(["code", "size"]), "linear", folds=2)
    data = with_roles(["size"], ["code"])
    second = cv(data, "linear", folds=2)
    assert second.info.id != first.info.id and second.score != first.score
    assert compare(first, second).difference != 0
    assert leaderboard(data)["name"].nunique() == 2
    assert len(blend(data, method="mean").info.parameters["members"]) == 2
    assert submission(data, "linear", out="s.csv").run.info.id == second.info.id
    assert submission("c", run=first.info.id, out="t.csv").rows == 40
    assert cv(with_roles(["code", "size"]), "linear", folds=2).info.id == first.info.id


def test_auto_leaves_out_runs_with_a_column_that_was_removed():
    leaky = cv(with_roles(["size", "other"], ["code"]), "baseline", folds=2)
    best = auto(with_roles(["size", "other"]), 30, ["baseline"], folds=2, jobs=1)
    assert best.info.kind == "model" and "code" not in best.info.columns
    assert best.info.data == leaky.info.data


@pytest.mark.parametrize("file", ["c/train.csv", "c/test.csv"])
def test_other_rows_are_other_data(file):
    first = cv(with_roles(["code", "size"]), "baseline", folds=2)
    pd.read_csv(file)[::-1].to_csv(file, index=False)
    assert with_roles(["size"], ["code"]).fingerprint != first.info.data

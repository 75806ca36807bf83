from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from competition import auto, blend, compare, cv, get_run, leaderboard, load, report, submission

pytestmark = pytest.mark.usefixtures("one_penalty", "few_resamples")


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


def test_best_is_no_run_or_blend_with_a_column_that_was_removed():
    leaky = with_roles(["size", "other"], ["code"])
    blend(leaky, [cv(leaky, model, folds=2) for model in ("linear", "baseline")], method="mean")
    data = with_roles(["size", "other"])
    clean = cv(data, "baseline", folds=2)
    assert get_run(data).info.id == get_run("c").info.id == clean.info.id


def test_runs_with_a_removed_column_are_ranked_last(podium):
    leaky = cv(with_roles(["size", "other"], ["code"]), "linear", folds=2)
    data = with_roles(["size", "other"])
    page = report("c").file.read_text()
    assert "Removed column." in page and f"--run {leaky.info.id}" not in page
    clean = cv(data, "linear", folds=2)
    first, last = podium("leaderboard", "c", "--json").json
    assert (first["run"], first["worth_of_top"]) == (clean.info.id, clean.score)
    assert (last["removed_column"], last["beyond_noise"]) == ("code", True) and last["gap"] < 0
    assert "has been removed" in podium("leaderboard", "c").out
    page = report("c").file.read_text()
    assert "Removed column." not in page and f"--run {clean.info.id}" in page


def test_a_run_without_a_column_does_not_link_two_versions_of_it():
    first = cv(with_roles(["code", "size", "other"]), "baseline", folds=2)
    cv(with_roles(["code", "size"]), "baseline", folds=2)
    pd.read_csv("c/train.csv").eval("other = other + 1").to_csv("c/train.csv", index=False)
    mended = cv(with_roles(["code", "size", "other"]), "baseline", folds=2)
    assert mended.info.data != first.info.data
    assert cv(with_roles(["code", "size"]), "baseline", folds=2).info.data == first.info.data


def squared(rows):
    return rows.assign(square=rows["size"] ** 2)


def test_another_role_does_not_outdate_own_features():
    for roles in [(["code", "size"], []), (["size"], ["code"])]:
        with_roles(*roles)
        cv(data := load("c", features=squared), "linear", folds=2)
    assert "linear +squared (other column roles)" in set(leaderboard(data)["name"])
    assert len(blend(data, method="mean").info.members) == 2

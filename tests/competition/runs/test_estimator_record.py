"""What a run records of a user's estimator, what that is given, and how it is tuned."""

import json
import sys
from pathlib import Path

import pytest
from sklearn.linear_model import Ridge

from competition import InputError, auto, blend, cv, example, leaderboard, load
from competition.runs.model_spec import make_spec
from models.params import Range

ESTIMATOR = """
from sklearn.base import BaseEstimator

class Mean(BaseEstimator):
    def __init__(self, shift=0.0):
        self.shift = shift

    def fit(self, rows, y):
        type(self).given = type(rows).__name__
        self.mean_ = y.mean()

    def predict(self, rows):
        return [self.mean_ + self.shift] * len(rows)
"""


@pytest.fixture
def data(podium):
    return load(example("parcels", "regression", rows=120), metric="rmse")


def test_settings_in_an_edited_file_are_runs_of_their_own(data):
    runs = []
    for alpha in (1.0, 3.0, 10.0, 30.0):
        text = f"from sklearn.linear_model import Ridge\nmodel = Ridge(alpha={alpha})\n"
        Path("mine.py").write_text(text)
        runs.append(cv(data, "mine.py:model", folds=2))
    names = ["mine.py:model", *(f"mine.py:model alpha={alpha}" for alpha in (10.0, 3.0, 30.0))]
    assert sorted(run.info.label for run in runs) == names
    assert leaderboard(data)["name"].nunique() == 4
    assert not leaderboard(data)["name"].str.contains("older").any()
    stored = json.loads(Path("submissions/runs", runs[-1].info.id, "run.json").read_text())["run"]
    assert stored["code"] == {"mine.py": text}
    assert stored["parameters"].items() >= {"alpha": 30.0, "fit_intercept": True}.items()
    assert len(blend(data, method="mean").info.parameters["members"]) == 4


@pytest.mark.parametrize("is_library", [True, False])
def test_only_a_librarys_estimator_gets_an_encoded_table(data, monkeypatch, is_library):
    folder = Path("site-packages" if is_library else "project").absolute()
    folder.mkdir()
    (folder / "tablemodel.py").write_text(ESTIMATOR)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setitem(sys.modules, "tablemodel", None)  # so that it is forgotten afterwards
    del sys.modules["tablemodel"]
    from tablemodel import Mean

    info = cv(data, Mean(shift=2), folds=2, runs=None).info
    assert Mean.given == ("ndarray" if is_library else "DataFrame")
    assert (info.label, info.parameters) == ("Mean shift=2", {"shift": 2})
    assert ("tablemodel" in info.versions) == is_library
    assert ("self.mean_ = y.mean()" in info.code.get("Mean", "")) != is_library


def test_auto_tunes_what_is_declared(data, monkeypatch):
    monkeypatch.setattr("competition.ensemble.auto.search.MAX_TRIALS", 2)
    monkeypatch.setattr("competition.ensemble.auto.search.SPARE_STUDIES", 0)
    declared = "model = Mean(shift=500.0)\nmodel.search_space = {'shift': (-1.0, 1.0)}"
    Path("mine.py").write_text(ESTIMATOR + declared)
    best = auto(data, 60, ["mine.py:model"], folds=2, jobs=1)
    # The blend is scored on the tuning fold without the tuned run, so its test rows tell more.
    assert best.test.values.mean() == pytest.approx(data.labels.mean(), abs=5)
    assert leaderboard(data).query("model == 'mine.py:model'")["score"].min() < 100


def test_a_declared_space_is_checked(data):
    def space(**declared):
        model = Ridge()
        model.search_space = declared
        return make_spec(data.contest, model).model.search_space()

    assert space(alpha=(0.1, 10.0), solver=["svd", "lsqr"], max_iter=(50, 100)) == {
        "alpha": Range(0.1, 10.0, log=True),
        "solver": ["svd", "lsqr"],
        "max_iter": Range(50, 100),
    }
    with pytest.raises(InputError, match="Did you mean 'alpha'"):
        space(alfa=(0.1, 10.0))
    with pytest.raises(InputError, match=r"as \(low, high\)"):
        space(alpha=(10, 1))

"""Bare estimators, own features and own metrics."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn import metrics
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from competition import cv, from_frames, load
from competition.data.config import contest_from_keys
from competition.data.examples import example
from competition.runs import fits
from models.errors import InputError

pytestmark = pytest.mark.usefixtures("one_penalty", "few_resamples")

TARGETS = {"binary": "late", "multiclass": "speed", "regression": "hours"}
COLUMNS = (
    'id = "id"\nnumbers = ["from_x", "from_y", "to_x", "to_y", "weight"]\n'
    'categories = ["carrier"]\ntext = ["note"]\ndates = ["ordered"]\n'
)
DISTANCE = """
def add(rows):
    assert "late" not in rows
    rows["distance"] = ((rows.to_x - rows.from_x) ** 2 + (rows.to_y - rows.from_y) ** 2) ** 0.5
    rows["heavy"] = (rows.weight > 2).map({True: "yes", False: "no"})
    return rows.sort_values("distance").reset_index(drop=True)
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(task, keys=""):
    example("c", task, 400)
    Path("c/contest.toml").write_text(
        f'task = "{task}"\ntarget = "{TARGETS[task]}"\n{COLUMNS}{keys}'
    )
    return "c"


@pytest.mark.parametrize(
    ("task", "metric", "estimator"),
    [
        ("binary", "auc", RandomForestClassifier(30)),
        ("multiclass", "macro-f1", RandomForestClassifier(30)),
        ("regression", "rmsle", LGBMRegressor(n_estimators=30)),
    ],
)
def test_a_bare_estimator_gets_encoded_features(task, metric, estimator):
    data = load(make(task), metric=metric)
    found, baseline = (cv(data, model, folds=2).score for model in (estimator, "baseline"))
    assert data.contest.find_metric().sign * (found - baseline) > 0.03


def test_pipelines_and_own_classes_get_the_raw_frame():
    class Mine(BaseEstimator):
        def fit(self, rows, y):
            assert {"id", "note"} < set(rows) and set(y) == {"fast", "normal", "slow"}

        def predict(self, rows):
            return np.where(rows["note"].str.contains("urgent"), "fast", "normal")

    data = load(make("multiclass"), metric="accuracy")
    pipeline = make_pipeline(
        make_column_transformer(("passthrough", ["to_x"])), LogisticRegression()
    )
    assert cv(data, Mine(), folds=2).score > 0.4 < cv(data, pipeline, folds=2).score + 0.1


def test_runs_with_and_without_own_features_stand_on_one_leaderboard(podium):
    make("binary", 'features = "mine.py:add"')
    Path("c/mine.py").write_text(DISTANCE)
    data = load("c")
    assert "distance" in data.contest.roles.numbers and "heavy" in data.contest.roles.categories
    assert data.train["id"].equals(load("c", features="").train["id"])
    first, _ = cv(data, "linear", folds=2), cv(load("c", features=""), "linear", folds=2)
    assert podium("compare", "c", "linear +add", "linear", "--json").json["winner"] == "a"
    assert podium("blend", "c").code == 0
    Path("c/mine.py").write_text(DISTANCE.replace("** 0.5", "* 0"))
    assert cv(load("c"), "linear", folds=2).score < first.score - 0.03


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda rows: rows[1:], "Keep every row"),
        (lambda rows: None, "must return a data frame"),
        (lambda rows: rows.assign(late=1), "another name"),
        (lambda rows: rows["late"], "KeyError"),
    ],
)
def test_wrong_features_are_explained(function, cause):
    with pytest.raises(InputError, match=cause):
        load(make("binary"), features=function)


@pytest.mark.parametrize(
    ("task", "function", "needs", "higher"),
    [
        ("binary", metrics.average_precision_score, "probability", True),
        ("binary", metrics.matthews_corrcoef, "label", True),
        ("multiclass", lambda y, labels: np.mean(y != labels), "label", False),
        ("regression", metrics.median_absolute_error, "value", False),
    ],
)
def test_an_own_metric_shows_what_it_needs_and_its_direction(
    monkeypatch, task, function, needs, higher
):
    monkeypatch.setattr("competition.core.bootstrap.RESAMPLES", 10)
    data = load(make(task), metric=function)
    metric, run = data.contest.find_metric(), cv(data, "linear", folds=2)
    assert (metric.needs, metric.greater_is_better) == (needs, higher)
    oof = metric.decide_oof(run.validation, run.oof)
    predicted = oof.most_likely() if needs == "label" else oof.values.squeeze()
    y, fold = run.rows["label"].to_numpy(), run.rows["fold"].to_numpy()
    by_fold = [function(y[fold == at], predicted[fold == at]) for at in (0, 1)]
    assert run.score == pytest.approx(np.mean(by_fold))


def test_an_own_metric_in_the_contest_file_serves_the_commands(podium):
    make("regression", 'metric = "mine.py:worst"')
    Path("c/mine.py").write_text("def worst(y, y_pred):\n    return abs(y - y_pred).max()")
    podium("cv", "c", "--model", "linear", "--model", "baseline", "--folds", 2)
    best, other = podium("leaderboard", "c", "--json").json
    assert best["metric"] == "mine.py:worst" and best["score"] < other["score"]
    assert podium("blend", "c").code == 0


def test_another_metric_refits_only_a_model_that_depends_on_it(monkeypatch):
    auc = cv(load(make("binary")), "linear", folds=2)
    monkeypatch.setattr(fits.Fit, "__init__", None)
    accuracy = cv(load("c", metric="accuracy"), "linear", folds=2)
    assert accuracy.score == auc.info.scores["metrics"]["accuracy"]
    with pytest.raises(TypeError):
        cv(load("c", metric="kappa"), "linear", folds=2)


def test_sorted_or_merged_rows_are_put_back_without_an_id():
    train = pd.DataFrame({"c": list("abab") * 10, "x": np.arange(40.0)[::-1] % 7, "y": range(40)})
    contest = contest_from_keys(
        {"task": "regression", "target": "y", "numbers": "x", "categories": "c"}
    )

    def merged(rows):
        return pd.DataFrame({"c": ["b", "a"], "z": [2, 1]}).merge(rows).eval("w = x * z")

    made = from_frames(contest, train, features=merged).train
    assert made["w"].to_list() == (train.x * train.c.map({"a": 1, "b": 2})).tolist()
    with pytest.raises(InputError, match="cannot be put back"):
        from_frames(contest, train, features=lambda rows: merged(rows)[["c", "w"]])


def test_an_own_metric_serves_a_folder_whose_sample_is_all_zeros(podium):
    sample = example("c", rows=200) / "sample_submission.csv"
    sample.write_text(sample.read_text().replace(",0.5", ",0"))
    Path("mine.py").write_text("def right(y, labels):\n    return (y == labels).mean()")
    made = podium("submission", "c", "--metric", "mine.py:right", "--model", "baseline", "--json")
    assert "Metric: mine.py:right." in made.err and set(pd.read_csv(made.json["file"]).late) == {0}

"""Row weights, from the files to the scores. All the data here is generated."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from competition import add, blend, cv, folds, from_frames, load, predict, score
from competition.core.metrics import find_metric
from competition.runs.store import Store
from competition.tasks import TASKS
from models.errors import InputError
from models.predictions import ClassProbabilities, Probabilities, Values

MODELS = ["linear", "lightgbm", "extra-trees", "mlp", "gaussian-process"]


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch, tmp_path):
    monkeypatch.setattr("competition.core.bootstrap.RESAMPLES", 20)
    monkeypatch.chdir(tmp_path)


def table(count=300, weight="sample_weight"):
    """y rises with x in the few heavy rows, and falls in the many light ones."""
    random = np.random.default_rng(0)
    x, heavy = random.normal(size=count), random.random(count) < 0.3
    y = np.where(heavy, x, -x) + random.normal(0, 0.1, count)
    return pd.DataFrame({"id": range(count), "x": x, weight: np.where(heavy, 30, 1), "y": y})


def write(rows, hidden=("sample_weight",), answers=("sample_weight",)):
    train, test = rows[:-100], rows[-100:]
    Path("c").mkdir(exist_ok=True)
    train.to_csv("c/train.csv", index=False)
    test.drop(columns=["y", *hidden]).to_csv("c/test.csv", index=False)
    test[["id"]].assign(y=0.5).to_csv("c/sample_submission.csv", index=False)
    test[["id", "y", *answers]][::-1].to_csv("answers.csv", index=False)
    return test


def frames(rows, **options):
    test = pd.DataFrame({"id": [-1, -2], "x": [-1.0, 1.0]})
    return from_frames(rows, test, target="y", **options)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("scale", [1, 1e-300, 1e300])
def test_whole_weights_score_as_repeated_rows_at_any_scale(task, scale):
    random = np.random.default_rng(0)
    weights, fold = random.integers(0, 4, 90), np.arange(90) % 3
    y, predicted = {
        "binary": (random.integers(0, 2, 90), Probabilities(random.random(90))),
        "multiclass": (
            random.integers(0, 3, 90),
            ClassProbabilities(random.dirichlet([1, 1, 1], 90), ("a", "b", "c")),
        ),
        "regression": (
            np.where(weights, random.random(90), 1e300),
            Values(random.random((90, 1)), ("y",)),
        ),
    }[task]
    y, rows = pl.Series(y), np.repeat(np.arange(90), weights)
    for metric in (find_metric(name.replace("@k", "@2")) for name in TASKS[task].metrics):
        repeated = metric.score(y[rows], predicted.take(rows), fold[rows])
        assert metric.score(y, predicted, fold, scale * weights) == pytest.approx(repeated)


@pytest.mark.parametrize("metric", ["rmse", "mae", "logloss"])
@pytest.mark.parametrize("model", MODELS)
def test_every_model_follows_the_heavy_rows(model, metric):
    rows = table()
    rows["y"] = (rows["y"] > 0).astype(int) if metric == "logloss" else rows["y"]
    low, high = predict(frames(rows, metric=metric), model).iloc[:, -1]
    assert high > low + 0.3


@pytest.mark.parametrize("model", ["linear", "lightgbm"])
def test_words_and_levels_follow_the_heavy_rows(model):
    rows = table(400)
    level = (rows.pop("x") > 0) * 10 + rows["id"] % 10
    rows["y"] = (rows["y"] > 0).astype(int)
    words = [f"the parcel {i} was {'late' if at > 9 else 'soon'} today" for i, at in level.items()]
    for column in (words, [f"shop {at}" for at in level]):
        data = from_frames(rows.assign(x=column), target="y", weight="sample_weight", metric="auc")
        assert cv(data, model, folds=2, runs=None).score > 0.8


@pytest.mark.parametrize(
    ("metric", "y", "expected"),
    [
        ("rmse", [1.5, 2.5, 9.5], [8.0]),
        ("mae", [1.5, 2.5, 9.5], [9.5]),
        ("logloss", [0, 0, 1], [0.8]),
        ("logloss", ["a", "b", "c"], [0.1, 0.1, 0.8]),
    ],
)
def test_the_baseline_is_the_best_weighted_constant(metric, y, expected):
    rows = table(30).assign(y=y * 10, sample_weight=[1, 1, 8] * 10)
    found = predict(frames(rows, metric=metric), "baseline").iloc[0, 1:]
    assert found.tolist() == pytest.approx(expected)


@pytest.mark.parametrize("model", ["popular", "query-nb"])
def test_a_search_log_ranks_the_item_of_the_heavy_clicks_first(model):
    clicks = {"query": ["halo"] * 3 + ["forza"] * 3, "sku": ["1001", "1001", "2002"] * 2}
    log = pd.concat([pd.DataFrame(clicks).assign(worth=[1, 1, 8] * 2)] * 10)
    data = from_frames(log, target="sku", metric="map@5", weight="worth")
    assert cv(data, model, folds=2, runs=None).score == pytest.approx(0.8 + 0.2 / 2)


@pytest.mark.parametrize("model", ["linear", "lightgbm", LogisticRegression()])
def test_several_labels_are_weighted(model):
    rows = table()
    rows = rows.assign(y=rows["y"] > 0, z=rows["y"] < 0.5).astype({"y": int, "z": int})
    data = from_frames(rows, target=["y", "z"], metric="auc", weight="sample_weight")
    assert cv(data, model, folds=2, runs=None).score > 0.8


def test_weights_may_stand_beside_labels_in_their_own_file(podium):
    rows = table()
    write(rows)
    rows[:-100][["id", "x"]].to_csv("c/train.csv", index=False)
    rows[:-100][["id", "sample_weight", "y"]][::-1].to_csv("c/train_labels.csv", index=False)
    assert load("c").weights.tolist() == rows["sample_weight"][:-100].tolist()
    assert podium("split", "c", "--out", "p").code == 0
    assert "sample_weight" in pd.read_csv("p/answers.csv") and load("p").weights.max() == 30


def test_a_stored_run_of_format_3_keeps_its_weights():
    [run] = Store(Path(__file__).with_name("runs") / "format-3").runs("weighted")
    y, oof, weights = run.rows["label"], run.oof.values[:, 0], run.validation.weights
    assert (run.info.weight, set(weights)) == ("sample_weight", {1, 30})
    assert run.score == pytest.approx(metrics.mean_absolute_error(y, oof, sample_weight=weights))


def test_equal_weights_change_nothing_and_their_scale_changes_no_fit():
    rows = table()
    plain = frames(rows.drop(columns="sample_weight"))
    equal = frames(rows.assign(sample_weight=7), weight="sample_weight")
    assert equal.fingerprint == plain.fingerprint != frames(rows).fingerprint
    assert predict(equal, "linear").equals(predict(plain, "linear"))
    huge = frames(rows.assign(sample_weight=rows["sample_weight"] * 2.0**900))
    assert predict(huge, "lightgbm").equals(predict(frames(rows), "lightgbm"))


def test_a_wild_label_of_weight_zero_does_no_harm():
    def outcomes(label):
        rows = table()
        rows.loc[::20, ["sample_weight", "y"]] = 0, label
        data = frames(rows)
        runs = cv(data, ["linear", "lightgbm"], folds=2, runs=None)
        runs += [blend(data, runs[:2], method=m, store=None) for m in ("greedy", "stacker")]
        return [(run.score, run.info.scores["se"], run.test.values.tolist()) for run in runs]

    assert outcomes(1e12) == outcomes(0.0)


def test_a_run_has_the_scores_of_scikit_learn():
    rows = table()
    run = cv(frames(rows), "linear", folds=2, runs=None)
    y, oof, weights = rows["y"], run.oof.values[:, 0], rows["sample_weight"]
    assert run.score == pytest.approx(
        metrics.root_mean_squared_error(y, oof, sample_weight=weights)
    )
    mae = metrics.mean_absolute_error(y, oof, sample_weight=weights)
    assert run.info.scores["metrics"]["mae"] == pytest.approx(mae)


@pytest.mark.parametrize("method", ["greedy", "stacker"])
@pytest.mark.parametrize("metric", ["rmse", "logloss"])
def test_a_blend_prefers_the_run_that_suits_the_heavy_rows(method, metric):
    rows = table()
    rows["y"] = (rows["y"] > 0).astype(int) if metric == "logloss" else rows["y"]
    data = frames(rows, metric=metric)
    oof, rising = folds(data)[["id", "fold"]], rows["x"]
    guesses = [1 / (1 + np.exp(-x)) if metric == "logloss" else x for x in (rising, -rising)]
    runs = [add(data, oof.assign(prediction=g), name=n) for g, n in zip(guesses, "ab", strict=True)]
    heavy, light = blend(data, runs, method=method).info.scores["members"]
    assert heavy["weight"] > 0.8 > 0.2 > light["weight"]


def test_a_threshold_is_tuned_for_the_weighted_score():
    random = np.random.default_rng(0)
    p = random.random(2000)
    y, oof = pl.Series((random.random(2000) < p).astype(int)), Probabilities(p)
    f1, weights = find_metric("f1"), np.where(y, 1.0, 20.0)
    plain, weighted = (f1.decide(oof, y, oof, given) for given in (None, weights))
    best = max(metrics.f1_score(y, p > cut, sample_weight=weights) for cut in np.arange(50) / 50)
    assert f1.score(y, plain, weights=weights) + 0.1 < f1.score(y, weighted, weights=weights)
    assert f1.score(y, weighted, weights=weights) > best - 0.03


@pytest.mark.parametrize(
    "estimator",
    [
        LinearRegression(),
        make_pipeline(StandardScaler(), LinearRegression()),
        GridSearchCV(LinearRegression(), {"fit_intercept": [True]}, cv=2),
    ],
)
def test_a_users_estimator_gets_the_weights(estimator):
    rows = table().drop(columns="id")
    data = from_frames(rows, pd.DataFrame({"x": [-1.0, 1.0]}), target="y")
    own = LinearRegression().fit(rows[["x"]].to_numpy(), rows["y"], rows["sample_weight"])
    assert predict(data, estimator)["y"].tolist() == pytest.approx(own.predict([[-1], [1]]), 0.1)


def test_an_estimator_of_several_classes_gets_them_too():
    rows = table()
    rows["y"] = pd.cut(rows["y"], [-9, -0.5, 0.5, 9], labels=list("abc")).astype(str)
    found = predict(frames(rows, metric="logloss"), LogisticRegression())
    assert found["c"].iloc[1] > 0.5 < found["a"].iloc[0]


def test_an_estimator_without_weights_is_named(podium):
    write(table())
    Path("own.py").write_text("from sklearn.neighbors import KNeighborsRegressor as K")
    result = podium("cv", "c", "--model", "own.py:K", "--folds", 2)
    assert "takes no sample_weight" in result.err and "weighted rmse" in result.out


def by_third(y, p, importance):
    return np.sum(importance * np.abs(y - p)) / np.sum(importance)


def by_name(y, p, power=1, *, sample_weight=None):
    return np.average(np.abs(y - p) ** power, weights=sample_weight)


def unweighted(y, p, power=1):
    return np.mean(np.abs(y - p) ** power)


@pytest.mark.parametrize("metric", [by_third, by_name])
def test_an_own_metric_gets_the_weights(metric):
    rows = table().assign(sample_weight=lambda rows: rows["sample_weight"] / 7)
    run = cv(frames(rows, metric=metric), "linear", folds=2, runs=None)
    assert run.score == pytest.approx(run.info.scores["metrics"]["mae"])


def test_an_own_metric_without_weights_is_refused():
    with pytest.raises(InputError, match="third parameter"):
        frames(table(), metric=unweighted)
    write(table().drop(columns="sample_weight"), (), ())
    answers = pd.read_csv("answers.csv").assign(weight=range(100))
    with pytest.raises(InputError, match="third parameter"):
        score("c", "c/sample_submission.csv", answers, metric=unweighted)


@pytest.mark.parametrize("bad", [-1, "", "heavy", "inf"])
def test_a_bad_weight_is_refused_by_its_line(podium, bad):
    rows = table().astype({"sample_weight": object})
    rows.loc[4, "sample_weight"] = bad
    write(rows)
    for given in ([], ["--weight", "sample_weight"]):
        result = podium("cv", "c", *given)
        assert result.code == 2 and "line 6" in result.err


def test_weights_on_one_class_alone_are_refused():
    rows = table().assign(y=[0, 1] * 150, sample_weight=[0, 2] * 150)
    with pytest.raises(InputError, match="only one class"):
        frames(rows, metric="auc")


def test_a_wrong_column_is_refused(podium):
    write(table().assign(sample_weight=0))
    for column, cause in (("sample_weight", "every row"), ("y", "target"), ("z", "no column")):
        result = podium("cv", "c", "--weight", column)
        assert result.code == 2 and cause in result.err


def test_weights_are_inferred_written_and_kept_apart(podium):
    write(table())
    weighted = podium("cv", "c", "--model", "linear", "--json")
    assert "weighted by 'sample_weight'" in weighted.err
    plain = podium("cv", "c", "--model", "baseline", "--weight", "none", "--json")
    assert (weighted.json["weight"], plain.json["weight"]) == ("sample_weight", None)
    assert podium("leaderboard", "c", "--json").json[0]["model"] == "baseline"
    assert podium("blend", "c").code == 2
    assert "weighted rmse" in podium("leaderboard", "c", "--forget").out
    assert podium("compare", "c", "linear", "baseline").code == 2
    assert podium("report", "c", "--out", "r.html").code == 0
    assert "weighted by sample_weight" in Path("r.html").read_text()
    assert podium("init", "c", "--json").json["contest"]["weight"] == "sample_weight"
    assert load("c").weights.max() == 30


def test_a_doubtful_name_is_asked_about_and_a_feature_stays_one(podium):
    write(table(weight="weight"), ["weight"], [])
    assert "--weight weight" in podium("cv", "c").err
    write(table(), [], [])
    assert "--weight sample_weight" in podium("cv", "c").err
    write(table(weight="weight"), [], ["weight"])
    data = load("c")
    assert data.weights is None and "weight" in data.contest.roles.numbers
    assert "weight" not in score("c", "c/sample_submission.csv", "answers.csv")
    data = load("c", weight="Weight")
    assert data.weights.max() == 30 and "weight" in data.contest.roles.numbers


@pytest.mark.parametrize("place", ["answers", "training rows", "test rows"])
def test_a_file_is_scored_with_the_hosts_weights(podium, place):
    rows, options = table(weight="weight"), ["--weight", "weight"]
    test = write(rows, *{"test rows": ([], [])}.get(place, (["weight"], ["weight"])))
    if place == "answers":
        rows[:-100].drop(columns="weight").to_csv("c/train.csv", index=False)
        options = []
    file = "c/sample_submission.csv"
    found = podium("score", "c", file, "--answers", "answers.csv", *options, "--json").json
    true = metrics.root_mean_squared_error(test["y"], [0.5] * 100, sample_weight=test["weight"])
    assert found["score"] == pytest.approx(true) and found["weight"] == "weight"


def test_a_practice_contest_keeps_the_test_rows_weights_in_its_answers(podium):
    write(table(weight="cost"), ["cost"], [])
    assert podium("split", "c", "--weight", "cost", "--out", "p").code == 0
    assert "cost" not in pd.read_csv("p/test.csv") and load("p/handout.zip").weights.max() == 30
    known, file = pd.read_csv("p/answers.csv").query("Usage == 'Public'"), "p/sample_submission.csv"
    guess = pd.read_csv(file)["y"][: len(known)]
    assert podium("score", "p", file, "--answers", "p/answers.csv", "--name", "a").code == 0
    [team] = podium("standings", "p", "--answers", "p/answers.csv", "--json").json
    true = metrics.root_mean_squared_error(known["y"], guess, sample_weight=known["cost"])
    assert team["score"] == pytest.approx(true)


def test_answers_without_the_weights_are_scored_only_on_request(podium):
    write(table(), answers=[])
    scoring = "score", "c", "c/sample_submission.csv", "--answers", "answers.csv"
    refused = podium(*scoring)
    assert refused.code == 2 and "--weight none" in refused.err
    assert "weight" not in podium(*scoring, "--weight", "none", "--json").json
    assert load("c").weights.max() == 30
    assert podium(*scoring, "--weight", "none", "--name", "a").code == 0
    assert len(podium("standings", "c", "--answers", "answers.csv", "--forget", "--json").json) == 1

"""Several labels in a row, from the files as hosts write them. The data is generated."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from competition import cv, from_frames, load
from competition.runs.folds import make_folds
from competition.tasks.label_lists import list_evidence
from models.errors import InputError

pytestmark = pytest.mark.usefixtures("one_penalty", "few_resamples")

X = np.random.default_rng(0).normal(size=(240, 3)).round(3)
Y = (X > [0, 0.5, 1]).astype(int)
NAMES = ["rain", "sun", "wind"]
ROWS = pl.DataFrame({"id": range(240), "a": X[:, 0], "b": X[:, 1], "c": X[:, 2]})
QUICK = ("--model", "linear", "--set", "C=100")  # the labels have no noise


def write(targets, sample, rows=ROWS):
    """A contest in c/ with 180 training rows, and answers.csv."""
    table = rows.with_columns(**{name: pl.Series(cells) for name, cells in targets.items()})
    Path("c").mkdir()
    table[:180].write_csv("c/train.csv")
    table[180:].drop(*targets).write_csv("c/test.csv")
    table[180:].select("id", *targets).write_csv("answers.csv")
    if sample:
        cells = {name: pl.lit(cell) for name, cell in sample.items()}
        table[180:].select("id", **cells).write_csv("c/sample_submission.csv")


def columns(y=Y, no=0, yes=1):
    return {name: np.where(column, yes, no) for name, column in zip(NAMES, y.T, strict=False)}


def lists(join=" ".join, names=NAMES):
    return {"tags": [join([n for n, on in zip(names, row, strict=True) if on]) for row in Y]}


def submit(podium, *options):
    """The file's cells, and its score."""
    result = podium("submission", "c", *QUICK, "--out", "o.csv", *options)
    assert result.code == 0, result.err
    scored = podium("score", "c", "o.csv", "--answers", "answers.csv", "--json").json
    return pl.read_csv("o.csv", infer_schema=False).fill_null("").drop("id"), scored["score"]


@pytest.mark.parametrize(("no", "yes"), [(0, 1), (False, True), ("no", "yes"), (0.0, 1.0)])
def test_yes_no_columns_get_probabilities_in_the_samples_order(podium, no, yes):
    write(columns(Y, no, yes), dict.fromkeys(NAMES[::-1], 0.5))
    made, score = submit(podium)
    assert made.columns == NAMES[::-1]
    assert 0.95 < score == pytest.approx(sk.roc_auc_score(Y[180:], made[NAMES].cast(float)))


@pytest.mark.parametrize(("no", "yes"), [("0", "1"), ("No", "Yes"), ("False", "True")])
def test_decisions_are_spelt_as_in_the_sample(podium, no, yes):
    write(columns(), dict.fromkeys(NAMES, no))
    made, score = submit(podium, "--metric", "f1")
    assert set(made.to_numpy().ravel()) == {no, yes}
    assert 0.9 < score == pytest.approx(sk.f1_score(Y[180:], made == yes, average="micro"))


@pytest.mark.parametrize(
    ("join", "names"),
    [
        (" ".join, NAMES),
        (" ".join, ["2", "10", "11"]),
        (",".join, ["2", "10", "11"]),
        (lambda names: " ".join(names) or "NaN", NAMES),
        (", ".join, ["heavy rain", "sun", "wind"]),
        (";".join, ["heavy rain", "sun", "wind"]),
        ("|".join, ["rain, hail", "sun", "wind"]),
        (repr, ["it's rain, hail", "sun", "wind"]),
        (json.dumps, NAMES),
        (lambda names: repr(list(map(int, names))), ["2", "10", "11"]),
    ],
)
def test_lists_are_written_as_the_files_write_them(podium, join, names):
    write(lists(join, names), {"tags": join(names[1:2])})
    made, score = submit(podium, "--metric", "samples-f1")
    right = [cell.replace("NaN", "") for cell in lists(join, names)["tags"][180:]]
    assert load("c").classes == tuple(names)
    assert score > 0.9 and np.mean(made["tags"].to_numpy() == right) > 0.85


@pytest.mark.parametrize(
    ("sample", "metric", "first"),
    [
        ({"tags": "sun wind"}, "map", r"^(heavy_rain|sun|wind) (heavy_rain|sun|wind)$"),
        ({"tags": "sun|wind"}, "map", r"^[a-z ]+\|[a-z ]+$"),
        ({"p_heavy rain": 0, "p_sun": 0, "p_wind": 0, "p_zeal": 0}, "logloss", r"^0\.\d|e-"),
    ],
)
def test_the_sample_may_have_another_form_than_the_target(podium, sample, metric, first):
    write(lists("|".join, ["heavy rain", "sun", "wind"]), sample)
    made, score = submit(podium, "--metric", metric)
    assert made.columns == list(sample) and made.to_series().str.contains(first).all()
    assert score < 0.1 if metric == "logloss" else score > 0.95


@pytest.mark.parametrize(
    "names",
    [
        ["Normal Weight", "Insufficient Weight", "Obesity Type I", "Obesity Type II"],
        ["Agree", "Strongly Agree", "Disagree", "Strongly Disagree", "Neither Agree nor Disagree"],
        [f"{a} {b} {c}" for a in ("Low", "High") for b in ("Red", "Blue") for c in "XYZ"],
        ["[0, 10]", "[10, 20]", "[20, 30]", "[30, 40]"],
        ["Paris, France", "Lyon, France", "Rome, Italy"],
        ["Loam", "Sandy Loam", "Silt Loam", "Loamy Sand", "Sand"],
    ],
)
def test_names_of_several_words_are_no_lists(names):
    assert not list_evidence(pl.Series(names))


def test_a_metric_of_one_target_is_refused_with_those_that_serve(podium):
    write(columns(), dict.fromkeys(NAMES, 0.5))
    refused = podium("cv", "c", "--metric", "accuracy")
    assert refused.code == 2 and "accuracy cannot score" in refused.err
    assert "micro-f1" in refused.err


def test_labels_that_never_stand_alone_are_lists_if_they_combine_freely():
    random = np.random.default_rng(0)
    cells = [" ".join(sorted(random.choice(list("abcdefghij"), 3, False))) for _ in range(200)]
    assert list_evidence(pl.Series(cells)).name == "CERTAIN"


@pytest.mark.parametrize(
    ("classes", "task"), [("Pop,Rock,Jazz", "multilabel"), ("Pop,Rock,Jazz,Pop Rock", "multiclass")]
)
@pytest.mark.parametrize("metric", ["macro-f1", "micro-f1", "samples-f1"])
def test_a_doubtful_list_is_asked_about(podium, classes, task, metric):
    write({"genre": ["Pop", "Rock", "Pop Rock", "Jazz"] * 60}, {"genre": "Pop"})
    asked = podium("cv", "c", "--metric", metric)
    assert asked.code == 2 and "'Pop Rock'" in asked.err and "--classes" in asked.err
    assert load("c", metric=metric, classes=classes).contest.task == task


@pytest.mark.parametrize("metric", ["micro-f1", "samples-f1"])
@pytest.mark.parametrize("names", [["0", "1"], ["1", "2", "3"], ["Normal Weight", "Obese", "Thin"]])
def test_with_one_class_in_a_row_these_f1_are_the_accuracy(podium, metric, names):
    cells = np.random.default_rng(0).choice(names, 240).tolist()
    write({"grade": cells}, {"grade": names[0]})
    f1, accuracy = (cv(load("c", metric=m), "linear", folds=2) for m in (metric, "accuracy"))
    assert f1.score == accuracy.score
    written, _ = submit(podium, "--metric", metric)
    assert set(written["grade"]) <= set(names)


@pytest.mark.parametrize(
    ("targets", "sample"), [(columns(), dict.fromkeys(NAMES, 0)), (lists(), {"tags": "sun wind"})]
)
def test_a_sample_that_suits_several_metrics_is_asked_about(podium, targets, sample):
    write(targets, sample)
    asked = podium("cv", "c")
    assert asked.code == 2 and "--metric" in asked.err


@pytest.mark.parametrize(
    ("y", "metric", "task"),
    [
        (np.eye(3)[X.argmax(axis=1)], "logloss", "multiclass"),
        (np.eye(3)[X.argmax(axis=1)], "auc", "multilabel"),
        (Y, "logloss", "multilabel"),
    ],
)
@pytest.mark.parametrize(("no", "yes"), [(0, 1), (False, True)])
def test_the_metric_and_the_rows_give_the_task(podium, y, metric, task, no, yes):
    write(columns(y, no, yes), dict.fromkeys(NAMES, 0.5))
    assert load("c", metric=metric).contest.task == task


def test_numeric_columns_stay_regression_under_rmse(podium):
    write(columns(), dict.fromkeys(NAMES, 0.5))
    assert load("c", metric="rmse").contest.task == "regression"


def test_a_bad_label_or_list_is_refused_by_its_line(podium):
    write(lists(), {"tags": "sun"})
    made, _ = submit(podium)
    made.select(id=pl.int_range(180, 240), tags=pl.lit("rain,sun")).write_csv("o.csv")
    assert "line 2: 'rain,sun' is not a list" in podium("check", "c", "o.csv").err
    train = ROWS.with_columns(**columns()).with_columns(pl.col("sun").replace(1, None))
    with pytest.raises(InputError, match=r"sun '' is neither"):
        from_frames(train, target=NAMES, metric="auc")


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(),
        LinearSVC(),
        MultiOutputClassifier(RandomForestClassifier(5)),
        make_pipeline(StandardScaler(), RandomForestClassifier(10)),
    ],
)
def test_a_users_estimator_with_a_label_that_is_constant_in_a_fold(model):
    train = ROWS.drop("id").with_columns(**columns(), snow=pl.int_range(240) == 7)
    data = from_frames(train, ROWS.drop("id"), target=[*NAMES, "snow"], metric="auc")
    assert cv(data, model, folds=2, runs=None).score > 0.8


def test_folds_share_out_a_rare_label():
    train = ROWS.with_columns(**columns(), snow=pl.int_range(240) < 5)
    folds = make_folds(from_frames(train, target=[*NAMES, "snow"], metric="auc"))
    assert sorted(folds.test_fold[:5]) == [0, 1, 2, 3, 4]


def f2(y_true, y_pred):
    return sk.fbeta_score(y_true, y_pred, beta=2, average="samples", zero_division=1)


@pytest.mark.parametrize("metric", [f2, sk.average_precision_score])
def test_an_own_metric_gets_a_column_for_each_label(metric):
    data = from_frames(ROWS.with_columns(pl.DataFrame(lists())), target="tags", metric=metric)
    assert data.contest.find_metric().needs == ("label" if metric is f2 else "probability")
    assert cv(data, "linear", folds=2, runs=None).score > 0.9


def test_an_own_transformer_gets_a_column_for_each_label():
    class Scores:
        def fit(self, rows, y):
            self.model = LogisticRegression().fit(rows[["a"]], y["rain"])

        def transform(self, rows):
            return self.model.decision_function(rows[["a"]])

    train = ROWS.with_columns(**columns())
    data = from_frames(train, ROWS, target=NAMES, metric="auc", features=Scores())
    assert cv(data, "linear", folds=2, runs=None).score > 0.95


def test_a_frame_may_hold_real_lists():
    data = from_frames(ROWS.with_columns(pl.DataFrame(lists(list))).to_pandas(), target="tags")
    assert data.classes == tuple(NAMES) and (data.labels.to_numpy() == Y).all()


@pytest.mark.parametrize(
    ("targets", "sample"), [(columns(), dict.fromkeys(NAMES, 0.5)), (lists(repr), {"tags": "[]"})]
)
def test_auto_and_a_practice_contest(podium, targets, sample):
    write(targets, sample)
    assert podium("split", "c", "--out", "p").code == 0
    # An own model is not tuned, so auto ends long before its time on any machine.
    Path("m.py").write_text("from sklearn.linear_model import LogisticRegression as Model\n")
    options = "--model", "m.py:Model", "--time", 600, "--jobs", 1, "--folds", 2
    made = podium("auto", "p/handout.zip", *options, "--out", "o.csv", "--json")
    assert made.json["score"] > 0.85
    scored = podium("score", "p", "o.csv", "--answers", "p/answers.csv", "--name", "Ada", "--json")
    assert scored.json["score"] > 0.8
    assert "Ada" in podium("standings", "p", "--answers", "p/answers.csv").out


@pytest.mark.parametrize(
    ("targets", "sample"), [(columns(), dict.fromkeys(NAMES, 0.5)), (lists(), {"tags": "sun"})]
)
def test_extra_rows_and_pseudo_labels(podium, targets, sample):
    write(targets, sample)
    submit(podium)
    pl.read_csv("c/train.csv").with_columns(pl.col("a") + 1e-3).write_csv("more.csv")
    assert (load("c", extra="more.csv").extra.labels.to_numpy()[180:] == Y[:180]).all()
    assert np.mean(load("c", extra="o.csv").extra.labels.to_numpy()[180:] == Y[180:]) > 0.85

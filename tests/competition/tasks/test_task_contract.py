"""What every task must do, under each of its metrics, through the commands."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from lxml import html

from competition import cv, load
from competition.contests.xbox import demo
from competition.data.examples import example
from competition.data.submission import submission_format
from competition.tasks import TASKS

pytestmark = pytest.mark.usefixtures("one_penalty", "few_resamples")

COLUMNS = 'id = "id"\nnumbers = ["from_x", "to_x", "weight"]\ncategories = ["carrier", "note"]\n'
TARGETS = {"binary": "late", "multiclass": "speed", "regression": "hours"}
CASES = [(task, m.replace("@k", "@2")) for task in TASKS for m in TASKS[task].metrics]


# Between them, these have every form of submission and every kind of decision.
FORMS = [("binary", "auc"), ("binary", "f1"), ("multiclass", "logloss"), ("multiclass", "kappa")]
FORMS += [("multiclass", "map@2"), ("regression", "rmsle"), ("ranking", "map@2")]
FORMS[-1:-1] = [("multilabel", m) for m in ("auc", "macro-f1", "samples-f1", "map@2")]
FORMS += [("recommendation", "ndcg@2")]
LABELS = ["late", "damaged", "returned"]


def make(task, metric):
    """The contest in c/, with a sample in the metric's form. Gives two models and the answers."""
    if task == "ranking":
        Path("c").mkdir()
        demo.write(Path("c"), users=300)
        answers = pl.read_csv("c/train.csv", infer_schema=False)[:60]
        answers.drop("sku").write_csv("c/test.csv")
        answers, sample = (
            answers.select("sku"),
            answers.select(sku=pl.repeat(answers["sku"][0], 60)),
        )
        keys, models = 'target = "sku"\nquery = "query"\n', ["popular", "query-nb"]
    elif task == "recommendation":
        answers = pl.read_csv(example("c", task) / "answers/answers.csv", infer_schema=False)
        sample = pl.read_csv("c/sample_submission.csv", infer_schema=False)
        first = pl.col("prediction").str.split(" ").list.head(2).list.join(" ")
        sample, answers = (
            table.with_columns(first)
            for table in (sample.join(answers, "customer", "semi"), answers)
        )
        keys = 'train = "purchases.csv"\nid = "customer"\ntarget = "article"\ntime = "bought"\n'
        keys, models = f'{keys}horizon = "14d"\n', ["popular", "two-stage"]
    elif task == "multilabel":
        answers = pl.read_csv(example("c", task, 300) / "answers/answers.csv")
        sample, models = pl.read_csv("c/sample_submission.csv"), ["baseline", "linear"]
        keys = f"target = {LABELS}\n{COLUMNS}"
        if metric in ("samples-f1", "map@2"):  # lists in a cell
            names = (pl.when(pl.col(name) == 1).then(pl.lit(name)) for name in LABELS)
            lists = pl.concat_list(names).list.drop_nulls().list.head(2).list.join(" ")
            train = pl.read_csv("c/train.csv").with_columns(tags=lists)
            train.drop(LABELS).write_csv("c/train.csv")
            answers, keys = answers.select("id", tags=lists), f'target = "tags"\n{COLUMNS}'
            sample = sample.select("id", tags=pl.lit("damaged returned"))
        elif "f1" in metric:
            sample = sample.with_columns(pl.col(LABELS).cast(int))
    else:
        answers = pl.read_csv(example("c", task, 300) / "answers/answers.csv", infer_schema=False)
        sample, target = pl.read_csv("c/sample_submission.csv"), TARGETS[task]
        if metric not in ("auc", "logloss") and task != "regression":
            sample = answers.with_columns(pl.lit(answers[target][0]).alias(target))
        keys, models = f'target = "{target}"\n{COLUMNS}', ["baseline", "linear"]
    sample.write_csv("c/sample_submission.csv")
    answers.write_csv("answers.csv")
    Path("c/contest.toml").write_text(f'task = "{task}"\nmetric = "{metric}"\n{keys}')
    return models, answers


def score(podium, file):
    return podium("score", "c", file, "--answers", "answers.csv", "--json").json["score"]


@pytest.mark.parametrize(("task", "metric"), CASES)
def test_the_answers_score_perfectly_and_the_sample_passes(podium, task, metric):
    _, answers = make(task, metric)
    if (task, metric) == ("multiclass", "logloss"):
        answers = answers.to_dummies("speed").rename(lambda name: name.removeprefix("speed_"))
    if (task, metric) == ("multilabel", "map@2"):  # a row without a label still needs a guess
        answers = answers.with_columns(pl.col("tags").replace("", "late"))
    answers.write_csv("perfect.csv")
    best = 1 if load("c").contest.find_metric().greater_is_better else 0
    assert score(podium, "perfect.csv") == pytest.approx(best)
    assert podium("check", "c", "c/sample_submission.csv").code == 0
    assert score(podium, "c/sample_submission.csv") != pytest.approx(best, abs=0.1)


@pytest.mark.parametrize(("task", "metric"), FORMS)
def test_from_cv_to_a_scored_blend(podium, task, metric):
    (baseline, model), _ = make(task, metric)
    sign = load("c").contest.find_metric().sign
    runs = podium("cv", "c", "--model", baseline, "--model", model, "--folds", 2, "--json").json
    scores = {run["model"]: run["score"] for run in runs}
    assert sign * scores[model] > sign * scores[baseline]
    assert podium("leaderboard", "c", "--json").json[0]["score"] == pytest.approx(scores[model])
    assert podium("compare", "c", model, baseline, "--json").json["difference"] * sign > 0
    for method in ("greedy", "stacker"):
        blended = podium("blend", "c", "--method", method, "--out", "blend.csv", "--json").json
        assert sign * blended["score"] > sign * scores[baseline]
        assert sign * score(podium, "blend.csv") > sign * score(podium, "c/sample_submission.csv")
    assert podium("submission", "c", "--model", model, "--out", "one.csv").code == 0
    assert podium("blend", "c", "one.csv", "blend.csv", "--out", "both.csv").code == 0
    assert podium("check", "c", "both.csv").code == 0


@pytest.mark.parametrize(
    ("task", "sections"),
    [
        ("binary", ["ROC", "Confusion matrix", "Feature importance"]),
        ("multiclass", ["Calibration of", "Confusion matrix", "Feature importance"]),
        ("multilabel", ["ROC", "Calibration of", "true labels", "Feature importance"]),
        ("regression", ["Residuals of hours", "Feature importance"]),
        ("ranking", ["most often left out"]),
        ("recommendation", ["catalog coverage", "all candidates", "cold users", "heavy users"]),
    ],
)
def test_the_report_suits_the_task(podium, task, sections):
    models, _ = make(task, TASKS[task].metrics[0].replace("@k", "@2"))
    podium("cv", "c", "--model", models[1], "--folds", 2)
    page = html.parse(podium("report", "c", "--json").json["file"]).getroot().text_content()
    assert [section for section in sections if section not in page] == []


@pytest.mark.parametrize(("task", "metric"), FORMS[:-2])
def test_predictions_made_elsewhere_score_as_they_did_here(podium, task, metric):
    make(task, metric)
    data = load("c")
    run = cv(data, "linear", folds=2, runs=None).with_ids(data)
    run.oof.to_pandas().to_csv("oof.csv", index=False)
    run.test.to_pandas().to_csv("test.csv", index=False)
    added = podium(
        "add", "c", "--oof", "oof.csv", "--test", "test.csv", "--folds", 2, "--json"
    ).json
    assert added["score"] == pytest.approx(run.score)
    assert podium("submission", "c", "--run", added["run"], "--out", "out.csv").code == 0
    assert tuple(pl.read_csv("out.csv").columns) == submission_format(data).header


def test_several_targets_keep_their_own_columns(podium):
    example("c", "regression", 300)
    train = pl.read_csv("c/train.csv").with_columns(cost=1000 + pl.col("from_x"))
    train.write_csv("c/train.csv")
    sample = pl.read_csv("c/sample_submission.csv").select(cost=0, id="id", hours="hours")
    sample.write_csv("c/sample_submission.csv")
    keys = 'task = "regression"\nmetric = "rmsle"\ntarget = ["hours", "cost"]\n'
    Path("c/contest.toml").write_text(keys + COLUMNS)
    podium("cv", "c", "--model", "linear", "--model", "baseline", "--folds", 2)
    made = pl.read_csv(podium("blend", "c", "--json").json["file"])
    assert made.columns == ["cost", "id", "hours"] and made["hours"].max() < 500
    assert np.abs(made["cost"] - 1000 - pl.read_csv("c/test.csv")["from_x"]).mean() < 15
    assert podium("report", "c").code == 0

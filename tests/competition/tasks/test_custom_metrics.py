"""A user's metric gets the labels as written, in the form that it needs."""

from pathlib import Path
from runpy import run_path

import numpy as np
import pytest
from sklearn import metrics

from competition import cv, load
from tests.competition.meaning import scored, submit, submitted, write_contest

pytestmark = pytest.mark.usefixtures("one_penalty", "few_resamples")


def own(expression):
    Path("m.py").write_text(f"import numpy as np\ndef f(y, p):\n    return {expression}\n")
    return run_path("m.py")["f"]


@pytest.mark.parametrize(
    ("labels", "expression"),
    [
        ([1, 3, 12, 36], "np.abs(y - p).mean()"),
        ([10, 20], "np.abs(y - p).mean()"),
        (["stay", "go"], "(5 * ((y == 'go') & (p == 'stay')) + (y != p)).mean()"),
        (["low", "mid", "top"], "((y == p) * np.where(y == 'top', 3, 1)).mean()"),
        ([0, 1], "5 * (y * p).sum() / (4 * y.sum() + p.sum())"),
    ],
)
def test_the_score_is_the_functions_value_on_the_two_files(podium, labels, expression):
    y, function = write_contest(labels, labels[0]), own(expression)
    assert submit(podium, "--metric", "m.py:f").code == 0
    assert set(submitted()) <= set(labels)
    assert scored(podium)["score"] == pytest.approx(function(y.to_numpy(), submitted().to_numpy()))


def test_the_threshold_is_tuned(podium):
    write_contest([0, 1], 0, shares=[0.85, 0.15])
    data = load("c", metric=lambda y, p: metrics.fbeta_score(y, p, beta=4))
    run = cv(data, "linear")
    assert run.score > metrics.fbeta_score(data.labels, run.oof.values > 0.5, beta=4) + 0.15


@pytest.mark.parametrize("positive", ["Churned", "Retained"])
def test_a_probability_is_that_of_the_positive_label(podium, positive):
    write_contest(["Retained", "Churned"], 0.5)
    by_own, by_name = (
        cv(load("c", metric=metric, positive=positive), "linear").score
        for metric in (metrics.roc_auc_score, "auc")
    )
    assert by_own == pytest.approx(by_name) and by_own > 0.85


def test_a_percentage_error_beats_every_constant(podium):
    y, mape = write_contest(None, 0).to_numpy(), own("np.mean(np.abs(y - p) / y)")
    assert submit(podium, "--metric", "m.py:f").code == 0
    assert scored(podium)["score"] < min(mape(y, constant) for constant in (0, *y))


@pytest.mark.parametrize(
    ("function", "loss"),
    [
        (metrics.r2_score, "squared"),
        (metrics.mean_absolute_error, "absolute"),
        (metrics.mean_squared_log_error, "squared-log"),
        (lambda y, p: np.corrcoef(y, p)[0, 1], "squared"),
    ],
)
def test_models_learn_the_loss_that_matches(podium, function, loss):
    write_contest(None, 0)
    metric = load("c", metric=function).contest.find_metric()
    assert (metric.loss, metric.tune) == (loss, None)


def test_it_serves_a_handout_and_the_standings(podium):
    write_contest(None, 0)
    own("np.abs(y - p).mean()")
    assert podium("split", "c", "--metric", "m.py:f", "--out", "class").code == 0
    Path("m.py").unlink()
    assert submit(podium, contest="class/handout.zip").code == 0
    answers = ("--answers", "class/answers.csv")
    for name, file in (("Sample", "class/sample_submission.csv"), ("Linear", "o.csv")):
        assert podium("score", "class", file, *answers, "--name", name).code == 0
    teams = podium("standings", "class", *answers, "--json").json
    assert [team["name"] for team in teams] == ["Linear", "Sample"]

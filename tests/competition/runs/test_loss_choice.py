"""Each metric is optimised, through a loss or a decision. The data is generated."""

import logging

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics

from competition import cv, from_frames, predict
from competition.core.metrics import find_metric
from competition.runs.cross_validation import CrossValidation
from competition.runs.fits import Fit, fit_and_predict
from competition.runs.folds import make_folds
from competition.runs.model_spec import make_spec
from competition.tasks import TASKS
from models.errors import InputError
from models.predictions import Values

ROWS = 600
RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(2 * ROWS, 2)), columns=["a", "b"])
SIGNAL, NOISE = X["a"].to_numpy(), RANDOM.normal(size=2 * ROWS)
SKEWED = np.exp(3 + SIGNAL + 0.8 * NOISE)
COMMON = np.array([2, 2.5, 3.5, 6])[np.digitize(SIGNAL + 0.4 * NOISE, [-0.7, 0, 0.7])]


def contest(y, metric):
    return from_frames(X[:ROWS].assign(y=y[:ROWS]), X[ROWS:], target="y", metric=metric)


def predicted(y, metric, model="linear"):
    return predict(contest(y, metric), model)["y"].to_numpy()


def score(name, y, values):
    return find_metric(name).score(pl.Series(y[ROWS:]), Values(values[:, None], ("y",)))


@pytest.mark.parametrize("name", ["mape", "rmspe"])
@pytest.mark.parametrize("unit", [1e-6, -1])
def test_a_percentage_error_beats_the_true_median_in_any_unit(name, unit):
    y, median = unit * SKEWED, unit * np.exp(3 + SIGNAL[ROWS:])
    assert score(name, y, predicted(y, name)) < 0.85 * score(name, y, median)


def test_rows_that_mape_leaves_out_are_not_learnt_from():
    y = np.where(np.arange(2 * ROWS) % 2, SKEWED, 0)
    assert score("mape", y, predicted(y, "mape")) < 0.62
    with pytest.raises(InputError, match="0 in every row"):
        contest(np.r_[np.zeros(ROWS), SKEWED[ROWS:]], "mape")


def test_smape_predicts_exact_zeros():
    y = np.where(SIGNAL + 0.3 * NOISE < 0, 0, SKEWED)
    values = predicted(y, "smape")
    assert 0.4 < np.mean(values == 0) < 0.7 and score("smape", y, values) < 55


@pytest.mark.parametrize("model", ["linear", "lightgbm", "extra-trees", "mlp", "gaussian-process"])
def test_medae_hits_the_common_values(model):
    assert score("medae", COMMON, predicted(COMMON, "medae", model)) == 0


def test_where_no_value_is_likely_medae_aims_between_two():
    y = np.where(SIGNAL > 0, 6, 2) + np.resize([0, 0.5, 2.5], 2 * ROWS)
    assert score("medae", y, predicted(y, "medae")) == pytest.approx(0.25)


def test_under_medae_a_prediction_does_not_depend_on_the_other_predicted_rows():
    """Above 0.5 the value is certain, and below it one of three."""
    y = np.where(SIGNAL > 0.5, 8, 2 + np.resize([0, 0.5, 2.5], 2 * ROWS))
    data, train = contest(y, "medae"), np.arange(ROWS) < 400
    model, signal = make_spec(data.contest, "linear").model, SIGNAL[:ROWS]

    def among(rows):
        return fit_and_predict(data, Fit(model, train, rows & ~train), 1).predictions.values

    for part in (signal < 0, signal > 1):
        assert (among(part) == among(~train)[part[~train]]).all()


def test_the_estimated_cost_counts_the_choice_and_the_slowest_loss():
    def cost(y, metric):
        data = contest(y, metric)
        return CrossValidation(data, make_spec(data.contest, "lightgbm"), make_folds(data)).cost

    assert cost(SKEWED, "mae") < cost(SKEWED, "medae") < cost(COMMON, "medae") / 2


def test_averages_keep_a_common_value():
    parts = [Values(np.array([[value]]), ("y",)) for value in (2.5, 6.0, 2.5)]
    assert find_metric("medae").mean(parts).values.item() == 2.5


def test_blend_weights_under_smape_count_nearly_zero_as_nearly_right():
    smooth = TASKS["regression"].diagnostics.smooth_metric(find_metric("smape"))
    values = Values(np.array([[0.01], [0.99]]), ("y",))
    assert smooth.score(pl.Series([0.0, 0.99]), values) == pytest.approx(1)


def test_spearman_is_not_misled_by_outliers():
    y = SIGNAL + 0.3 * np.random.default_rng(1).standard_cauchy(2 * ROWS) ** 3
    best = score("spearman", y, SIGNAL[ROWS:])
    assert score("spearman", y, predicted(y, "spearman")) > best - 0.02


def test_an_own_metric_picks_a_loss_and_says_which(caplog):
    y = np.exp(3 + SIGNAL + np.where(X["b"] > 0, 1.3, 0.1) * NOISE)
    with caplog.at_level(logging.INFO, "podium"):
        values = predicted(y, metrics.mean_absolute_percentage_error)
    assert "picked the loss percentage" in caplog.text
    assert score("mape", y, values) < 0.6


def test_a_folds_own_labels_choose_nothing_for_it():
    run = cv(contest(SKEWED, "mape"), "linear", folds=2, runs=None)
    first = run.validation.fold == 0
    changed = np.where(first, 1e4 + NOISE[:ROWS], SKEWED[:ROWS])
    other = cv(contest(changed, "mape"), "linear", folds=2, runs=None)
    assert (other.validation.fold == run.validation.fold).all()
    assert (other.oof.values == run.oof.values)[first].all()


@pytest.mark.parametrize("name", ["mcc", "balanced-accuracy"])
@pytest.mark.parametrize("cuts", [[2.2], [1.5, 2.5]])
def test_rare_classes_are_predicted(name, cuts):
    run = cv(contest(np.digitize(SIGNAL + 1.3 * NOISE, cuts), name), "linear", runs=None)
    assert run.score > find_metric(name).score_on(run.validation, run.oof) + 0.03


@pytest.mark.parametrize(
    ("classes", "name", "task"),
    [
        (2, "gini", "binary"),
        (2, "pearson", "binary"),
        (2, "mape", "regression"),
        (4, "gini", "regression"),
        (4, "spearman", "regression"),
        (4, "mcc", "multiclass"),
    ],
)
def test_the_metric_chooses_the_task(classes, name, task):
    data = contest(np.digitize(SIGNAL + NOISE, np.linspace(-1, 1, classes - 1)), name)
    assert data.contest.task == task
    assert np.isfinite(cv(data, "linear", folds=2, runs=None).score)

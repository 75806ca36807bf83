import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from competition.core.bootstrap import resampled_weights, standard_error
from competition.core.metrics import find_metric
from competition.core.validation import Validation
from models.predictions import Candidates, ClassProbabilities, Probabilities, Values

IDS = st.sampled_from(["1", "01", "2", "3", "4", "5", "6", "NA"])
RANKED = st.lists(st.tuples(IDS, st.lists(IDS, min_size=1, max_size=8)), min_size=1, max_size=20)
CHANCES = st.sampled_from([0.01, 0.2, 0.5, 0.7]) | st.floats(0.001, 0.999)
BINARY = st.lists(st.tuples(st.integers(0, 1), CHANCES, st.integers(1, 3)), max_size=30)


def plain_map(rows, k):
    total = 0
    for truth, items in rows:
        for place, item in enumerate(items[:k], 1):
            if item == truth:
                total += 1 / place
                break
    return total / len(rows)


@given(RANKED, st.integers(1, 7))
def test_map_equals_a_plain_loop(rows, k):
    labels = pl.Series([truth for truth, _ in rows])
    found = Candidates.from_frame(pl.DataFrame({"items": [items for _, items in rows]}))
    assert find_metric(f"map@{k}").score(labels, found) == pytest.approx(plain_map(rows, k))


@given(BINARY)
def test_weighted_binary_metrics_equal_scikit_learns(rows):
    truth, chance, weights = map(np.array, zip((0, 0.6, 1), (1, 0.5, 1), *rows, strict=True))
    for name, reference, said in [
        ("auc", sk.roc_auc_score, chance),
        ("logloss", sk.log_loss, chance),
        ("accuracy", sk.accuracy_score, chance >= 0.5),
        ("precision", sk.precision_score, chance >= 0.5),
        ("recall", sk.recall_score, chance >= 0.5),
        ("f", sk.f1_score, chance >= 0.5),
    ]:
        scorer = find_metric(name).scorer(pl.Series(truth), Probabilities(chance))
        assert scorer(weights) == pytest.approx(reference(truth, said, sample_weight=weights))


def test_copies_of_a_users_row_do_not_shrink_the_error():
    values = np.random.default_rng(0).random(400)
    rows, users = np.repeat(values, 9), np.repeat(np.arange(400), 9)
    means = np.array([np.average(rows, weights=w) for w in resampled_weights(users)])
    assert standard_error(means) == pytest.approx(values.std() / 20, rel=0.12)


SEEDS = st.integers(0, 10**6)


@given(SEEDS, st.integers(3, 7), st.integers(8, 40))
def test_weighted_multiclass_metrics_equal_scikit_learns(seed, classes, rows):
    random = np.random.default_rng(seed)
    y, weights = (
        np.append([0, 2], random.integers(classes, size=rows - 2)),
        random.integers(1, 4, rows),
    )
    proba = random.dirichlet(np.ones(classes), rows)
    predicted, labels = ClassProbabilities(proba, tuple("abcdefg"[:classes])), proba.argmax(axis=1)
    for name, expected in {
        "logloss": sk.log_loss(y, proba, sample_weight=weights, labels=range(classes)),
        "accuracy": sk.accuracy_score(y, labels, sample_weight=weights),
        "macro-f1": sk.f1_score(y, labels, average="macro", sample_weight=weights),
        "kappa": sk.cohen_kappa_score(y, labels, weights="quadratic", sample_weight=weights),
    }.items():
        found = find_metric(name).scorer(pl.Series(y), predicted)(weights)
        assert found == pytest.approx(expected, abs=1e-9), name
    lists = list(zip(y, np.argsort(-proba, axis=1).tolist(), strict=True))
    assert find_metric("map@3").score(pl.Series(y), predicted) == pytest.approx(plain_map(lists, 3))


@given(SEEDS, st.integers(1, 3), st.sampled_from([1e-3, 1, 1e9]))
def test_weighted_regression_metrics_equal_scikit_learns(seed, targets, scale):
    random = np.random.default_rng(seed)
    (y, values), weights = (
        scale * random.lognormal(size=(2, 20, targets)),
        random.integers(1, 4, 20),
    )
    series = pl.Series(y if targets > 1 else y[:, 0])
    for name, reference in {
        "rmse": sk.root_mean_squared_error,
        "rmsle": sk.root_mean_squared_log_error,
        "mae": sk.mean_absolute_error,
        "r2": sk.r2_score,
    }.items():
        scorer = find_metric(name).scorer(series, Values(values, tuple("abc"[:targets])))
        assert scorer(weights) == pytest.approx(reference(y, values, sample_weight=weights)), name


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_huge_and_tiny_targets_score_like_ordinary_ones(unit):
    y, predicted = np.array([1.0, 2, 4]), np.array([[1.5], [2], [3]])
    for name, power in (("rmse", 1), ("mae", 1), ("r2", 0)):
        plain, scaled = (
            find_metric(name).score(pl.Series(y * u), Values(predicted * u, ("y",)))
            for u in (1, unit)
        )
        assert scaled / unit**power == pytest.approx(plain)


def test_a_constant_for_each_fold_earns_nothing_from_a_drifting_base_rate():
    random, fold = np.random.default_rng(0), np.repeat(np.arange(5), 200)
    y, rate = pl.Series(1 * (random.random(1000) < 0.1 + fold / 5)), 0.1 + fold / 5
    for name, predicted, chance in [
        ("auc", Probabilities(rate), 0.5),
        ("kappa", Probabilities(rate), 0),
        ("r2", Values(rate[:, None], ("y",)), 0),
    ]:
        assert find_metric(name).score(y, predicted) > chance + 0.2
        assert chance - 0.02 < find_metric(name).score(y, predicted, fold) <= chance + 1e-9


@pytest.mark.parametrize("name", ["f1", "macro-f1", "kappa"])
def test_a_threshold_is_tuned_on_other_folds(name):
    random, metric, fold = np.random.default_rng(0), find_metric(name), np.arange(3000) % 3
    proba = random.beta(1, 8, 3000)
    y, oof = 1 * (random.random(3000) < proba), Probabilities(proba)
    validation = Validation(pl.Series(y), fold, np.arange(3000))
    assert metric.cv_score(validation, oof) > metric.score(validation.y, oof) + 0.05
    flipped = Validation(pl.Series(np.where(fold == 0, 1 - y, y)), fold, np.arange(3000))
    before, after = (metric.decide_oof(one, oof).values for one in (validation, flipped))
    assert (before == after)[fold == 0].all() and not (before == after).all()

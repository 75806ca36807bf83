"""Relative errors, correlations and balanced scores, against references, with row weights."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as sk

from competition.core.metrics import find_metric
from models.predictions import ClassProbabilities, Probabilities, Values

SEEDS = st.integers(0, 10**6)


def lorenz_gini(y, p):
    """Kaggle's definition, averaged over the best and the worst order of tied predictions."""

    def area(order):
        return np.cumsum(y[order]).sum() - y.sum() * (len(y) + 1) / 2

    return (area(np.lexsort((y, -p))) + area(np.lexsort((-y, -p)))) / 2 / area(np.argsort(-y))


REFERENCES = {
    "smape": lambda y, p: np.mean(
        [200 * abs(a - b) / (abs(a) + abs(b)) if a or b else 0 for a, b in zip(y, p, strict=True)]
    ),
    "mape": lambda y, p: sk.mean_absolute_percentage_error(y[y != 0], p[y != 0]),
    "rmspe": lambda y, p: np.sqrt(np.mean((1 - p[y != 0] / y[y != 0]) ** 2)),
    "medae": sk.median_absolute_error,
    "pearson": lambda y, p: stats.pearsonr(y, p)[0],
    "spearman": lambda y, p: stats.spearmanr(y, p)[0],
    "gini": lorenz_gini,
}


@given(SEEDS, st.integers(1, 3), st.sampled_from([1e-9, 1, 1e30]), st.sampled_from([0, 6]))
def test_a_weight_counts_like_copies_of_a_row(seed, targets, unit, decimals):
    """With zeros, negative values and ties. Only the ratios between the weights matter."""
    random = np.random.default_rng(seed)
    y, p = unit * random.normal(1, 2, (2, 30, targets)).round(decimals)
    copies = random.integers(0, 4, 30)
    y[:2], p[:2], copies[:2] = [[unit], [2 * unit]], [[0], [unit]], 1
    series, predicted = pl.Series(y if targets > 1 else y[:, 0]), Values(p, tuple("abc"[:targets]))
    for name, reference in REFERENCES.items():
        expected = np.mean(list(map(reference, y.repeat(copies, 0).T, p.repeat(copies, 0).T)))
        found = find_metric(name).scorer(series, predicted)(0.1 * copies)
        assert found == pytest.approx(expected, abs=1e-9 * (unit if name == "medae" else 1)), name


@given(SEEDS)
def test_two_classes(seed):
    random = np.random.default_rng(seed)
    y, weights = np.append([0, 1], random.integers(2, size=20)), random.uniform(0.1, 3, 22)
    p = np.append([0.1, 0.9], random.random(20).round(1))
    covariance = np.cov(y, p, aweights=weights)
    for name, expected in {
        "average-precision": sk.average_precision_score(y, p, sample_weight=weights),
        "gini": 2 * sk.roc_auc_score(y, p, sample_weight=weights) - 1,
        "pearson": covariance[0, 1] / np.sqrt(covariance.diagonal().prod()),
        "mcc": sk.matthews_corrcoef(y, p >= 0.5, sample_weight=weights),
        "balanced-accuracy": sk.balanced_accuracy_score(y, p >= 0.5, sample_weight=weights),
    }.items():
        found = find_metric(name).scorer(pl.Series(y), Probabilities(p))(weights)
        assert found == pytest.approx(expected, abs=1e-9), name


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
@given(SEEDS, st.integers(3, 7))
def test_many_classes(seed, classes):
    random = np.random.default_rng(seed)
    y, weights = np.append([0, 2], random.integers(classes, size=12)), random.uniform(0.1, 3, 14)
    predicted = ClassProbabilities(random.dirichlet([1] * classes, 14), tuple("abcdefg"[:classes]))
    references = {"mcc": sk.matthews_corrcoef, "balanced-accuracy": sk.balanced_accuracy_score}
    for name, reference in references.items():
        expected = reference(y, predicted.most_likely(), sample_weight=weights)
        found = find_metric(name).scorer(pl.Series(y), predicted)(weights)
        assert found == pytest.approx(expected, abs=1e-6), name


@pytest.mark.parametrize("name", ["pearson", "spearman", "gini"])
def test_a_constant_has_no_correlation(name):
    metric, varied, constant = find_metric(name), np.arange(7.0), np.full(7, 0.1)
    assert metric.score(pl.Series(varied), Values(constant[:, None], ("y",))) == 0
    assert np.isnan(metric.score(pl.Series(constant), Values(varied[:, None], ("y",))))

import numpy as np
import polars as pl
import pytest
from scipy.stats import rankdata

from competition.core.metrics import find_metric
from competition.ensemble.stacker import fit_stacker, stack
from models.predictions import ClassProbabilities, Probabilities, Values
from models.stacking import fit_logistic_blend


def test_it_undoes_a_members_overconfidence():
    random = np.random.default_rng(0)
    true = random.dirichlet(np.ones(3), 5000)
    y, metric = pl.Series([random.choice(3, p=row) for row in true]), find_metric("logloss")
    for honest, labels in [
        (ClassProbabilities(true, ("a", "b", "c")), y),
        (Probabilities(true[:, 0]), (y == 0).cast(pl.Int64)),
    ]:
        sharp = honest.link().inverse_link(2)
        weights, intercept = fit_stacker([sharp], labels, metric)
        assert weights == pytest.approx([0.5], abs=0.05)
        stacked = stack([sharp], weights, intercept, metric)
        assert stacked.values == pytest.approx(honest.values, abs=0.03)


def test_under_rmsle_values_are_added_as_logarithms():
    logs, metric = np.random.default_rng(0).uniform(0, 3, (2, 50, 1)), find_metric("rmsle")
    parts = [Values(np.expm1(log), ("y",)) for log in logs]
    y = np.expm1(0.5 * logs[0] + 2 * logs[1])
    weights, intercept = fit_stacker(parts, pl.Series(y[:, 0]), metric)
    assert weights == pytest.approx([0.5, 2])
    assert stack(parts, weights, intercept, metric).values == pytest.approx(y)


def test_similarity_is_spearmans_correlation_with_ties():
    first, second = np.random.default_rng(0).integers(4, size=(2, 30, 3)).astype(float)
    ranks = [rankdata(values, axis=0).ravel() for values in (first, second)]
    parts = [Values(values, ("a", "b", "c")) for values in (first, second)]
    assert Values.similarity(parts) == pytest.approx(np.corrcoef(ranks))


def test_it_reaches_the_optimum_among_correlated_members():
    random = np.random.default_rng(0)
    true = random.normal(0, 2, 20_000)
    y = random.random(len(true)) < 1 / (1 + np.exp(-true))
    logits = true[:, None] + random.normal(size=(len(y), 8)) * np.geomspace(0.01, 0.1, 8)
    weights = fit_logistic_blend(logits, y, l2=5).weights
    errors = 1 / (1 + np.exp(-logits @ weights)) - y
    gradient = (errors @ logits + 5 * (weights - 1 / 8)) / len(y)
    assert np.abs(gradient[weights > 0]).max() < 2e-6

"""Metrics of several labels in a row, against scikit-learn and the hosts' MAP@k."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from competition.core.metrics import find_metric
from models.predictions import Candidates, LabelProbabilities

NAMES = tuple("abcd")
ITEMS = st.lists(st.sampled_from("abcdefg"), max_size=6)
REFERENCES = {
    "auc": sk.roc_auc_score,
    "logloss": lambda y, p, **w: np.mean(
        [sk.log_loss(*c, **w) for c in zip(y.T, p.T, strict=True)]
    ),
    "f1": lambda y, p, **w: sk.f1_score(y, p >= 0.5, average="micro", **w),
    "micro-f1": lambda y, p, **w: sk.f1_score(y, p >= 0.5, average="micro", **w),
    "macro-f1": lambda y, p, **w: sk.f1_score(y, p >= 0.5, average="macro", **w),
    "samples-f1": lambda y, p, **w: sk.f1_score(
        y, p >= 0.5, average="samples", zero_division=1, **w
    ),
}


def host_average_precision(right, guesses, k):
    hits = [at for at, item in enumerate(guesses[:k]) if item in right and item not in guesses[:at]]
    return sum((n + 1) / (at + 1) for n, at in enumerate(hits)) / min(len(set(right)), k)


@pytest.mark.parametrize("name", REFERENCES)
@pytest.mark.parametrize("seed", range(5))
def test_it_agrees_with_scikit_learn(name, seed):
    random = np.random.default_rng(seed)
    y = (random.random((60, 4)) < 0.3).astype(np.int8)
    p, weights = random.integers(1, 10, y.shape) / 10, random.random(60)
    score = find_metric(name).score(pl.Series(y), LabelProbabilities(p, NAMES), weights=weights)
    assert score == pytest.approx(REFERENCES[name](y, p, sample_weight=weights))


@given(st.lists(st.tuples(ITEMS, ITEMS), min_size=1, max_size=8), st.integers(1, 5))
def test_map_of_item_lists_is_the_hosts(rows, k):
    rows = [(["a", "z"], ["b", "a", "a"]), *rows]
    right, guesses = (pl.Series(part, dtype=pl.List(pl.String)) for part in zip(*rows, strict=True))
    score = find_metric(f"map@{k}").score(right, Candidates.from_frame(guesses.to_frame("items")))
    assert score == pytest.approx(np.mean([host_average_precision(*r, k) for r in rows if r[0]]))


@pytest.mark.parametrize("k", [1, 2, 6])
def test_map_of_labels_is_the_hosts(k):
    random = np.random.default_rng(0)
    y, p = (random.random((60, 4)) < 0.4).astype(np.int8), random.random((60, 4))
    rows = [(np.flatnonzero(t), list(np.argsort(-s))) for t, s in zip(y, p, strict=True) if t.any()]
    score = find_metric(f"map@{k}").score(pl.Series(y), LabelProbabilities(p, NAMES))
    assert score == pytest.approx(np.mean([host_average_precision(*row, k) for row in rows]))


def test_auc_leaves_out_a_constant_label():
    y, p = np.array([[0, 0], [1, 0]]), np.array([[0.2, 0.9], [0.8, 0.1]])
    assert find_metric("auc").score(pl.Series(y), LabelProbabilities(p, NAMES[:2])) == 1


@pytest.mark.parametrize("name", ["micro-f1", "macro-f1", "samples-f1"])
def test_tuned_thresholds_beat_a_half_on_new_rows(name):
    random, metric = np.random.default_rng(0), find_metric(name)
    p = random.random((6000, 4)) ** 2 * [0.6, 0.5, 0.3, 0.1]
    y = (random.random(p.shape) < p).astype(np.int8)
    y, p = y[y.any(axis=1)], p[y.any(axis=1)]
    old, new = (LabelProbabilities(part, NAMES) for part in (p[::2], p[1::2]))
    for known, oof in ((y[::2], old), (y[:0], old.take(np.arange(0)))):
        decided, answers = metric.decide(new, pl.Series(known), oof), pl.Series(y[1::2])
        assert metric.score(answers, decided) > metric.score(answers, new) + 0.1

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from competition.core.bootstrap import resampled_weights, standard_error
from competition.core.metrics import find_metric
from models.predictions import Candidates, Probabilities

IDS = st.sampled_from(["1", "01", "2", "3", "4", "5", "6", "NA"])
RANKED = st.lists(st.tuples(IDS, st.lists(IDS, min_size=1, max_size=8)), min_size=1, max_size=20)
CHANCES = st.sampled_from([0.01, 0.2, 0.5, 0.7]) | st.floats(0.001, 0.999)
METRICS = st.lists(st.tuples(st.integers(0, 1), CHANCES, st.integers(1, 3)), max_size=30)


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


@given(METRICS)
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

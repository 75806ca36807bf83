import numpy as np
import polars as pl
import pytest

from competition.core.metrics import find_metric
from models.predictions import Probabilities


@pytest.mark.parametrize("name", ["f1", "macro-f1", "kappa"])
def test_a_rule_tuned_without_labels_is_nearly_as_good_as_one_tuned_on_them(name):
    random = np.random.default_rng(0)
    predicted = Probabilities(random.beta(1, 7, 4000))
    y, metric = pl.Series((random.random(4000) < predicted.values) * 1), find_metric(name)
    blind = metric.score(y, metric.decide(predicted, y.clear(), predicted.take(np.arange(0))))
    assert blind > metric.score(y, metric.decide(predicted, y, predicted)) - 0.02
    assert blind > metric.score(y, predicted) + 0.05

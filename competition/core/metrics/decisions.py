"""Rules from probabilities to labels, for the metrics that the most likely class does not suit.

Each has one parameter, so that it cannot follow the noise of the rows that tune it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from competition.core.metrics import formulas
from models.predictions import Array, Probabilities

Rule = Callable[[Any], Array]  # from predictions to class codes
MIN_DRAWS = 5_000


def draw_labels(predicted: Any) -> tuple[pl.Series, Any]:
    """Labels drawn from the predicted probabilities, and the predictions that go with them."""
    repeated = predicted.take(np.resize(np.arange(len(predicted)), max(len(predicted), MIN_DRAWS)))
    cumulative = np.cumsum(repeated.by_class(), axis=1)[:, :-1]
    draws = np.random.default_rng(0).random((len(repeated), 1))
    return pl.Series((draws >= cumulative).sum(axis=1)), repeated


def tune_threshold(y: Array, predicted: Probabilities) -> Rule:
    """For F1: the threshold with the best score, smoothed over its neighbours."""
    levels, level = np.unique(predicted.values, return_inverse=True)
    hits, called = (np.cumsum(np.bincount(level, w)[::-1])[::-1] for w in (y, None))
    scores = 2 * hits / (called + y.sum())
    reach = min(int(y.sum()), len(levels)) // 20
    sums = np.cumsum(np.pad(scores, (reach + 1, reach), mode="edge"))
    best = int(np.argmax(sums[2 * reach + 1 :] - sums[: len(scores)]))
    threshold = (levels[best] + levels[best - 1]) / 2 if best else levels[0] / 2
    return lambda new: (new.values >= threshold).astype(np.int64)


def tune_class_weights(y: Array, predicted: Any) -> Rule:
    """For macro-F1, which favours rare classes: divide by a power of each class's frequency."""
    counts = np.bincount(y, minlength=predicted.by_class().shape[1]) + 1.0

    def rule(power: float) -> Rule:
        return lambda new: np.argmax(new.by_class() / counts**power, axis=1)

    return _best([rule(power) for power in np.linspace(0, 1, 11)], formulas.macro_f1, y, predicted)


def tune_rounding(y: Array, predicted: Any) -> Rule:
    """For kappa: round the expected class, stretched to the mean and the spread of the labels.

    Among linear maps, that one has the highest quadratic kappa.
    """
    expected = formulas.expected_class(predicted)
    # The limit keeps the noise of a nearly constant prediction from being spread over all classes.
    stretch = min(y.std() / max(expected.std(), 1e-9), 5.0)

    def rule(new: Any) -> Array:
        stretched = y.mean() + stretch * (formulas.expected_class(new) - expected.mean())
        return np.asarray(np.clip(np.rint(stretched), y.min(), y.max()), dtype=np.int64)

    return rule


def _best(
    rules: list[Rule], formula: Callable[[Array, Array], formulas.Scorer], y: Array, predicted: Any
) -> Rule:
    return max(rules, key=lambda rule: formula(y, rule(predicted))(np.ones(len(y))))

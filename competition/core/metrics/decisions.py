"""Rules from probabilities to labels, for the metrics that the most likely class does not suit.

Each has one parameter, so that it cannot follow the noise of the rows that tune it.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from competition.core.metrics import formulas
from competition.core.metrics.formulas import Scorer, classified, dense
from features.arrays import Array
from models.predictions import Predictions, Probabilities

Rule = Callable[[Predictions], Array]  # from predictions to class codes, or to adjusted values
Gain = Callable[[Array, Array], float]  # from the truth and a rule's output; more is better
MIN_GAIN = 0.03  # the share by which a rule must beat the plain one
SHARES = np.linspace(0, 1, 21)
MIN_DRAWS = 5_000


def draw_labels(predicted: Predictions) -> tuple[pl.Series, Predictions]:
    """Labels drawn from the predicted probabilities, and the predictions that go with them."""
    repeated = predicted.take(np.resize(np.arange(len(predicted)), max(len(predicted), MIN_DRAWS)))
    cumulative = np.cumsum(classified(repeated).by_class(), axis=-1)[..., :-1]
    draws = np.random.default_rng(0).random((*cumulative.shape[:-1], 1))
    return pl.Series((draws >= cumulative).sum(axis=-1)), repeated


def tune_threshold(y: Array, predicted: Predictions) -> Rule:
    """For F1: the threshold with the best score, smoothed over its neighbours."""
    return partial(_above, _best_threshold(y.ravel(), dense(predicted).values.ravel()))


def tune_micro_f1(y: Array, predicted: Predictions) -> Rule:
    return _most_likely if y.ndim == 1 else tune_threshold(y, predicted)


def tune_macro_f1(y: Array, predicted: Predictions) -> Rule:
    """Weights for classes. Of several labels, each has an F1, and so a threshold, of its own."""
    if y.ndim == 1:
        return tune_class_weights(formulas.macro_f1, y, predicted)
    pairs = zip(y.T, dense(predicted).values.T, strict=True)
    return partial(_above, np.array([_best_threshold(t, p) if t.any() else 0.5 for t, p in pairs]))


def tune_samples_f1(y: Array, predicted: Predictions) -> Rule:
    """For F1 by row: one threshold. The likeliest label stays, unless some rows have none."""
    if y.ndim == 1:
        return _most_likely

    def rule(threshold: float, new: Predictions) -> Array:
        highest = dense(new).values.max(axis=1, keepdims=True)
        return _above(np.minimum(threshold, highest) if always_labelled else threshold, new)

    always_labelled, weights = y.any(axis=1).all(), np.ones(len(y))
    rules: list[Rule] = [partial(rule, threshold) for threshold in SHARES[1:-1]]
    return max(rules, key=lambda rule: formulas.samples_f1(y, rule(predicted))(weights))


def _best_threshold(y: Array, values: Array) -> float:
    levels, level = np.unique(values, return_inverse=True)
    hits, called = (np.cumsum(np.bincount(level, w)[::-1])[::-1] for w in (y, None))
    scores = 2 * hits / (called + y.sum())
    reach = min(int(y.sum()), len(levels)) // 20
    sums = np.cumsum(np.pad(scores, (reach + 1, reach), mode="edge"))
    best = int(np.argmax(sums[2 * reach + 1 :] - sums[: len(scores)]))
    return float((levels[best] + levels[best - 1]) / 2 if best else levels[0] / 2)


def tune_class_weights(
    formula: Callable[[Array, Array], Scorer], y: Array, predicted: Predictions
) -> Rule:
    """For a metric that favours rare classes: divide by a power of each class's frequency."""
    rules, weights = _class_weightings(y, predicted), np.ones(len(y))
    return max(rules, key=lambda rule: formula(y, rule(predicted))(weights))


def tune_balance(y: Array, predicted: Predictions) -> Rule:
    """For balanced accuracy: divide by each class's frequency, which is best if calibrated."""
    rules, weights = _class_weightings(y, predicted)[::-1], np.ones(len(y))
    gains = [formulas.balanced_accuracy(y, rule(predicted))(weights) for rule in rules]
    return rules[_clearly_best(gains)]


def tune_rounding(y: Array, predicted: Predictions) -> Rule:
    """For kappa: round the expected class, stretched to the mean and the spread of the labels.

    Among linear maps, that one has the highest quadratic kappa.
    """
    expected = formulas.expected_class(predicted)
    # The limit keeps the noise of a nearly constant prediction from being spread over all classes.
    stretch = min(y.std() / max(expected.std(), 1e-9), 5.0)

    def rule(new: Predictions) -> Array:
        stretched = y.mean() + stretch * (formulas.expected_class(new) - expected.mean())
        return np.asarray(np.clip(np.rint(stretched), y.min(), y.max()), dtype=np.int64)

    return rule


def tune_labels(gain: Gain, y: Array, predicted: Predictions) -> Rule:
    """For any metric of labels: the best of the thresholds, or of the rules for many classes."""
    if isinstance(predicted, Probabilities):
        positives = predicted.values[y == 1]
        cuts = np.quantile(positives, SHARES) if len(positives) else []
        rules: list[Rule] = [partial(_above, cut) for cut in (0.5, *cuts)]
    else:
        rules = [*_class_weightings(y, predicted), _median_class, tune_rounding(y, predicted)]
    return rules[_clearly_best([gain(y, rule(predicted)) for rule in rules])]


def _clearly_best(gains: list[float]) -> int:
    """The first rule, unless another beats it by a margin. That limits overfitting."""
    best = int(np.argmax(gains))
    return best if gains[best] - gains[0] >= MIN_GAIN * abs(gains[0]) else 0


def _class_weightings(y: Array, predicted: Predictions) -> list[Rule]:
    counts = np.bincount(y, minlength=classified(predicted).by_class().shape[1]) + 1.0

    def rule(power: float) -> Rule:
        return lambda new: np.argmax(classified(new).by_class() / counts**power, axis=1)

    return [rule(power) for power in np.linspace(0, 1, 11)]


def _above(threshold: float | Array, predicted: Predictions) -> Array:
    return (dense(predicted).values >= threshold).astype(np.int64)


def _most_likely(predicted: Predictions) -> Array:
    return classified(predicted).most_likely()


def _median_class(predicted: Predictions) -> Array:
    return np.asarray(np.argmax(np.cumsum(classified(predicted).by_class(), axis=1) >= 0.5, axis=1))

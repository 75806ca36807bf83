"""The metrics' formulas. Property tests hold them to scikit-learn's.

A formula turns the truth and the predictions into a scorer: a function from row weights to the
score. A bootstrap then costs one pass over the rows for each resample, with no sorting or checking.
"""

from collections.abc import Callable

import numpy as np
import polars as pl

from features.arrays import Array
from models.predictions import Candidates, ClassProbabilities, Dense, Predictions, Probabilities

Scorer = Callable[[Array], float]
Formula = Callable[[pl.Series, Predictions], Scorer]
Classified = Probabilities | ClassProbabilities


def dense(predicted: Predictions) -> Dense:
    """Narrows the type. A task offers only the metrics that suit its predictions."""
    assert isinstance(predicted, Dense)
    return predicted


def classified(predicted: Predictions) -> Classified:
    assert isinstance(predicted, Classified)
    return predicted


def ratio(above: Array, below: Array | float = 1.0, undefined: float = np.nan) -> Scorer:
    # np.sum and not a dot product, whose rounding depends on the number of BLAS threads.
    def scorer(weights: Array) -> float:
        total = np.sum(weights * below)
        return float(np.sum(weights * above) / total) if total else undefined

    return scorer


def mean_average_precision(y: pl.Series, predicted: Predictions, k: int) -> Scorer:
    """With one right answer, a row's average precision is its reciprocal rank."""
    assert isinstance(predicted, Candidates | ClassProbabilities)
    return ratio(predicted.reciprocal_ranks(y, k))


def auc(y: pl.Series, predicted: Predictions) -> Scorer:
    return roc_auc(y.to_numpy(), dense(predicted).values)


def roc_auc(y: Array, scores: Array) -> Scorer:
    level = np.unique(scores, return_inverse=True)[1]
    cell, size = 2 * level + y, 2 * int(level.max(initial=0)) + 2

    def scorer(weights: Array) -> float:
        negative, positive = np.bincount(cell, weights, size).reshape(-1, 2).T
        pairs = positive.sum() * negative.sum()
        wins = np.sum(positive * (np.cumsum(negative) - negative / 2))  # a tie counts half
        return float(wins / pairs) if pairs else np.nan

    return scorer


def average_precision(y: pl.Series, predicted: Predictions) -> Scorer:
    """The area under the precision-recall curve, in steps. Tied rows are called together."""
    level, true = np.unique(-dense(predicted).values, return_inverse=True)[1], y.to_numpy()

    def scorer(weights: Array) -> float:
        hits, called = np.bincount(level, weights * true), np.cumsum(np.bincount(level, weights))
        precisions = np.cumsum(hits)[hits > 0] / called[hits > 0]
        return ratio(precisions)(hits[hits > 0])

    return scorer


def true_class_probability(y: pl.Series, predicted: Predictions) -> Array:
    return np.asarray(classified(predicted).by_class()[np.arange(len(y)), y.to_numpy()])


def log_loss(y: pl.Series, predicted: Predictions) -> Scorer:
    return ratio(-np.log(np.maximum(true_class_probability(y, predicted), 1e-15)))


def expected_class(predicted: Predictions) -> Array:
    """Where the classes are in order: each row's mean class code."""
    by_class = classified(predicted).by_class()
    return np.asarray(np.sum(by_class * np.arange(by_class.shape[1]), axis=1))


def ordinal_error(y: pl.Series, predicted: Predictions) -> Scorer:
    return ratio((expected_class(predicted) - y.to_numpy()) ** 2)


def of_labels(formula: Callable[[Array, Array], Scorer]) -> Formula:
    """A formula of class codes, applied to each row's most likely class."""
    return lambda y, predicted: formula(
        y.to_numpy().astype(np.int64), classified(predicted).most_likely()
    )


def accuracy(y: Array, y_pred: Array) -> Scorer:
    return ratio(y == y_pred)


def balanced_accuracy(y: Array, y_pred: Array) -> Scorer:
    """The mean recall of the classes that are true in some row."""
    right = y == y_pred

    def scorer(weights: Array) -> float:
        hits, sizes = np.bincount(y, weights * right), np.bincount(y, weights)
        return float(np.mean(hits[sizes > 0] / sizes[sizes > 0])) if sizes.any() else np.nan

    return scorer


def precision(y: Array, y_pred: Array) -> Scorer:
    return ratio(y * y_pred, y_pred, 0)


def recall(y: Array, y_pred: Array) -> Scorer:
    return ratio(y * y_pred, y, 0)


def f1(y: Array, y_pred: Array) -> Scorer:
    return ratio(2 * y * y_pred, y + y_pred, 0)


def macro_f1(y: Array, y_pred: Array) -> Scorer:
    """Over the classes that are true or predicted in some row."""
    size, right = int(max(y.max(initial=0), y_pred.max(initial=0))) + 1, y == y_pred

    def scorer(weights: Array) -> float:
        both = np.bincount(y, weights, size) + np.bincount(y_pred, weights, size)
        hits, present = np.bincount(y, weights * right, size), both > 0
        return float(np.mean(2 * hits[present] / both[present])) if present.any() else np.nan

    return scorer


def quadratic_kappa(y: Array, y_pred: Array) -> Scorer:
    """As in scikit-learn, distances count only the classes that are true or predicted."""
    true, predicted = np.split(np.unique(np.append(y, y_pred), return_inverse=True)[1], 2)
    terms = (true, predicted, true**2 + predicted**2, (true - predicted) ** 2)
    means = [ratio(term) for term in terms]

    def scorer(weights: Array) -> float:
        first, second, squares, observed = (mean(weights) for mean in means)
        by_chance = squares - 2 * first * second
        return 1 - observed / by_chance if by_chance > 1e-12 else np.nan

    return scorer


def of_values(formula: Callable[[Array, Array], Scorer]) -> Formula:
    """A formula of one target, averaged over the targets."""

    def over_targets(y: pl.Series, predicted: Predictions) -> Scorer:
        values = dense(predicted)
        columns = (a.reshape(len(y), values.width).T for a in (values.perfect(y), values.values))
        scorers = list(map(formula, *columns))
        return lambda weights: sum(scorer(weights) for scorer in scorers) / len(scorers)

    return over_targets


def rmse(y: Array, y_pred: Array) -> Scorer:
    squared = ratio((y - y_pred) ** 2)
    return lambda weights: float(np.sqrt(squared(weights)))


def rmsle(y: Array, y_pred: Array) -> Scorer:
    """A negative prediction counts as 0, which is how a submission holds it."""
    return rmse(np.log1p(y), np.log1p(np.maximum(y_pred, 0)))


def mae(y: Array, y_pred: Array) -> Scorer:
    return ratio(np.abs(y - y_pred))


def r2(y: Array, y_pred: Array) -> Scorer:
    centred = y - np.median(y)
    error, mean, square = ratio((y - y_pred) ** 2), ratio(centred), ratio(centred**2)

    def scorer(weights: Array) -> float:
        variance = square(weights) - mean(weights) ** 2
        return 1 - error(weights) / variance if variance > 1e-12 * square(weights) else np.nan

    return scorer

"""Correlations. Constant predictions score 0, and a constant truth has no score."""

from collections.abc import Callable

import numpy as np

from competition.core.metrics.formulas import Scorer
from features.arrays import Array


def pearson(y: Array, y_pred: Array) -> Scorer:
    return lambda weights: _correlation(y, y_pred, weights)


def spearman(y: Array, y_pred: Array) -> Scorer:
    true, predicted = _ranker(y), _ranker(y_pred)
    return lambda weights: _correlation(true(weights), predicted(weights), weights)


def gini(y: Array, y_pred: Array) -> Scorer:
    """Normalised, so 2 AUC - 1 for two classes. Tied predictions get the mean of their orders."""
    true, predicted = _ranker(y), _ranker(y_pred)

    def scorer(weights: Array) -> float:
        if _is_constant(y, weights):
            return np.nan
        excess = weights * _centred(y, weights)
        found, best = (np.sum(excess * _centred(r(weights), weights)) for r in (predicted, true))
        return 0.0 if _is_constant(y_pred, weights) else float(found / best)

    return scorer


def matthews(y: Array, y_pred: Array) -> Scorer:
    """Of class codes, for any number of classes. As in scikit-learn, it is 0 where undefined."""
    size, right = int(max(y.max(initial=0), y_pred.max(initial=0))) + 1, y == y_pred

    def scorer(weights: Array) -> float:
        if not (total := weights.sum()):
            return np.nan
        true, predicted = (np.bincount(codes, weights, size) / total for codes in (y, y_pred))
        if min(np.count_nonzero(true), np.count_nonzero(predicted)) < 2:
            return 0.0
        spread = np.sqrt((1 - np.sum(true**2)) * (1 - np.sum(predicted**2)))
        return float((np.sum(weights * right) / total - np.sum(true * predicted)) / spread)

    return scorer


def _ranker(values: Array) -> Callable[[Array], Array]:
    """From row weights to each row's rank: the weight below it, and half of that level with it."""
    level = np.unique(values, return_inverse=True)[1]

    def ranks(weights: Array) -> Array:
        mass = np.bincount(level, weights)
        return np.asarray((np.cumsum(mass) - mass / 2)[level])

    return ranks


def _correlation(y: Array, y_pred: Array, weights: Array) -> float:
    if _is_constant(y, weights):
        return np.nan
    if _is_constant(y_pred, weights):
        return 0.0
    true, predicted = _centred(y, weights), _centred(y_pred, weights)
    spread = np.sqrt(np.sum(weights * true**2)) * np.sqrt(np.sum(weights * predicted**2))
    return float(np.sum(weights * true * predicted) / spread)


def _centred(values: Array, weights: Array) -> Array:
    return np.asarray(values - np.average(values, weights=weights))


def _is_constant(values: Array, weights: Array) -> bool:
    counted = values[weights > 0]
    return bool((counted == counted[:1]).all())

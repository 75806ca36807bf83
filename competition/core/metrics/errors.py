"""Relative errors, and the median error. Like all formulas, they return a function of weights."""

import numpy as np

from competition.core.metrics.formulas import Scorer, ratio
from features.arrays import Array


def smape(y: Array, y_pred: Array) -> Scorer:
    """In percent, from 0 to 200. A row in which both are 0 has no error."""
    return ratio(200 * _share(y - y_pred, np.abs(y) + np.abs(y_pred)))


def smooth_smape(y: Array, y_pred: Array) -> Scorer:
    """Without the jump from 0 to 200 where the truth is 0, which a cut removes later."""
    smallest = np.abs(y[y != 0]).min() if y.any() else 0
    return ratio(200 * _share(y - y_pred, np.where(y == 0, smallest, np.abs(y)) + np.abs(y_pred)))


def mape(y: Array, y_pred: Array) -> Scorer:
    """As a fraction. A row whose truth is 0 has no relative error, and is left out."""
    return ratio(_share(y - y_pred, y), y != 0)


def rmspe(y: Array, y_pred: Array) -> Scorer:
    """As a fraction, and without the rows whose truth is 0."""
    squared = ratio(_share(y - y_pred, y) ** 2, y != 0)
    return lambda weights: float(np.sqrt(squared(weights)))


def medae(y: Array, y_pred: Array) -> Scorer:
    """Where the weight splits evenly between two errors, their mean."""
    errors = np.abs(y - y_pred)
    order = np.argsort(errors)

    def scorer(weights: Array) -> float:
        if not weights.any():
            return np.nan
        below = np.cumsum(weights[order])
        middle = np.searchsorted(below, below[-1] / 2 * np.array([1 - 1e-12, 1 + 1e-12]))
        return float(errors[order[middle]].mean())

    return scorer


def _share(error: Array, size: Array) -> Array:
    return np.asarray(np.abs(np.divide(error, size, out=np.zeros(len(size)), where=size != 0)))

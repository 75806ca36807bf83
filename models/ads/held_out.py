"""Judging and calibrating a method inside its training rows."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.model_selection import StratifiedKFold

from models.predictions import Array

Splits = list[tuple[Array, Array]]  # the rows to learn from, and the rows held out
FEWEST = 10  # rows of each class, below which nothing can be judged


def inner_splits(y: Array, times: Array | None, folds: int, seed: int) -> Splits:
    """Forward in time where the rows allow it, since reposts flatter a random split.

    Otherwise `folds` stratified ones, or none if there are too few rows.
    """
    if not _enough(y):
        return []
    if times is not None and len(np.unique(times)) >= 5:
        periods = np.array_split(np.argsort(times, kind="stable"), 5)
        splits = [(np.sort(np.concatenate(periods[:at])), np.sort(periods[at])) for at in (2, 3, 4)]
        if _enough(y[splits[0][0]]):
            return splits
    return list(StratifiedKFold(folds, shuffle=True, random_state=seed).split(y, y))


def calibrate(scores: Array, y: Array, l2: float, least: float = 0.0) -> tuple[Array, float, float]:
    """Weights for the columns of `scores`, and a shift, that give log-odds; and their log loss.

    The weights are at least `least`, and `l2` draws them toward a plain mean.
    """
    design = np.column_stack([scores, np.ones(len(y))])
    count = scores.shape[1]
    equal = np.append(np.full(count, 1 / count), 0)

    def loss(weights: Array) -> tuple[float, Array]:
        total, away = design @ weights, weights - equal
        value = np.sum(np.logaddexp(0, total) - y * total) + l2 / 2 * away @ away
        return value, design.T @ (expit(total) - y) + l2 * away

    best = minimize(loss, equal, jac=True, bounds=[*[(least, None)] * count, (None, None)])
    return best.x[:-1], float(best.x[-1]), float(best.fun)


def _enough(y: Array) -> bool:
    return bool(np.bincount(y, minlength=2).min() >= FEWEST)

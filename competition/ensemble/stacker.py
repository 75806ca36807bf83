"""A stacker: logistic regression on the members' log odds, over two answers or over all items."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from competition.core.metrics import Metric
from competition.ensemble.oof_matrix import OofMatrix
from models.predictions import Array, Candidates, Predictions, Probabilities, mean

PULL = 5.0  # toward equal weights and no intercept; it matters on few rows, and between near twins
FLOOR = 1e-3  # the score of an item that a member does not list


def log_odds(predictions: Predictions) -> Predictions:
    """Against a no, or against an item that is not listed."""
    if isinstance(predictions, Candidates):
        return replace(predictions, scores=np.log1p(predictions.scores / FLOOR))
    values = np.clip(predictions.values, 1e-12, 1 - 1e-12)
    return Probabilities(np.log(values / (1 - values)))


def fit_stacker(table: OofMatrix, metric: Metric) -> tuple[Array, float]:
    """Weights, none negative, and an intercept for a binary contest."""
    from scipy.optimize import minimize

    scores, equal = table.scores.astype(float), np.full(table.members, 1 / table.members)
    start = np.append(equal, 0)
    pull = np.append(np.full(table.members, PULL), 10 * PULL)
    # Answers that have no cell have log odds of zero.
    others = (table.items or 2) - np.bincount(table.row, minlength=table.rows)

    def loss(point: Array) -> tuple[float, Array]:
        logits = np.clip(scores @ point[:-1] + point[-1], -500, 500)
        odds = np.exp(logits)
        totals = np.bincount(table.row, odds, table.rows) + others
        errors = odds / totals[table.row] - table.right
        value = np.log(totals).sum() - logits[table.right].sum()
        value += np.sum(pull * (point - start) ** 2) / 2
        slope = np.append(errors @ scores, errors.sum()) + pull * (point - start)
        return value / table.rows, slope / table.rows

    bounds = [*[(0, None)] * table.members, (None, None) if table.items is None else (0, 0)]
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7)
    *weights, intercept = found.x.round(4)
    return (np.array(weights), float(intercept)) if any(weights) else (equal, 0.0)


def stack(parts: Sequence[Predictions], weights: Sequence[float], intercept: float) -> Predictions:
    summed = mean(parts, weights)
    if isinstance(summed, Probabilities):
        logits = summed.values * sum(weights) + intercept
        return Probabilities(np.exp(-np.logaddexp(0, -logits)))
    odds = np.exp((summed.scores - summed.scores[:, :1]) * sum(weights)) * (summed.codes >= 0)
    return replace(summed, scores=odds / np.maximum(odds.sum(axis=1, keepdims=True), 1))

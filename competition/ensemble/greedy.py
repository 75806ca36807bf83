"""Greedy selection with replacement (Caruana and others, 2004)."""

from collections.abc import Callable, Sequence
from typing import cast

import numpy as np

from competition.core.metrics import Metric
from competition.core.validation import Validation
from features.arrays import Array
from features.weights import normalised, take, weighted
from models.predictions import Candidates, Dense, Predictions
from models.predictions.score_matrix import ScoreMatrix

STEPS = 20
# Each member as an array, and the score of a sum of so many of these. More is better.
Objective = tuple[Sequence[Array] | Array, Callable[[Array, int], float]]


def greedy(parts: Sequence[Predictions], validation: Validation, metric: Metric) -> Array:
    """Repeatedly add the member that helps most, and keep the best mix on the way."""
    if isinstance(parts[0], Candidates):
        members, score = _ranking_objective(cast(Sequence[Candidates], parts), validation, metric)
    else:
        members, score = _dense_objective(cast(Sequence[Dense], parts), validation, metric)
    total, counts = np.zeros_like(members[0]), np.zeros(len(parts))
    best, weights = -np.inf, np.full(len(parts), 1 / len(parts))
    for step in range(1, STEPS + 1):
        scores = np.nan_to_num([score(total + member, step) for member in members], nan=-np.inf)
        picked = int(np.argmax(scores))
        total += members[picked]
        counts[picked] += 1
        if scores[picked] > best + 1e-12:
            best, weights = scores[picked], counts / step
    return weights


def _dense_objective(parts: Sequence[Dense], validation: Validation, metric: Metric) -> Objective:
    def score(total: Array, count: int) -> float:
        mixed = metric.from_scale(parts[0].with_values(total / count))
        return metric.sign * metric.score_on(validation, mixed)

    return [metric.to_scale(part).values for part in parts], score


def _ranking_objective(
    parts: Sequence[Candidates], validation: Validation, metric: Metric
) -> Objective:
    """An array holds the right item's score in each row, and then each rival's lead over it.

    The right item's place is a count of leads, so nothing is sorted. A rival is an item that some
    member scores at least as high. No other item can pass the right one in any mix.
    """
    matrix, rows = ScoreMatrix.of(parts, validation.y), len(parts[0])
    right = np.zeros((rows, len(parts)), dtype=np.float32)
    right[matrix.row[matrix.correct]] = matrix.scores[np.flatnonzero(matrix.correct)].toarray()
    entries = matrix.scores.tocoo()
    rival = np.zeros(len(matrix.row), dtype=bool)
    rival[entries.row[entries.data >= right[matrix.row[entries.row], entries.col]]] = True
    cells = np.flatnonzero(rival & ~matrix.correct & (right.sum(axis=1) > 0)[matrix.row])
    row = matrix.row[cells]
    members = np.zeros((len(parts), rows + len(cells)), dtype=np.float32)
    for member, own, rivals in zip(members, right.T, matrix.scores[cells].T.tocsr(), strict=True):
        member[:rows], member[rows:] = own, rivals.toarray() - own[row]
    points = np.append(1 / np.arange(1, (metric.k or parts[0].width) + 1), 0)
    weights = normalised(validation.weights)

    def score(total: Array, count: int) -> float:
        ahead = np.bincount(row[np.flatnonzero(total[rows:] >= 0)], minlength=rows)
        listed = total[:rows] > 0
        earned = weighted(points.take(ahead[listed], mode="clip"), take(weights, listed))
        return float(np.sum(earned) / rows)

    return members, score

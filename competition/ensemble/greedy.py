"""Greedy selection with replacement (Caruana and others, 2004)."""

from collections.abc import Callable, Sequence
from typing import cast

import numpy as np

from competition.core.metrics import Metric
from competition.core.metrics.formulas import answer_counts
from competition.core.validation import Validation
from features.arrays import Array
from features.codes import one_hot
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
    """An array holds the score of each right item that is listed, and then its rivals' leads.

    A right item's place is a count of leads, so nothing is sorted. Its rivals are the items of its
    row that some member scores at least as high. No other item can pass it in any mix.
    """
    matrix, gain, k = ScoreMatrix.of(parts, validation.y), metric.gain, metric.k
    assert gain and k
    right = np.flatnonzero(matrix.correct)
    row, count, by_member = matrix.row[right], len(right), matrix.scores.T.tocsr()
    # Each right item is paired with every other item of its row.
    pairs = one_hot(matrix.row, len(parts[0])).T.tocsr()[row].tocoo()
    owner, rival = pairs.row, pairs.col
    own, can_pass = right[owner], np.zeros(len(rival), bool)
    for scores in (member.toarray() for member in by_member):
        theirs = scores[rival]
        can_pass |= (theirs > 0) & (theirs >= scores[own])
    owner, own, rival = (part[can_pass & (rival != own)] for part in (owner, own, rival))
    members = np.zeros((len(parts), count + len(rival)), dtype=np.float32)
    for member, scores in zip(members, (member.toarray() for member in by_member), strict=True):
        member[:count], member[count:] = scores[right], scores[rival] - scores[own]
    also_right = np.flatnonzero(matrix.correct[rival])
    answers, weights = answer_counts(validation.y)[row], take(normalised(validation.weights), row)

    def score(total: Array, _: int) -> float:
        leads = total[count:] >= 0
        place = np.bincount(owner[np.flatnonzero(leads)], minlength=count)
        hits = 1 + np.bincount(owner[also_right], leads[also_right], count)
        shown = (total[:count] > 0) & (place < k)
        earned = weighted(gain(place[shown], hits[shown], answers[shown], k), take(weights, shown))
        return float(np.sum(earned) / len(parts[0]))

    return members, score

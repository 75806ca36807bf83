"""Greedy selection with replacement (Caruana and others, 2004), on the contest's own metric."""

from collections.abc import Callable

import numpy as np
import polars as pl

from competition.core.metrics import Metric
from competition.ensemble.oof_matrix import OofMatrix
from competition.results.comparison import depth
from models.predictions import Array, Probabilities

STEPS = 20
# Each member as a vector, and the merit of a sum of so many of these. More is better.
Search = tuple[Array, Callable[[Array, int], float]]


def greedy(table: OofMatrix, metric: Metric) -> tuple[Array, float]:
    """Again and again add the member that helps most, and keep the best mix on the way."""
    vectors, merit = _binary(table, metric) if table.items is None else _ranking(table, metric)
    total, counts = np.zeros_like(vectors[0]), np.zeros(table.members)
    best, weights = -np.inf, np.full(table.members, 1 / table.members)
    for step in range(1, STEPS + 1):
        merits = [merit(total + vector, step) for vector in vectors]
        picked = int(np.argmax(merits))
        total += vectors[picked]
        counts[picked] += 1
        if merits[picked] > best + 1e-12:
            best, weights = merits[picked], counts / step
    return weights, 0.0


def _binary(table: OofMatrix, metric: Metric) -> Search:
    labels = pl.Series(table.right).cast(pl.Int8)

    def merit(total: Array, count: int) -> float:
        return metric.sign * metric.score(labels, Probabilities(total / count))

    return table.scores.T.toarray(order="C"), merit


def _ranking(table: OofMatrix, metric: Metric) -> Search:
    """A vector holds the right item's score in each row, and then each rival's lead over it.

    The right item's place is a count of leads, so nothing is sorted. An item that no member puts
    level with it can never pass it, which rules out most.
    """
    right = table.by_row(table.right)
    entries = table.scores.tocoo()
    level = entries.data >= right[table.row[entries.row], entries.col]
    rival = np.zeros(len(table.row), dtype=bool)
    rival[entries.row[level]] = True
    cells = np.flatnonzero(rival & ~table.right & (right.sum(axis=1) > 0)[table.row])
    row, rows, k = table.row[cells], table.rows, depth(metric)
    vectors = np.zeros((table.members, rows + len(cells)), dtype=np.float32)
    for vector, own, rivals in zip(vectors, right.T, table.scores[cells].T.tocsr(), strict=True):
        vector[:rows], vector[rows:] = own, rivals.toarray() - own[row]
    points = np.append(1 / np.arange(1, k + 1), 0)

    def merit(total: Array, count: int) -> float:
        ahead = np.bincount(row[np.flatnonzero(total[rows:] >= 0)], minlength=rows)
        return float(np.sum(points.take(ahead, mode="clip") * (total[:rows] > 0)) / rows)

    return vectors, merit

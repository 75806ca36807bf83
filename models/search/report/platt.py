"""Platt's scaling, for rows that stand for many clicks."""

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from features.arrays import Array
from features.sparse import tally
from models.search.report.losses import LOGISTIC


def stratified_folds(counts: sparse.csr_array, folds: int, seed: int) -> list[sparse.csr_array]:
    """Counts that add up to the given ones, with each class's clicks spread evenly."""
    pairs = counts.tocoo()
    rows, classes = (np.repeat(part, pairs.data.astype(int)) for part in (pairs.row, pairs.col))
    order = np.lexsort((np.random.default_rng(seed).random(len(rows)), classes))
    parts = (order[fold::folds] for fold in range(folds))
    return [tally(rows[part], classes[part], counts.shape) for part in parts]


def fit_sigmoids(margins: Array, counts: sparse.csc_array) -> tuple[Array, Array]:
    """Each class's slope and offset, in the probability sigmoid(slope × margin + offset)."""
    totals = counts.sum(axis=1, dtype=float)
    fitted = [
        _sigmoid(np.ascontiguousarray(margins[:, i]), counts[:, [i]].toarray()[:, 0], totals)
        for i in range(counts.shape[1])
    ]
    slopes, offsets = np.array(fitted).T
    return slopes, offsets


def _sigmoid(margins: Array, hits: Array, totals: Array) -> Array:
    positives, negatives = hits.sum(dtype=float), (totals - hits).sum()
    # Platt's targets stop short of 0 and 1, which keeps a rare class's sigmoid finite.
    targets = hits * (positives + 1) / (positives + 2) + (totals - hits) / (negatives + 2)

    def loss(point: Array) -> tuple[float, Array]:
        scores = point[0] * margins + point[1]
        terms = LOGISTIC.terms(scores[:, None], targets[:, None], totals[:, None])
        return terms.value[0], np.array([margins @ terms.gradient[:, 0], terms.gradient.sum()])

    start = [0, np.log((positives + 1) / (negatives + 1))]
    # A negative slope, which a few clicks can suggest, would reverse the ranking.
    result = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(0, None), (None, None)])
    return np.asarray(result.x)

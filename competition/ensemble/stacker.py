"""The stacker: a weighted sum of the members under their link, with no weight below 0."""

from collections.abc import Sequence
from functools import partial
from typing import cast

import numpy as np
import polars as pl

from competition.core.metrics import Metric
from competition.core.metrics.formulas import answer_counts
from features.arrays import Array
from features.weights import take
from models.predictions import Candidates, ClassProbabilities, Dense, Predictions, Probabilities
from models.predictions.score_matrix import ScoreMatrix
from models.stacking import fit_linear_blend, fit_logistic_blend

L2 = 5.0  # toward equal weights; it matters on few rows, and between correlated members


def fit_stacker(
    parts: Sequence[Predictions], y: pl.Series, metric: Metric, row_weights: Array | None = None
) -> tuple[Array, float]:
    """The weights and an intercept: by least squares for values, and otherwise by log loss."""
    like, linked = parts[0], [metric.to_scale(part).link() for part in parts]
    logistic = partial(fit_logistic_blend, row_weights=row_weights)
    if isinstance(like, Candidates):
        matrix = ScoreMatrix.of(cast(list[Candidates], linked), y)
        unlisted = len(like.names) - np.bincount(matrix.row, minlength=len(y))
        logits = matrix.scores.astype(float)
        shares = matrix.correct / answer_counts(y).clip(1)[matrix.row]
        blend = logistic(logits, shares, l2=L2, row=matrix.row, unlisted=unlisted)
        return blend.weights, 0.0
    assert isinstance(like, Dense)
    design = np.array([part.values.ravel() for part in cast(list[Dense], linked)]).T
    true = metric.to_scale(like.with_values(like.perfect(y))).values.ravel()
    if isinstance(like, Probabilities):
        # AUC needs no calibration, and gains from weights that stay nearer to equal ones.
        l2 = 20 * L2 if metric.needs == "ranking" else L2
        cell_weights = take(row_weights, np.repeat(np.arange(len(y)), like.width))
        blend = logistic(design, true, l2=l2, intercept_l2=10 * L2, row_weights=cell_weights)
        return blend.weights, blend.intercept
    if isinstance(like, ClassProbabilities):
        row = np.repeat(np.arange(len(y)), like.width)
        return logistic(design, true, l2=L2, row=row, unlisted=0.0).weights, 0.0
    return fit_linear_blend(design, true.reshape(len(y), -1), row_weights), 0.0


def stack(
    parts: Sequence[Predictions], weights: Array, intercept: float, metric: Metric
) -> Predictions:
    linked = [metric.to_scale(part).link() for part in parts]
    mean = type(parts[0]).mean(linked, weights.tolist())
    stacked: Predictions = metric.from_scale(mean.inverse_link(float(weights.sum()), intercept))
    return stacked

"""The stacker: a weighted sum of the members under their link, with no weight below 0."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import polars as pl

from competition.core.metrics import Metric
from features.arrays import Array
from models.predictions import Candidates, ClassProbabilities, Dense, Predictions, Probabilities
from models.predictions.score_matrix import ScoreMatrix
from models.stacking import fit_logistic_blend

L2 = 5.0  # toward equal weights; it matters on few rows, and between correlated members


def fit_stacker(parts: Sequence[Predictions], y: pl.Series, metric: Metric) -> tuple[Array, float]:
    """The weights and an intercept: by least squares for values, and otherwise by log loss."""
    like, linked = parts[0], [metric.to_scale(part).link() for part in parts]
    if isinstance(like, Candidates):
        matrix = ScoreMatrix.of(cast(list[Candidates], linked), y)
        unlisted = len(like.names) - np.bincount(matrix.row, minlength=len(y))
        logits = matrix.scores.astype(float)
        blend = fit_logistic_blend(logits, matrix.correct, l2=L2, row=matrix.row, unlisted=unlisted)
        return blend.weights, 0.0
    assert isinstance(like, Dense)
    design = np.array([part.values.ravel() for part in cast(list[Dense], linked)]).T
    true = metric.to_scale(like.with_values(like.perfect(y))).values.ravel()
    if isinstance(like, Probabilities):
        # AUC needs no calibration, and gains from weights that stay nearer to equal ones.
        l2 = 20 * L2 if metric.needs == "ranking" else L2
        blend = fit_logistic_blend(design, true, l2=l2, intercept_l2=10 * L2)
        return blend.weights, blend.intercept
    if isinstance(like, ClassProbabilities):
        row = np.repeat(np.arange(len(y)), like.width)
        return fit_logistic_blend(design, true, l2=L2, row=row, unlisted=0.0).weights, 0.0
    from scipy.optimize import nnls

    return nnls(design, true, maxiter=10_000)[0], 0.0


def stack(
    parts: Sequence[Predictions], weights: Array, intercept: float, metric: Metric
) -> Predictions:
    linked = [metric.to_scale(part).link() for part in parts]
    mean = type(parts[0]).mean(linked, weights.tolist())
    stacked: Predictions = metric.from_scale(mean.inverse_link(float(weights.sum()), intercept))
    return stacked

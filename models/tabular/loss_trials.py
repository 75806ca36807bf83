"""Quick out-of-fold predictions of numbers under several losses, by which one is chosen."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from features.arrays import Array
from features.context import Context, Loss
from features.tabular.numbers import sample
from features.weights import take
from models.boosting import deterministic_params, fit_booster, lightgbm
from models.predictions import Predictions, Values, concat
from models.tabular.inputs import DenseFeatures
from models.tabular.size import Size
from models.tabular.targets import Target, make_target
from models.tabular.targets.modes import ModeTarget, has_common_values
from models.tabular.training import Training

MAX_ROWS, HELD_OUT_ROWS = 15_000, 2_000
TREES = 50
MAX_COLUMNS = 60  # for each tree
PARAMS = {"learning_rate": 0.15, "max_bin": 63, "reg_lambda": 2}
HITS = 0.51  # the share of rows that a mode must come near: a half, with room for chance


class Trial(NamedTuple):
    predictions: Predictions
    tolerance: float = 0.0  # as in Context


def try_losses(
    rows: pl.DataFrame, labels: Array, context: Context, losses: Sequence[Loss]
) -> tuple[Array, dict[Loss, Trial]]:
    """The positions of some held-out rows, and small boosters' predictions for them.

    There are none if the rows are too few for inner folds, or give nothing to learn.
    """
    weights = context.weights_of(rows)
    training = Training(rows, labels, make_target(labels, context, weights), context)
    if not (training.target.varies and training.splits):
        return np.arange(0), {}
    matrix = DenseFeatures().fit_transform(training).matrix
    if not matrix.shape[1]:
        return np.arange(0), {}
    splits = [[sample(part, MAX_ROWS) for part in s] for s in training.holdouts(HELD_OUT_ROWS)]
    held_out = np.concatenate([valid for _, valid in splits])

    def fit(loss: Loss, train: Array, valid: Array) -> tuple[Target, Array]:
        target = make_target(labels[train], replace(context, loss=loss), take(weights, train))
        if not target.varies:
            return target, np.tile(target.prior, (len(valid), 1))
        return target, QuickFit(matrix[train], target, None, context).estimate(matrix[valid])

    def trial(loss: Loss) -> Trial:
        fits = [fit(loss, *split) for split in splits]
        if modes := [(t, estimates) for t, estimates in fits if isinstance(t, ModeTarget)]:
            return _mode_trial(modes, labels[held_out].ravel(), take(weights, held_out))
        return Trial(concat([target.predictions(estimates) for target, estimates in fits]))

    return held_out, {loss: trial(loss) for loss in usable_losses(losses, labels)}


def usable_losses(losses: Sequence[Loss], labels: Array) -> list[Loss]:
    return [loss for loss in losses if loss != "mode" or has_common_values(labels)]


def trial_cost(rows: pl.DataFrame, context: Context) -> float:
    """The estimated seconds that trying the context's loss takes."""
    size = Size.of(rows, context)
    cells = min(size.rows, MAX_ROWS) * min(size.features, MAX_COLUMNS)
    return size.outputs * TREES * (1e-3 + 3e-9 * cells)


def _mode_trial(fits: list[tuple[ModeTarget, Array]], y: Array, weights: Array | None) -> Trial:
    """With the least tolerance that half of the held-out rows can be brought within."""

    def guesses(tolerance: float) -> Array:
        return np.concatenate([target.guess(estimates, tolerance) for target, estimates in fits])

    def suffices(tolerance: float) -> bool:
        return bool(np.average(abs(guesses(tolerance) - y) <= tolerance, weights=weights) >= HITS)

    target = fits[0][0]
    tolerances = target.tolerances.tolist()
    tolerance = tolerances[bisect_left(tolerances[:-1], True, key=suffices)]
    return Trial(Values(guesses(tolerance)[:, None], target.names), tolerance)


class QuickFit:
    """Small boosters, fitted on some of the target's rows or on all."""

    def __init__(self, matrix: Array, target: Target, rows: Array | None, context: Context) -> None:
        rows = np.arange(len(matrix)) if rows is None else rows
        params = PARAMS | deterministic_params(replace(context, threads=1)) | target.quick_objective
        params["num_leaves"] = int(np.clip(np.sqrt(len(rows) / target.n_outputs) / 4, 4, 31))
        params["min_child_samples"] = int(np.clip(len(rows) // 8, 1, 15))
        params["colsample_bytree"] = min(1.0, max(0.3, MAX_COLUMNS / matrix.shape[1]))
        self.target, self.prior, self.boosters = target, target.link(target.prior), []
        for y, margins in target.per_booster(np.tile(self.prior, (len(matrix), 1))):
            shared = {"weight": target.weights_of(rows), "init_score": margins[rows]}
            data = lightgbm().Dataset(matrix[rows], y[rows], **shared)
            self.boosters.append(fit_booster(params, data, TREES)[0])

    def estimate(self, matrix: Array) -> Array:
        boosted = [one.predict(matrix, raw_score=True, num_threads=1) for one in self.boosters]
        return self.target.inverse_link(self.prior + np.column_stack(boosted))

    def gains(self) -> Array:
        """How much the splits on each column lowered the training loss."""
        return np.asarray(np.sum([one.feature_importance("gain") for one in self.boosters], axis=0))

"""Which loss a fit learns, where the metric has several. It is chosen on the training rows."""

import logging
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from competition.core.metrics import Metric
from competition.core.metrics.adjustments import Adjustment, clearly_best, tune_values
from competition.core.metrics.formulas import dense
from features.arrays import Array
from features.context import Context, Loss
from features.weights import resample
from models.base import Model
from models.errors import InputError
from models.predictions import Predictions, Values

log = logging.getLogger("podium")


@dataclass(frozen=True)
class LossChoice:
    loss: Loss
    # Losses aim at different points, such as the mean and the median. This moves them to the
    # metric's, so that fits which chose differently can be pooled and averaged.
    adjustment: Adjustment = field(default_factory=Adjustment)
    tolerance: float = 0.0  # as in Context

    def adjusted(self, predictions: Predictions) -> Predictions:
        return dense(predictions).with_values(self.adjustment(predictions))


def choose_loss(
    model: Model, rows: pl.DataFrame, y: pl.Series, context: Context, metric: Metric
) -> LossChoice | None:
    """By a quick cross-validation, which all models and seeds share. None if there is no choice."""
    if not _has_choice(model, context, metric):
        return None
    labels, context = y.to_numpy(), replace(context, seed=0)
    content = context.cache.digest(rows), context.cache.digest(labels)
    key = LossChoice, metric.name, metric.source, context.key(), *content
    return context.cache.get(key, lambda: _choose(rows, labels, context, metric))


def fit_cost(
    model: Model, rows: pl.DataFrame, y: pl.Series, context: Context, metric: Metric
) -> float:
    """The estimated seconds of a fit, with the choice of its loss and under the slowest one."""
    if not _has_choice(model, context, metric):
        return model.cost(rows, y, context)
    from models.tabular.loss_trials import trial_cost, usable_losses

    losses = usable_losses((metric.loss, *metric.other_losses), y.to_numpy())
    contexts = [replace(context, loss=loss) for loss in losses]
    choosing = sum(trial_cost(rows, one) for one in contexts)
    return choosing + max(model.cost(rows, y, one) for one in contexts)


def explain_losses(metric: str, losses: Iterable[Loss | None]) -> None:
    """Say what the fits of a run chose."""
    counts = Counter(loss for loss in losses if loss)
    chosen = ", ".join(f"{loss} in {count}" for loss, count in counts.most_common())
    if len(counts) == 1:
        log.info("Under %s, inner folds picked the loss %s.", metric, *counts)
    elif counts:
        log.info("Under %s, inner folds picked the loss %s of the fits.", metric, chosen)


def _has_choice(model: Model, context: Context, metric: Metric) -> bool:
    return bool(metric.other_losses and model.any_loss and not context.classes)


def _choose(rows: pl.DataFrame, labels: Array, context: Context, metric: Metric) -> LossChoice:
    from models.tabular.loss_trials import try_losses

    def gain(true: Array, values: Array) -> float:
        predicted = Values(values.reshape(len(values), -1), context.roles.targets)
        try:
            with warnings.catch_warnings(action="ignore"):
                return metric.sign * metric.score(pl.Series(true), predicted)
        except InputError:  # a user's function may refuse some values, such as negative ones
            return np.nan

    held_out, trials = try_losses(rows, labels, context, (metric.loss, *metric.other_losses))
    if not trials:
        return LossChoice(metric.loss)
    drawn, weights = np.arange(len(held_out)), context.weights_of(rows)
    if weights is not None:
        drawn = resample(weights[held_out], 3 * len(held_out))
    y, choices, gains = labels[held_out[drawn]], [], []
    for loss, trial in trials.items():
        predicted = trial.predictions.take(drawn)
        as_it_is = loss == "mode" or metric.bounds == (-1, 1)  # no line changes a correlation
        rule = Adjustment() if as_it_is else tune_values(gain, y, predicted)
        gains.append(gain(y, rule(predicted)))
        # A cut or a constant would spoil averages, so they are left to the last decision.
        line = replace(rule, cut=0.0) if np.all(rule.factor) else Adjustment()
        choices.append(LossChoice(loss, line, trial.tolerance))
    return choices[clearly_best(gains, gain, y)]

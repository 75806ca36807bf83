"""Cross-validated blend weights: no row is scored with weights that it helped to choose."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from competition.core.bootstrap import PairedBootstrap
from competition.core.metrics import Metric
from competition.core.validation import file_order
from competition.ensemble.methods import Method, Weights
from competition.results.groups import RunGroup
from competition.runs.leak_warnings import BASELINES
from features.arrays import Array
from models.predictions import Dense, Predictions, concat

# Beyond these, weights are chosen on evenly spaced rows: more would cost memory and change little.
MAX_ROWS, MAX_SCORES = 100_000, 12_000_000
MAX_DENSE_SCORES = 500_000  # of one member, where every row has a score for every class
Chooser = Callable[[Array, Array], Weights]  # from rows, and the members that may be used


@dataclass(frozen=True)
class Weighting:
    oof: Predictions
    weights: Weights  # chosen on all rows, for the test rows
    mixed: bool = True  # False if blending did not help, so one member has all the weight


def learn_weights(
    method: Method, members: RunGroup, parts: list[Predictions], default_model: str
) -> Weighting:
    """A mix if it does better than picking one member would, and otherwise that member."""
    validation, metric = members.validation, method.metric
    smooth, everyone = method.task.diagnostics.smooth_metric(metric), np.arange(len(parts))
    size = min(MAX_ROWS, MAX_SCORES // (parts[0].width * len(parts)))
    if isinstance(parts[0], Dense):
        size = min(size, MAX_DENSE_SCORES // parts[0].width)
    counted = np.full(len(parts[0]), True) if validation.weights is None else validation.weights > 0
    folds = [(train[counted[train]], valid) for train, valid in validation.meta_folds()]

    def mix(rows: Array, usable: Array) -> Weights:
        rows = rows[:: (len(rows) - 1) // size + 1]
        return method.fit([parts[i].take(rows) for i in usable], validation.take(rows))

    def pick(by: Metric) -> Chooser:
        decided = (by.decide_oof(validation, part) for part in parts)
        scorers = [by.scorer_on(validation, part) for part in decided]

        def choose(rows: Array, usable: Array) -> Weights:
            mask = np.bincount(rows, minlength=len(validation.y)).astype(float)
            scores = np.nan_to_num([by.sign * scorers[i](mask) for i in usable], nan=-np.inf)
            return Weights(np.eye(len(usable))[np.argmax(scores)])

        return choose

    def weights(choose: Chooser, rows: Array, usable: Array) -> Weights:
        fitted = choose(rows, usable) if len(rows) else _prior(members, usable, default_model)
        of_members = np.zeros(len(parts))
        of_members[usable] = fitted.of_members
        return replace(fitted, of_members=of_members)

    def cross_validate(choose: Chooser) -> Predictions:
        pieces = []
        for train, valid in folds:
            chosen = weights(choose, train, _not_tuned_on(members, validation.fold[valid[0]]))
            pieces.append(method.combine([part.take(valid) for part in parts], chosen))
        return concat(pieces).take(file_order(validation.fold))

    pick_best = pick(metric)
    mixed, alone = cross_validate(mix), cross_validate(pick_best)
    single = alone if smooth is metric else cross_validate(pick(smooth))
    # A fold with no rows to choose its weights says nothing about how to choose them.
    informative = np.zeros(len(mixed), dtype=bool)
    for train, valid in folds:
        informative[valid] = len(train) > 0

    def mixing_helps(rows: Array) -> bool:
        rows = rows[informative[rows]]
        if not len(rows):
            return True
        some = validation.take(rows)
        gain = smooth.score_on(some, mixed.take(rows)) - smooth.score_on(some, single.take(rows))
        best = parts[pick_best(rows, everyone).of_members.argmax()]
        return smooth.sign * gain > 0 and not _is_worse(mixed, best, members, rows)

    all_rows = np.flatnonzero(counted)
    helps = mixing_helps(all_rows)
    oof = mixed if helps else alone
    if validation.forward:  # even the choice between the two may not look ahead
        pieces = [(mixed if mixing_helps(train) else alone).take(valid) for train, valid in folds]
        oof = concat(pieces).take(file_order(validation.fold))
    return Weighting(oof, weights(mix if helps else pick_best, all_rows, everyone), helps)


def _not_tuned_on(members: RunGroup, fold: int) -> Array:
    """A member that was tuned on this fold, or on a later one, would inflate its score."""
    honest = [fold > max(run.info.tuned_on, default=-1) for run in members.runs]
    return np.flatnonzero(honest) if any(honest) else np.arange(len(honest))


def _prior(members: RunGroup, usable: Array, default_model: str) -> Weights:
    """Weights from no label: equal for the default model's runs, or else for all but baselines."""
    models = np.array([members.runs[i].info.model for i in usable])
    preferences = (models == default_model, ~np.isin(models, BASELINES), np.full(len(models), True))
    chosen = next(mask for mask in preferences if mask.any())
    return Weights(chosen / chosen.sum())


def _is_worse(mixed: Predictions, best: Predictions, members: RunGroup, rows: Array) -> bool:
    """Whether it is significantly behind the best member on these rows, by the contest's metric."""
    metric, validation = members.metric, members.validation
    some = validation.take(rows)

    def score(oof: Predictions) -> float:
        return metric.sign * metric.score_on(some, metric.decide_oof(validation, oof).take(rows))

    if score(mixed) >= score(best):
        return False
    return PairedBootstrap(metric, validation, [mixed, best], rows).difference(0, 1).significant

"""Cross-validated blend weights: no row is scored with weights that it helped to choose."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from competition.core.bootstrap import PairedBootstrap
from competition.core.metrics import Metric
from competition.core.validation import file_order
from competition.ensemble.methods import Method, Weights
from competition.results.groups import RunGroup
from models.predictions import Array, Predictions, concat

# Beyond these, weights are chosen on evenly spaced rows: more would cost memory and change little.
MAX_ROWS, MAX_SCORES = 100_000, 12_000_000
Chooser = Callable[[Array, Array], Weights]  # from rows, and the members that may be used


@dataclass(frozen=True)
class Weighting:
    oof: Predictions
    weights: Weights  # chosen on all rows, for the test rows
    mixed: bool = True  # False where mixing had no support, and one member stands alone


def learn_weights(method: Method, members: RunGroup, parts: list[Predictions]) -> Weighting:
    """A mix if it does better than picking one member would, and otherwise that member."""
    validation, metric = members.validation, method.metric
    size = min(MAX_ROWS, MAX_SCORES // (parts[0].width * len(parts)))

    def mix(rows: Array, usable: Array) -> Weights:
        rows = rows[:: (len(rows) - 1) // size + 1]
        return method.fit([parts[at].take(rows) for at in usable], validation.take(rows))

    def pick(by: Metric) -> Chooser:
        decided = (by.decide_oof(validation, part) for part in parts)
        scorers = [by.scorer(validation.y, part, validation.fold) for part in decided]

        def choose(rows: Array, usable: Array) -> Weights:
            mask = np.bincount(rows, minlength=len(validation.y)).astype(float)
            scores = np.nan_to_num([by.sign * scorers[at](mask) for at in usable], nan=-np.inf)
            return Weights(np.eye(len(usable))[np.argmax(scores)])

        return choose

    smooth = method.task.smooth_metric(metric)
    mixed = _cross_validate(mix, method, members, parts)
    single = _cross_validate(pick(smooth), method, members, parts)
    gain = smooth.cv_score(validation, mixed.oof) - smooth.cv_score(validation, single.oof)
    if smooth.sign * gain > 0 and not _is_worse(mixed, members):
        return mixed
    if smooth is not metric:
        single = _cross_validate(pick(metric), method, members, parts)
    return replace(single, mixed=False)


def _cross_validate(
    choose: Chooser, method: Method, members: RunGroup, parts: list[Predictions]
) -> Weighting:
    validation, everyone = members.validation, np.arange(len(parts))

    def weights(rows: Array, usable: Array) -> Weights:
        found, of_members = choose(rows, usable), np.zeros(len(parts))
        of_members[usable] = found.of_members
        return replace(found, of_members=of_members)

    pieces = []
    for train, valid in validation.meta_folds():
        # A member that was tuned on this fold would flatter it.
        fold = int(validation.fold[valid[0]])
        usable = np.flatnonzero([fold not in run.info.tuned_on for run in members.runs])
        chosen = weights(train, usable if len(usable) else everyone)
        pieces.append(method.combine([part.take(valid) for part in parts], chosen))
    oof = concat(pieces).take(file_order(validation.fold))
    return Weighting(oof, weights(np.arange(len(oof)), everyone))


def _is_worse(mixed: Weighting, members: RunGroup) -> bool:
    """Whether it is significantly behind the best member, by the contest's own metric."""
    metric = members.metric
    best = max(members.runs, key=lambda run: metric.sign * run.score)
    assert best.oof is not None
    if metric.sign * (metric.cv_score(members.validation, mixed.oof) - best.score) >= 0:
        return False
    bootstrap = PairedBootstrap(metric, members.validation, [mixed.oof, best.oof])
    return bootstrap.difference(0, 1).significant

"""Cross-validated blend weights: no row is scored with weights that it helped to choose."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from competition.core.bootstrap import PairedBootstrap
from competition.core.metrics import Metric
from competition.core.validation import file_order
from competition.ensemble.methods import Method, Weights
from competition.ensemble.shortlist import MAX_SCORES, Shortlist
from competition.results.groups import RunGroup
from competition.runs.leak_warnings import BASELINES
from features.arrays import Array
from features.tabular.numbers import sample
from models.predictions import Dense, Predictions, concat

# Beyond these, weights are chosen on a random sample: more would cost memory and change little.
MAX_ROWS = 100_000
MAX_DENSE_SCORES = 500_000  # of one member, where every row has a score for every class
LONE_FOLD_PARTS = 4
Chooser = Callable[[Array, Array], Weights]  # from rows, and the members that may be used


@dataclass(frozen=True)
class Weighting:
    oof: Predictions
    weights: Weights  # chosen on all rows, for the test rows
    mixed: bool = True  # False if blending did not help, so one member has all the weight
    lean: float = 0.0  # the share that went to the default model, for want of evidence


def learn_weights(
    method: Method, listed: Shortlist, parts: list[Predictions], default_model: str
) -> Weighting:
    """A mix or one member, whichever does better. It leans to the default model if in doubt."""
    learner = _Learner(method, listed, parts, default_model)
    by_fold, final, helps = learner.mix_or_pick()
    priors, prior = learner.by_fold(learner.prior), learner.on_all_rows(learner.prior)
    by_fold = [
        own.leaning_to(to, learner.doubt(own, to, train))
        for own, to, (train, _) in zip(by_fold, priors, learner.folds, strict=True)
    ]
    lean = learner.doubt(final, prior, learner.all_rows)
    final = final.leaning_to(prior, lean)
    mixed = helps or len(np.flatnonzero(final.of_members)) > 1
    return Weighting(learner.oof(by_fold), final, mixed, lean)


class _Learner:
    """Ways to choose weights from some rows, and their cross-validation."""

    def __init__(
        self, method: Method, listed: Shortlist, parts: list[Predictions], default_model: str
    ) -> None:
        self.method, self.listed, self.parts = method, listed, parts
        self.members = members = listed.members
        self.default_model, self.validation = default_model, members.validation
        self.models = np.array([run.info.model for run in members.runs])
        self.smooth = method.task.diagnostics.smooth_metric(method.metric)
        weights = self.validation.weights
        counted = np.full(len(parts[0]), True) if weights is None else weights > 0
        self.all_rows = np.flatnonzero(counted)
        self.folds = [(rows[counted[rows]], valid) for rows, valid in self.validation.meta_folds()]

    def mix(self, rows: Array, usable: Array) -> Weights:
        rows = self._some(rows)
        parts = [self.parts[i].take(rows) for i in usable]
        return self.method.fit(parts, self.validation.take(rows), self.listed.candidates)

    def picker(self, by: Metric) -> Chooser:
        decided = (by.decide_oof(self.validation, part) for part in self.parts)
        scorers = [by.scorer_on(self.validation, part) for part in decided]

        def pick(rows: Array, usable: Array) -> Weights:
            mask = np.bincount(rows, minlength=len(self.validation.y)).astype(float)
            scores = np.nan_to_num([by.sign * scorers[i](mask) for i in usable], nan=-np.inf)
            return Weights(np.eye(len(usable))[np.argmax(scores)])

        return pick

    def prior(self, _: Array, usable: Array) -> Weights:
        """From no label: equal for the default model's runs, or else for all but baselines."""
        models = self.models[usable]
        wishes = models == self.default_model, ~np.isin(models, BASELINES), np.ones(len(usable))
        chosen = next(mask for mask in wishes if mask.any())
        return Weights(chosen / chosen.sum())

    def on_all_rows(self, choose: Chooser) -> Weights:
        return self._choose(choose, self.all_rows, self.listed.final)

    def by_fold(self, choose: Chooser) -> list[Weights]:
        """Each fold's weights, chosen without its rows."""
        return [
            self._choose(choose if len(train) else self.prior, train, usable)
            for (train, _), usable in zip(self.folds, self.listed.by_fold, strict=True)
        ]

    def oof(self, by_fold: list[Weights]) -> Predictions:
        pieces = [
            self.method.combine(self.parts, weights, valid)
            for weights, (_, valid) in zip(by_fold, self.folds, strict=True)
        ]
        return concat(pieces).take(file_order(self.validation.fold))

    def mix_or_pick(self) -> tuple[list[Weights], Weights, bool]:
        """The folds' weights, those for the test rows, and whether these are a mix."""
        validation, smooth, metric = self.validation, self.smooth, self.method.metric
        pick_best = self.picker(metric)
        mixes, picks = self.by_fold(self.mix), self.by_fold(pick_best)
        mixed = self.oof(mixes)
        single = self.oof(picks if smooth is metric else self.by_fold(self.picker(smooth)))
        # A fold with no rows to choose its weights says nothing about how to choose them.
        informative = np.zeros(len(mixed), dtype=bool)
        for train, valid in self.folds:
            informative[valid] = len(train) > 0

        def mixing_helps(rows: Array, usable: Array) -> bool:
            if not len(rows := rows[informative[rows]]):
                return True
            some = validation.take(rows)
            ours, theirs = (smooth.score_on(some, oof.take(rows)) for oof in (mixed, single))
            best = self.parts[usable[pick_best(rows, usable).of_members.argmax()]]
            gains = smooth.sign * (ours - theirs) > 0
            return gains and not _is_worse(mixed, best, self.members, rows)

        helps = mixing_helps(self.all_rows, self.listed.final)
        by_fold = mixes if helps else picks
        if validation.forward:  # even the choice between the two may not look ahead
            each = zip(mixes, picks, self.folds, self.listed.by_fold, strict=True)
            by_fold = [
                mix if mixing_helps(train, usable) else pick
                for mix, pick, (train, _), usable in each
            ]
        return by_fold, self.on_all_rows(self.mix if helps else pick_best), helps

    def doubt(self, learnt: Weights, prior: Weights, rows: Array) -> float:
        """How likely the default model is the better choice, in tenths: a t-test over the folds.

        Folds and not rows are its units, since all rows of a forward window share its luck.
        """
        from scipy.special import stdtr

        if not len(rows) or self.default_model not in self.models[prior.of_members > 0]:
            return 0.0
        rows = self._some(rows)
        units = self.validation.fold[rows]
        units = units if np.ptp(units) else self.validation.groups[rows] % LONE_FOLD_PARTS
        parts = [rows[units == unit] for unit in np.unique(units)]
        gains = np.array([self._score(learnt, part) - self._score(prior, part) for part in parts])
        gains = gains[np.isfinite(gains)]
        if len(gains) < 2 or not np.ptp(gains):
            return 0.0
        t = gains.mean() / gains.std(ddof=1) * np.sqrt(len(gains))
        return round(float(stdtr(len(gains) - 1, -t)), 1)

    def _choose(self, choose: Chooser, rows: Array, usable: Array) -> Weights:
        """With a weight for every member."""
        fitted, of_members = choose(rows, usable), np.zeros(len(self.parts))
        of_members[usable] = fitted.of_members
        return replace(fitted, of_members=of_members)

    def _score(self, weights: Weights, rows: Array) -> float:
        blended = self.method.combine(self.parts, weights, rows)
        return self.smooth.sign * self.smooth.score_on(self.validation.take(rows), blended)

    def _some(self, rows: Array) -> Array:
        like = self.parts[0]
        size = min(MAX_ROWS, MAX_SCORES // (like.width * len(self.listed.final)))
        if isinstance(like, Dense):
            size = min(size, MAX_DENSE_SCORES // like.width)
        return sample(rows, size)


def _is_worse(mixed: Predictions, best: Predictions, members: RunGroup, rows: Array) -> bool:
    """Whether it is significantly behind the best member on these rows, by the contest's metric."""
    metric, validation = members.metric, members.validation
    some = validation.take(rows)

    def score(oof: Predictions) -> float:
        return metric.sign * metric.score_on(some, metric.decide_oof(validation, oof).take(rows))

    if score(mixed) >= score(best):
        return False
    return PairedBootstrap(metric, validation, [mixed, best], rows).difference(0, 1).significant

"""The runs from which a blend's weights are chosen: at most `MAX_MEMBERS` at a time.

Each fold has a shortlist of its own, made without its labels. One list for all folds would hold
the runs that were lucky on every fold, and their blend would score well above its true worth.
"""

from dataclasses import dataclass

import numpy as np

from competition.core.metrics.formulas import dense
from competition.results.groups import RunGroup
from features.arrays import Array
from features.tabular.numbers import sample
from models.predictions import Dense

MAX_MEMBERS = 40
MAX_SCORES = 12_000_000  # of all members together, that are looked at to choose among them
MIN_NEW_VARIANCE = 1e-4  # the share of a run's variance that the chosen ones must leave unexplained


@dataclass(frozen=True)
class Shortlist:
    members: RunGroup  # the runs that are on any list
    by_fold: list[Array]  # positions among the members
    final: Array  # those that may predict the test rows
    candidates: int  # how many runs they were picked from


def shortlist(group: RunGroup, default_model: str) -> Shortlist:
    validation, count = group.validation, len(group.runs)
    folds = [(train, validation.fold[valid[0]]) for train, valid in validation.meta_folds()]
    lists = [*(_not_tuned_on(group, fold) for _, fold in folds), np.arange(count)]
    if count > MAX_MEMBERS:
        screen = _Screen(group, default_model)
        choosing = [*(validation.fold[train] for train, _ in folds), validation.fold]
        lists = list(map(screen.choose, map(np.unique, choosing), lists))
    listed = np.unique(np.concatenate(lists))
    *by_fold, final = (np.searchsorted(listed, one) for one in lists)
    return Shortlist(group.take(listed.tolist()), by_fold, final, count)


def _not_tuned_on(group: RunGroup, fold: int) -> Array:
    """A member that was tuned on this fold, or on a later one, would inflate its score."""
    honest = [fold > max(run.info.tuned_on, default=-1) for run in group.runs]
    return np.flatnonzero(honest) if any(honest) else np.arange(len(honest))


class _Screen:
    """The runs' scores by fold and, unless they are lists of items, a sample of the predictions."""

    def __init__(self, group: RunGroup, default_model: str) -> None:
        self.is_default = np.array([run.info.model == default_model for run in group.runs])
        self.folds, sizes = np.unique(group.validation.fold, return_counts=True)
        scores = [[fold["score"] for fold in run.info.scores["folds"]] for run in group.runs]
        self.totals = np.nan_to_num(group.metric.sign * np.array(scores) * sizes)
        self.sample = _Sample(group) if isinstance(group.runs[0].read_oof(), Dense) else None

    def choose(self, folds: Array, usable: Array) -> Array:
        """By these folds: the default model, runs that complement each other, and the best ones."""
        totals = self.totals[usable][:, np.isin(self.folds, folds)].sum(axis=1)
        best = usable[np.argsort(-totals, kind="stable")]
        unlike = self.sample.forward_selection(folds, usable) if self.sample else []
        wanted = [*best[self.is_default[best]][:1], *unlike, *best]
        return np.sort(list(dict.fromkeys(wanted))[:MAX_MEMBERS])


class _Sample:
    """Some rows' predictions and labels, centred within each fold, as flat arrays."""

    def __init__(self, group: RunGroup) -> None:
        like, count = dense(group.runs[0].read_oof()), len(group.runs)
        weights = group.validation.weights
        weights = np.ones(len(like)) if weights is None else weights / weights.mean()
        rows = sample(np.flatnonzero(weights), MAX_SCORES // (like.width * count) + 1)
        validation, roots = group.validation.take(rows), np.sqrt(weights[rows])[:, None]
        by_fold = [np.flatnonzero(validation.fold == fold) for fold in np.unique(validation.fold)]

        def flat(part: Dense) -> Array:
            values = group.metric.to_scale(part).values.reshape(len(rows), -1)
            centred = [(values[at] - values[at].mean(axis=0)) * roots[at] for at in by_fold]
            return np.concatenate(centred).ravel()

        self.fold = np.repeat(np.sort(validation.fold), like.width)
        self.y = flat(like.with_values(like.perfect(validation.y)))
        self.x = np.empty((count, len(self.y)), np.float32)
        for line, run in zip(self.x, group.runs, strict=True):
            values = flat(dense(run.read_oof()).take(rows))
            line[:] = values / (np.linalg.norm(values) or 1)

    def forward_selection(self, folds: Array, usable: Array) -> list[int]:
        """Again and again, the run that most lowers the squared error, with a positive weight."""
        x, mask = self.x, np.isin(self.fold, folds).astype(np.float32)
        y = (mask * self.y / (np.linalg.norm(mask * self.y) or 1)).astype(np.float32)
        # Both are kept orthogonal to the runs that are chosen, whose span `basis` holds.
        covariances, variances = x @ y, np.einsum("ij,ij,j->i", x, x, mask)
        floors = np.full(len(x), np.inf)
        floors[usable] = MIN_NEW_VARIANCE * variances[usable]
        chosen: list[int] = []
        basis = np.zeros((MAX_MEMBERS // 2, len(y)), np.float32)
        for direction in basis:
            gains = covariances / np.sqrt(np.where(variances > floors, variances, np.inf))
            if not gains[best := int(np.argmax(gains))] > 0:
                break
            chosen.append(best)
            new = mask * x[best] - basis @ x[best] @ basis
            direction[:] = new / np.linalg.norm(new)
            along = x @ direction
            covariances, variances = covariances - along * (direction @ y), variances - along**2
        return chosen

"""The ways to blend. Each puts the members on one scale, and adds them up with weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from competition.core.metrics import Metric
from competition.ensemble.greedy import greedy
from competition.ensemble.oof_matrix import OofMatrix
from competition.ensemble.screening import beats_chance, evidence, hedge
from competition.ensemble.stacker import fit_stacker, log_odds, stack
from models.errors import InputError, unknown
from models.predictions import Array, Candidates, Predictions, Probabilities, concat, mean

FUSION = 60  # the usual constant of reciprocal rank fusion
BATCH = 100_000  # rows times members that are merged at one time


def _mean(parts: Sequence[Predictions], weights: Sequence[float], intercept: float) -> Predictions:
    blended = mean(parts, weights)
    if isinstance(blended, Probabilities):  # rounding can lift a mean of ones above 1
        return Probabilities(np.minimum(blended.values, 1))
    return blended


@dataclass(frozen=True)
class Method:
    rescale: Callable[[Predictions], Predictions] = lambda predictions: predictions
    learn: Callable[[OofMatrix, Metric], tuple[Array, float]] | None = None  # weights and intercept
    add: Callable[[Sequence[Predictions], Sequence[float], float], Predictions] = _mean

    def rescaled(self, parts: Sequence[Any]) -> list[Predictions]:
        if isinstance(parts[0], Candidates):  # at one width, a place earns the same in all
            parts = Candidates.align(parts)
        return [self.rescale(part) for part in parts]

    def choose(self, table: OofMatrix, metric: Metric) -> tuple[Array, float]:
        """Weights for the members that beat chance on these rows, if any does."""
        assert self.learn
        errors = evidence(table)
        passed = beats_chance(errors)
        if not passed.any():
            return hedge(errors), 0.0
        weights = np.zeros(table.members)
        weights[passed], intercept = self.learn(table.only(passed), metric)
        return weights, intercept

    def combine(
        self, rescaled: Sequence[Predictions], weights: Array, intercept: float = 0.0
    ) -> Predictions:
        used, rows = np.flatnonzero(weights).tolist(), np.arange(len(rescaled[0]))
        batches = np.array_split(rows, len(rows) * len(used) // BATCH + 1)
        shares = weights[used].tolist()
        return concat(
            [self.add([rescaled[m].take(at) for m in used], shares, intercept) for at in batches]
        )


def _by_place(points: Callable[[Array, int], Array]) -> Callable[[Predictions], Predictions]:
    """Scores from places alone, counted from 1: of a row's items, or of the rows among all."""

    def rescale(predictions: Predictions) -> Predictions:
        if isinstance(predictions, Candidates):
            width = predictions.codes.shape[1]
            # An item with a score of 0 only fills the row up, so its place says nothing.
            scores = points(np.arange(1, width + 1), width) * (predictions.scores > 0)
            return replace(predictions, scores=scores.astype(np.float32))
        places = pl.Series(predictions.values).rank(descending=True).to_numpy()
        return Probabilities(points(places, len(places)))

    return rescale


METHODS = {
    "mean": Method(),
    "rank": Method(_by_place(lambda place, count: 1 - place / (count + 1))),
    "rrf": Method(_by_place(lambda place, count: FUSION / (FUSION + place))),
    "greedy": Method(learn=greedy),
    "stacker": Method(log_odds, fit_stacker, stack),
}
FIXED = ", ".join(name for name, method in METHODS.items() if not method.learn)


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise unknown("method", name, METHODS)
    return METHODS[name]


def fixed_weights(given: Sequence[float] | None, members: int) -> Array:
    """The given weights, or equal ones, as shares of 1."""
    weights = np.ones(members) if given is None else np.array(given, dtype=float)
    if len(weights) != members:
        raise InputError(f"There are {len(weights)} weights for {members} members. Give one each.")
    if not (np.all(weights >= 0) and 0 < weights.sum() < np.inf):
        raise InputError("Weights must be finite and not negative, and one must be above 0.")
    shares: Array = weights / weights.sum()
    return shares

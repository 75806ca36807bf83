"""The ways to blend. Each puts the members on one scale, and adds them up with weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from competition.core.metrics import Metric
from competition.core.validation import Validation
from competition.ensemble.greedy import greedy
from competition.ensemble.stacker import fit_stacker, stack
from competition.tasks import Task
from features.arrays import Array
from features.tabular.numbers import sample
from features.weights import normalised, take, weighted
from models.errors import InputError, unknown
from models.predictions import ClassProbabilities, Predictions, Probabilities, concat
from models.predictions.base import Points

RRF_CONSTANT = 60  # the usual one of reciprocal rank fusion
BATCH = 100_000  # rows times members that are merged at one time
FALSE_PASSES = 0.1  # how many members of pure noise may be expected to pass, however many there are
MAX_SCREENED = 50_000  # scores of a member; enough to detect any skill that deserves a weight
RANK_METHODS: dict[str, Points] = {
    "rank": lambda place, count: 1 - place / (count + 1),
    "rrf": lambda place, count: RRF_CONSTANT / (RRF_CONSTANT + place),
}
FIXED, LEARNT = ("mean", *RANK_METHODS), ("greedy", "stacker")


@dataclass(frozen=True)
class Weights:
    of_members: Array
    intercept: float = 0.0
    stacked: bool = False  # added under the predictions' link, and not averaged

    def leaning_to(self, prior: "Weights", share: float) -> "Weights":
        """With that share of the way gone to the prior's."""
        if share in (0, 1):
            return prior if share else self
        mixed = (1 - share) * self.of_members + share * prior.of_members
        return Weights(mixed, (1 - share) * self.intercept, self.stacked)


@dataclass(frozen=True)
class Method:
    name: str
    task: Task
    metric: Metric

    def __post_init__(self) -> None:
        if self.name not in (*FIXED, *LEARNT):
            raise unknown("method", self.name, (*FIXED, *LEARNT))
        if self.name in RANK_METHODS and self.metric.needs != "ranking":
            raise InputError(
                f"{self.name} keeps only the order of the predictions, and {self.metric.name} "
                "needs probabilities or values. Use mean."
            )

    @property
    def learns(self) -> bool:
        return self.name in LEARNT

    def prepare(self, parts: Sequence[Predictions]) -> list[Predictions]:
        aligned = type(parts[0]).align(parts)
        points = RANK_METHODS.get(self.name)
        return [part.to_ranks(points) for part in aligned] if points else aligned

    def fit(self, parts: Sequence[Predictions], validation: Validation, candidates: int) -> Weights:
        """Weights for the members that beat chance here, as the best of so many `candidates`."""
        # Among many members that do not, some would help by luck and get weight.
        z = _z_scores(parts, validation)
        passed = z > NormalDist().inv_cdf(1 - FALSE_PASSES / candidates)
        if not passed.any():
            odds = np.exp(np.maximum(z, 0) ** 2 / 2)
            return Weights(odds / odds.sum())
        weights = np.zeros(len(parts))
        chosen = [parts[i] for i in np.flatnonzero(passed).tolist()]
        if self.name == "stacker":
            fitted, intercept = fit_stacker(
                chosen, validation.y, self.metric, normalised(validation.weights)
            )
            weights[passed] = fitted.round(4)
            if weights.any():
                return Weights(weights, round(intercept, 4), stacked=True)
        weights[passed] = greedy(
            chosen, validation, self.task.diagnostics.smooth_metric(self.metric)
        )
        return Weights(weights)

    def combine(
        self, parts: Sequence[Predictions], weights: Weights, rows: Array | None = None
    ) -> Predictions:
        """The blend of all rows, or of some."""
        used = np.flatnonzero(weights.of_members)
        rows = np.arange(len(parts[0])) if rows is None else rows
        shares, batches = weights.of_members[used], []
        for batch in np.array_split(rows, len(rows) * len(used) // BATCH + 1):
            members = [parts[member].take(batch) for member in used.tolist()]
            batches.append(
                stack(members, shares, weights.intercept, self.metric)
                if weights.stacked
                else self.metric.mean(members, shares.tolist())
            )
        return concat(batches)


def default_method(like: Predictions, metric: Metric) -> str:
    """The stacker also calibrates, which helps probabilities unless the classes are ordered."""
    probabilities = isinstance(like, Probabilities | ClassProbabilities)
    return "stacker" if probabilities and metric.loss != "ordinal" else "greedy"


def fixed_weights(given: Sequence[float] | None, members: int) -> Weights:
    """The given weights, or equal ones, as shares of 1."""
    weights = np.ones(members) if given is None else np.array(given, dtype=float)
    if len(weights) != members:
        raise InputError(f"There are {len(weights)} weights for {members} members. Give one each.")
    if not (np.all(weights >= 0) and 0 < weights.sum() < np.inf):
        raise InputError("Weights must be finite and not negative, and one must be above 0.")
    return Weights(weights / weights.sum())


def _z_scores(parts: Sequence[Predictions], validation: Validation) -> Array:
    """By how many standard errors each member favours the true answers more than a guess would."""
    y = validation.y
    rows = sample(np.arange(len(y)), MAX_SCREENED // min(parts[0].width, 10))
    agreement = np.array([part.take(rows).agreement(y[rows]) for part in parts], dtype=float)
    agreement = weighted(agreement.T, normalised(take(validation.weights, rows))).T
    return np.asarray(agreement.sum(axis=1) / (np.sqrt(np.sum(agreement**2, axis=1)) + 1e-9))

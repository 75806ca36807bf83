"""The noise of scores, from resamples of whole groups, such as users."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import numpy as np

from competition.core.figures import figure
from competition.core.metrics import Metric
from competition.core.validation import Validation
from features.arrays import Array
from models.predictions import Predictions

RESAMPLES, OWN_RESAMPLES = 300, 30
MANY_ROWS = 100_000  # with so many rows, a fifth of the resamples is enough


def resampled_weights(groups: Array) -> Iterator[Array]:
    """Bootstrap weights for rows, drawing whole groups. The same groups give the same draws."""
    distinct, group = np.unique(groups, return_inverse=True)
    for counts in _draws(len(distinct), RESAMPLES if len(groups) < MANY_ROWS else RESAMPLES // 5):
        yield counts[group].astype(float)


@lru_cache(maxsize=6)  # the runs of one contest all ask for the same few sizes
def _draws(size: int, count: int) -> list[Array]:
    random = np.random.default_rng(0)
    draws = (random.integers(size, size=size) for _ in range(count))
    return [np.bincount(drawn, minlength=size).astype(np.uint8) for drawn in draws]


def standard_error(scores: Array) -> float:
    """The spread of a score over resamples, leaving out those in which it is undefined."""
    scores = scores[~np.isnan(scores)]
    return float(scores.std(ddof=1)) if len(scores) > 1 else np.nan


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def significant(self) -> bool:
        return self.low > 0 or self.high < 0

    def interval(self, like: float | None = None, sign: str = "") -> str:
        """As text, with the decimals of the score that it is `like`."""
        return f"{figure(self.low, like, sign)} to {figure(self.high, like, sign)}"


class PairedBootstrap:
    """Several runs scored on the same resamples, on all of their rows or on a `subset`."""

    def __init__(
        self,
        metric: Metric,
        validation: Validation,
        oofs: Sequence[Predictions],
        subset: Array | None = None,
    ) -> None:
        decided = [metric.decide_oof(validation, oof) for oof in oofs]
        if subset is not None:
            validation, decided = validation.take(subset), [oof.take(subset) for oof in decided]
        self.metric, self._groups = metric, validation.groups
        self._scorers = [metric.scorer_on(validation, oof) for oof in decided]
        self.scores = self._score(np.ones(len(self._groups)))
        self._draws = np.array([self._score(drawn) for drawn in self._weights()])

    def standard_error(self, run: int) -> float:
        """NaN for rows that are all of one group, since resampling cannot vary them."""
        return standard_error(self._draws[:, run]) if np.ptp(self._groups) else np.nan

    def interval(self, run: int) -> Estimate:
        estimate = self._estimate(self.scores[run], self._draws[:, run])
        low, high = self.metric.bounds
        return Estimate(estimate.value, max(estimate.low, low), min(estimate.high, high))

    def difference(self, first: int, second: int, comparisons: int = 1) -> Estimate:
        """First minus second. The interval widens with the `comparisons` it was picked from."""
        draws = self._draws[:, first] - self._draws[:, second]
        return self._estimate(self.scores[first] - self.scores[second], draws, comparisons)

    def best(self, among: Sequence[int], scores: Array | None = None) -> int:
        signed = self.metric.sign * (self.scores if scores is None else scores)[list(among)]
        return among[int(np.argmax(np.nan_to_num(signed, nan=-np.inf)))]

    def selection_adjusted_score(self, among: Sequence[int]) -> float:
        """The best score, corrected for picking the best of these runs.

        Each resample picks a run, and the groups that it left out say how far that run is behind
        the overall best. Both are scored on the same rows, which keeps the estimate steady.
        """
        top, sign, behind = self.best(among), self.metric.sign, []
        for drawn, scores in zip(self._weights(), self._draws, strict=True):
            picked, rest = self.best(among, scores), (drawn == 0).astype(float)
            behind.append(
                0 if picked == top else self._scorers[top](rest) - self._scorers[picked](rest)
            )
        defined = [gap for gap in behind if not np.isnan(gap)] or [0]
        return float(self.scores[top] - sign * max(sign * np.mean(defined), 0))

    def _weights(self) -> Iterator[Array]:
        """A user's own metric is slow to call, so it gets fewer resamples."""
        count = OWN_RESAMPLES if self.metric.source else None
        return islice(resampled_weights(self._groups), count)

    def _score(self, weights: Array) -> Array:
        return np.array([scorer(weights) for scorer in self._scorers])

    def _estimate(self, value: float, draws: Array, comparisons: int = 1) -> Estimate:
        from scipy.special import stdtrit

        dof = len(np.unique(self._groups)) - 1
        margin = stdtrit(dof, 1 - 0.025 / comparisons) * standard_error(draws)
        return Estimate(float(value), float(value - margin), float(value + margin))

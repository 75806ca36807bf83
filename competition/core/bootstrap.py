"""The noise of scores, from resamples of whole groups, such as users."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice

import numpy as np

from competition.core.figures import figure
from competition.core.metrics import Metric
from competition.core.validation import Validation
from features.arrays import Array
from models.predictions import Predictions

RESAMPLES, OWN_RESAMPLES = 300, 30
MANY_ROWS = 100_000  # with so many rows, a fifth of the resamples is enough
MAX_SCORINGS, MIN_RESAMPLES = 2400, 60  # many runs get fewer resamples each


def resampled_weights(groups: Array, rough: bool = False) -> Iterator[Array]:
    """Bootstrap weights for rows, drawing whole groups. The same groups give the same draws."""
    distinct, group = np.unique(groups, return_inverse=True)
    count = RESAMPLES // 5 if rough or len(groups) >= MANY_ROWS else RESAMPLES
    for counts in _draws(len(distinct), count):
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
        rough: bool = False,
    ) -> None:
        """A `rough` one takes a fifth of the resamples."""
        decided = [metric.decide_oof(validation, oof) for oof in oofs]
        if subset is not None:
            validation, decided = validation.take(subset), [oof.take(subset) for oof in decided]
        self.metric, self._groups, self._rough = metric, validation.groups, rough
        self._scorers = [metric.scorer_on(validation, oof) for oof in decided]
        self.scores = self._score(np.ones(len(self._groups)))
        self._draws = np.array([self._score(drawn) for drawn in self._weights()])

    def standard_error(self, run: int) -> float:
        """NaN for rows that are all of one group, since resampling cannot vary them."""
        return standard_error(self._draws[:, run]) if np.ptp(self._groups) else np.nan

    def difference(self, first: int, second: int, comparisons: int = 1) -> Estimate:
        """First minus second. The interval widens with the `comparisons` it was picked from."""
        gap = self.scores[first] - self.scores[second]
        return self.estimate(gap, self.paired_error(first, second), comparisons)

    def paired_error(self, first: int, second: int) -> float:
        """The standard error of the difference."""
        return standard_error(self._draws[:, first] - self._draws[:, second])

    def estimate(self, value: float, error: float, comparisons: int = 1) -> Estimate:
        """A figure that was measured on these rows, from its standard error."""
        from scipy.special import stdtrit

        margin = stdtrit(self._units - 1, 1 - 0.025 / comparisons) * error
        return Estimate(float(value), float(value - margin), float(value + margin))

    def best(self, among: Sequence[int]) -> int:
        signed = self.metric.sign * self.scores[list(among)]
        return among[int(np.argmax(np.nan_to_num(signed, nan=-np.inf)))]

    def selection_bias(self, count: int, others: Array) -> float:
        """What the first run's score owes to being picked from the first `count`, and `others`.

        Each resample picks a run, and the groups that it left out say how far that run is behind
        the first. Both are scored on the same rows, which keeps the estimate steady.

        Of the `others` only the scores are known, so their luck is simulated. What a run gains by
        luck in a resample, it loses on the groups that were left out.
        """
        sign, luck, behind = self.metric.sign, self._luck(count, len(others)), []
        resampled = np.nan_to_num(
            sign * np.hstack([self._draws[:, :count], others + luck]), nan=-np.inf
        )
        for drawn, picked, left_out in zip(
            self._weights(), resampled.argmax(axis=1), others - luck, strict=True
        ):
            rest = (drawn == 0).astype(float)
            if picked:
                theirs = self._scorers[picked](rest) if picked < count else left_out[picked - count]
            behind.append(self._scorers[0](rest) - theirs if picked else 0)
        defined = [gap for gap in behind if not np.isnan(gap)] or [0]
        return float(sign * max(sign * np.mean(defined), 0))

    def _luck(self, count: int, runs: int) -> Array:
        """Resamples by runs: what the first `count` share, and a typical one's own, at random."""
        luck = np.nan_to_num(self._draws[:, :count] - self.scores[:count], posinf=0, neginf=0)
        shared = luck.mean(axis=1, keepdims=True)
        spread = np.median((luck - shared).std(axis=0)) * np.sqrt(count / max(count - 1, 1))
        return np.asarray(shared + np.random.default_rng(0).normal(0, spread, (len(luck), runs)))

    @cached_property
    def _units(self) -> int:
        return len(np.unique(self._groups))

    def _weights(self) -> Iterator[Array]:
        """A user's own metric is slow to call, so it gets fewer resamples."""
        count = max(MAX_SCORINGS // len(self._scorers), MIN_RESAMPLES)
        count = OWN_RESAMPLES if self.metric.source else count
        return islice(resampled_weights(self._groups, self._rough), count)

    def _score(self, weights: Array) -> Array:
        return np.array([scorer(weights) for scorer in self._scorers])

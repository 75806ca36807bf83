"""Several runs scored on the same resamples of users or sellers, so that differences are paired."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import stdtrit

from competition.core.metrics import Metric, resampled_weights, standard_error
from models.predictions import Array, Predictions


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def beyond_noise(self) -> bool:
        return self.low > 0 or self.high < 0


class PairedBootstrap:
    def __init__(self, metric: Metric, rows: pl.DataFrame, oofs: Sequence[Predictions]) -> None:
        self.sign, self._groups = metric.sign, rows["group"].to_numpy()
        self._freedom = rows["group"].n_unique() - 1
        self._scorers = [metric.scorer(rows["label"], oof) for oof in oofs]
        self.scores = self._score(np.ones(len(rows)))
        self._draws = np.array([self._score(drawn) for drawn in resampled_weights(self._groups)])

    def interval(self, run: int) -> Estimate:
        found = self._estimate(self.scores[run], self._draws[:, run], 1)
        # No metric goes below 0, and those that should be high end at 1.
        high = min(found.high, 1.0) if self.sign > 0 else found.high
        return Estimate(found.value, max(found.low, 0.0), high)

    def difference(self, first: int, second: int, comparisons: int = 1) -> Estimate:
        """First minus second. The interval widens with the `comparisons` it was picked from."""
        draws = self._draws[:, first] - self._draws[:, second]
        return self._estimate(self.scores[first] - self.scores[second], draws, comparisons)

    def best(self, among: Sequence[int]) -> int:
        return among[int(np.argmax(self.sign * self.scores[list(among)]))]

    def worth_of_best(self, among: Sequence[int]) -> float:
        """What picking the best of these runs scores on rows that took no part in the picking.

        Each resample picks a run, and the groups that it left out say how far that run is behind
        the overall best. Both are scored on the same rows, which keeps the estimate steady.
        """
        top, among, behind = self.best(among), list(among), []
        for drawn, scores in zip(resampled_weights(self._groups), self._draws, strict=True):
            picked, rest = among[int(np.argmax(self.sign * scores[among]))], 1.0 * (drawn == 0)
            behind.append(
                0 if picked == top else self._scorers[top](rest) - self._scorers[picked](rest)
            )
        defined = [gap for gap in behind if not np.isnan(gap)] or [0]
        return float(self.scores[top] - self.sign * max(self.sign * np.mean(defined), 0))

    def _score(self, weights: Array) -> Array:
        return np.array([scorer(weights) for scorer in self._scorers])

    def _estimate(self, value: float, draws: Array, comparisons: int) -> Estimate:
        margin = stdtrit(self._freedom, 1 - 0.025 / comparisons) * standard_error(draws)
        return Estimate(float(value), float(value - margin), float(value + margin))

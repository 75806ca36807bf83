"""A number with common values, learnt as classes, for metrics that count the near hits."""

from bisect import bisect_left

import numpy as np

from features.arrays import Array
from features.context import Context
from features.tabular.numbers import sample
from models.predictions import Predictions, Values
from models.tabular.targets.classes import MulticlassTarget

MAX_VALUES = 16
HITS = 0.53  # the share of rows to come near: a half, with room for chance


def has_common_values(labels: Array) -> bool:
    """Whether there is one target, and a few values that recur make up much of it."""
    counts = np.sort(np.unique(labels, return_counts=True)[1])[-MAX_VALUES:]
    return labels.size == len(labels) and bool(counts[counts >= 10].sum() >= 0.4 * len(labels))


class ModeTarget(MulticlassTarget):
    """Each row's class is the nearest of some quantiles, among which are all the common values."""

    def __init__(self, labels: Array, context: Context, weights: Array | None = None) -> None:
        self.names, labels = context.roles.targets, labels.ravel().astype(float)
        shares = (np.arange(MAX_VALUES) + 0.5) / MAX_VALUES
        values = np.unique(np.quantile(labels, shares, method="nearest"))
        super().__init__(np.searchsorted((values[1:] + values[:-1]) / 2, labels), context, weights)
        self.members = [np.sort(labels[self.y == code]) for code in range(len(values))]
        low, high = (values[ends] for ends in np.triu_indices(len(values)))
        order = np.argsort(high - low, kind="stable")
        self.guesses = ((low + high) / 2)[order]  # the values, and then the points between two
        self.tolerances = np.unique(high - low) / 2 + 1e-9 * np.ptp(values)

    def predictions(self, estimates: Array) -> Predictions:
        """Each row's likeliest value, to within the least error that half of these rows can have.

        So where the likeliest value is seldom right, it is a point between two likely ones.
        """
        some = sample(estimates, 10_000)

        def suffices(tolerance: float) -> bool:
            return bool((some @ self._hits(tolerance)).max(axis=1).sum() >= HITS * len(some))

        least = bisect_left(self.tolerances[:-1].tolist(), True, key=suffices)
        hits = self._hits(self.tolerances[least])
        parts = np.array_split(estimates, len(estimates) // 10_000 + 1)
        # Rounding lets the first of equally good guesses win, on any processor.
        best = np.concatenate([(part @ hits).round(9).argmax(axis=1) for part in parts])
        return Values(self.guesses[best, None], self.names)

    def _hits(self, tolerance: float) -> Array:
        """Classes by guesses: the share of the class's rows within `tolerance` of the guess."""
        low, high = self.guesses - tolerance, self.guesses + tolerance
        return np.array(
            [(m.searchsorted(high, "right") - m.searchsorted(low)) / len(m) for m in self.members]
        )

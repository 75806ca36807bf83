"""A number with common values, learnt as classes, for metrics that count the near hits."""

import numpy as np

from features.arrays import Array
from features.context import Context
from models.predictions import Predictions, Values
from models.tabular.targets.classes import MulticlassTarget

MAX_VALUES = 16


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
        # Those at which a guess between two values reaches both.
        self.tolerances = np.unique(high - low) / 2 + 1e-9 * np.ptp(values)
        self.tolerance = context.tolerance

    def predictions(self, estimates: Array) -> Predictions:
        return Values(self.guess(estimates, self.tolerance)[:, None], self.names)

    def guess(self, estimates: Array, tolerance: float) -> Array:
        """For each row, the point that is likeliest to be within `tolerance` of the truth."""
        hits = self._hits(tolerance)
        parts = np.array_split(estimates, len(estimates) // 10_000 + 1)
        # Rounding lets the first of equally good guesses win, on any processor.
        best = np.concatenate([(part @ hits).round(9).argmax(axis=1) for part in parts])
        return np.asarray(self.guesses[best])

    def _hits(self, tolerance: float) -> Array:
        """Classes by guesses: the share of the class's rows within `tolerance` of the guess."""
        low, high = self.guesses - tolerance, self.guesses + tolerance
        return np.array(
            [(m.searchsorted(high, "right") - m.searchsorted(low)) / len(m) for m in self.members]
        )

"""Predictions for rows that may have several labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from features.arrays import Array
from models.predictions.base import Points
from models.predictions.dense import Columns, Probabilities


@dataclass(frozen=True)
class LabelProbabilities(Columns, Probabilities):
    """The predictions of a multilabel contest: those of a binary one, for each label.

    Args:
        values: Probabilities, rows by labels. A row need not sum to 1.
        columns: The labels' names.

    Example:
        >>> import numpy as np
        >>> from models.predictions import LabelProbabilities
        >>> LabelProbabilities(np.array([[0.8, 0.1, 0.6]]), ("sun", "rain", "wind")).most_likely()
        array([[1, 0, 1]])
    """

    def to_ranks(self, points: Points) -> Self:
        """By place among all the values, which keeps the order of each label and of each row."""
        ranked = Probabilities(self.values.ravel()).to_ranks(points)
        return self.with_values(np.where(self.values > 0, ranked.values.reshape(len(self), -1), 0))

    def top(self, k: int) -> Array:
        """The codes of each row's k likeliest labels. The earlier label wins a tie."""
        return np.argsort(-self.values, axis=1, kind="stable")[:, :k]

    def hits(self, y: pl.Series, k: int) -> Array:
        """Which of the first k places hold a true label. One of probability 0 has no place."""
        return np.take_along_axis((y.to_numpy() == 1) & (self.values > 0), self.top(k), 1)

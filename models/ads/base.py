"""What the ad models share."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from features.arrays import Array, Splits
from features.context import Context, Frame, as_rows
from models.base import Model
from models.predictions import Probabilities

MIN_CLASS_ROWS = 10  # with fewer rows of a class, validation scores are too noisy to use


def binary_labels(y: ArrayLike, count: int) -> Array:
    labels = np.asarray(y)
    if labels.shape != (count,) or not np.isin(labels, (0, 1)).all():
        raise ValueError("An ad model needs a label of 0 or 1 for each row.")
    return labels.astype(np.int64)


def validation_splits(rows: pl.DataFrame, y: Array, context: Context, count: int) -> Splits:
    """The inner folds that train on both classes, or none if a class is too rare."""
    if np.bincount(y, minlength=2).min() < MIN_CLASS_ROWS:
        return []
    return [split for split in context.inner_folds(rows, y, count) if np.ptp(y[split[0]])]


@dataclass
class AdModel(Model):
    """A subclass supplies only the method. It always gets both classes and at least one row."""

    def fit(self, rows: Frame, y: ArrayLike, context: Context | None = None) -> Self:
        """Learn from a pandas or polars frame.

        Args:
            rows: The ads.
            y: Ones and zeros.
            context: The contest's. Without it, types give the columns' roles.
        """
        rows, labels = as_rows(rows), binary_labels(y, len(rows))
        self.context = context or Context.of(rows)
        self.base_rate = float((labels.sum() + 1) / (len(labels) + 2))
        self.one_class = len(np.unique(labels)) < 2
        if not self.one_class:
            self._fit(rows, labels)
        return self

    def predict(self, rows: Frame) -> Probabilities:
        if self.one_class or not len(rows):
            return Probabilities(np.full(len(rows), self.base_rate))
        return Probabilities(self._predict(as_rows(rows)))

    @abstractmethod
    def _fit(self, rows: pl.DataFrame, y: Array) -> None: ...

    @abstractmethod
    def _predict(self, rows: pl.DataFrame) -> Array: ...

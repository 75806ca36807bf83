"""What the models for tables share: the training data's form, and the way to Predictions."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from features.arrays import Splits
from models.base import Context, Model
from models.predictions import Array, Predictions
from models.roles import ROW
from models.tabular.inputs import shared_inputs
from models.tabular.target import Target, make_target

INNER_FOLDS = 5


class Training:
    """The rows of one fit, with their target and their inner folds."""

    def __init__(self, rows: pl.DataFrame, target: Target, context: Context) -> None:
        self.rows, self.target, self.context = rows, target, context
        self.inputs = shared_inputs(rows, context)
        self.table = self.inputs.table(rows)
        self.splits: Splits = context.inner_folds(rows, target.strata, INNER_FOLDS)

    @cached_property
    def encoding_splits(self) -> Splits:
        """Splits for out-of-fold features, which every row needs."""
        rows, context = self.rows[ROW].to_numpy(), self.context
        return context.splitter.partition(rows, self.target.strata, INNER_FOLDS, context.seed)

    def holdouts(self, rows: int) -> Splits:
        """As many inner folds as it takes to hold out about `rows` rows, the latest first."""
        sizes = np.cumsum([len(valid_idx) for _, valid_idx in self.splits[::-1]])
        return self.splits[::-1][: np.searchsorted(sizes, rows) + 1]

    def small_holdout(self) -> tuple[Array, Array]:
        """A split that holds out a twentieth of the rows."""
        random = np.random.default_rng(self.context.seed)
        held_out = self.context.splitter.holdout(self.rows[ROW].to_numpy(), None, 0.05, random)
        return np.flatnonzero(~held_out), np.flatnonzero(held_out)


@dataclass
class TabularModel(Model):
    """Serves binary, multiclass and regression contests. With nothing to learn, it is constant."""

    uses_loss = True

    def fit(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> Self:
        self.target = make_target(y, context)
        self.has_signal = self.target.varies and self._fit(Training(rows, self.target, context))
        return self

    def predict(self, rows: pl.DataFrame) -> Predictions:
        if self.has_signal and len(rows):
            return self.target.predictions(self._estimate(rows))
        return self.target.predictions(np.tile(self.target.constant, (len(rows), 1)))

    @abstractmethod
    def _fit(self, training: Training) -> bool:
        """Learn, and say whether there was any feature to learn from."""

    @abstractmethod
    def _estimate(self, rows: pl.DataFrame) -> Array:
        """A column for each class that is present, or for each standardised target."""

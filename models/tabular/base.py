"""What the models for tables share: the training data's form, and the way to Predictions."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from models.base import Context, Model
from models.folds import Splits, inner_folds, stratified_group_folds
from models.predictions import Array, Predictions
from models.tabular.inputs import shared_inputs
from models.tabular.target import Target, make_target

INNER_FOLDS = 5


class Training:
    """The rows of one fit, with their target and their inner folds."""

    def __init__(self, rows: pl.DataFrame, target: Target, context: Context) -> None:
        self.rows, self.target, self.context = rows, target, context
        self.inputs = shared_inputs(rows, context)
        self.table = self.inputs.table(rows)
        self.splits: Splits = inner_folds(rows, target.strata, context, INNER_FOLDS)

    @cached_property
    def encoding_splits(self) -> Splits:
        """Splits for out-of-fold features, which every row needs.

        Forward folds never hold out the earliest rows, so those are split among themselves.
        """
        if not self.splits or self.context.split != "time":
            return self.splits
        held_out = np.concatenate([valid_idx for _, valid_idx in self.splits])
        early = np.setdiff1d(np.arange(len(self.rows)), held_out, assume_unique=True)
        among = inner_folds(self.rows[early], None, replace(self.context, split="random"), 3)
        return [
            (early[train_idx], early[valid_idx]) for train_idx, valid_idx in among
        ] + self.splits

    def holdouts(self, rows: int) -> Splits:
        """As many inner folds as it takes to hold out about `rows` rows, the latest first."""
        sizes = np.cumsum([len(valid_idx) for _, valid_idx in self.splits[::-1]])
        return self.splits[::-1][: np.searchsorted(sizes, rows) + 1]

    def small_holdout(self) -> tuple[Array, Array]:
        """A split that holds out a quarter of one inner fold, in whole groups."""
        fold = self.splits[-1][1]
        groups = self.context.groups(self.rows)[fold]
        held_out = np.zeros(len(self.rows), bool)
        held_out[fold[stratified_group_folds(None, groups, 4, self.context.seed) == 0]] = True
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

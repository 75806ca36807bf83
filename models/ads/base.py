"""What the ad models share."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from features.arrays import Splits
from models.base import Context, Model
from models.predictions import Array, Probabilities
from models.roles import Roles

PARTS = ("title", "body")
MIN_CLASS_ROWS = 10  # with fewer rows of a class, validation scores are too noisy to use


def texts(rows: pl.DataFrame, roles: Roles, part: str) -> list[str]:
    """The title, which is the first text column, or the body, which is all the others."""
    columns = roles.text[:1] if part == "title" else roles.text[1:]
    if not columns:
        return [""] * len(rows)
    return rows.select(pl.concat_str(map(pl.col, columns), separator="\n")).to_series().to_list()


def validation_splits(rows: pl.DataFrame, y: Array, context: Context, count: int) -> Splits:
    """The inner folds that train on both classes, or none if a class is too rare."""
    if np.bincount(y, minlength=2).min() < MIN_CLASS_ROWS:
        return []
    return [split for split in context.inner_folds(rows, y, count) if np.ptp(y[split[0]])]


@dataclass
class AdModel(Model):
    """A subclass supplies only the method. It always gets both classes and at least one row."""

    def fit(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> Self:
        self.context, self.roles = context, context.roles
        labels = y.to_numpy().astype(np.int64)
        self.base_rate = float((labels.sum() + 1) / (len(y) + 2))
        self.one_class = y.n_unique() < 2
        if not self.one_class:
            self._fit(rows, labels)
        return self

    def predict(self, rows: pl.DataFrame) -> Probabilities:
        if self.one_class or rows.is_empty():
            return Probabilities(np.full(len(rows), self.base_rate))
        return Probabilities(self._predict(rows))

    @abstractmethod
    def _fit(self, rows: pl.DataFrame, y: Array) -> None: ...

    @abstractmethod
    def _predict(self, rows: pl.DataFrame) -> Array: ...

"""The rows that cross-validation scored, as a metric sees them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from features.arrays import Array
from features.splitters import is_forward
from features.weights import take


@dataclass(frozen=True)
class Validation:
    y: pl.Series
    fold: Array
    groups: Array  # rows that share a number are resampled together
    forward: bool = False  # whether the folds follow each other in time
    weights: Array | None = None

    @classmethod
    def of(cls, rows: pl.DataFrame, split: str | None) -> Self:
        """From the table that a run stores as `rows`."""
        fold, groups = rows["fold"].to_numpy(), rows["group"].to_numpy()
        weights = rows["weight"].to_numpy() if "weight" in rows else None
        return cls(rows["label"], fold, groups, is_forward(split), weights)

    def take(self, rows: Array) -> Self:
        weights = take(self.weights, rows)
        return type(self)(self.y[rows], self.fold[rows], self.groups[rows], self.forward, weights)

    def meta_folds(self) -> Iterator[tuple[Array, Array]]:
        """For each fold, the rows that may choose its blend weights or threshold, and its own.

        Those are the other folds or, forward in time, the earlier ones. So there are none for the
        first forward fold, or for a lone one.
        """
        for fold in np.unique(self.fold):
            choosing = self.fold < fold if self.forward else self.fold != fold
            yield np.flatnonzero(choosing), np.flatnonzero(self.fold == fold)


def file_order(fold: Array) -> Array:
    """Puts predictions that come fold after fold back in the rows' order."""
    return np.argsort(np.argsort(fold, kind="stable"))

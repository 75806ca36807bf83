"""Splitters whose outer folds a user gave."""

from dataclasses import dataclass

import numpy as np

from features.arrays import Array, Splits
from features.splitters import Folds, Forward, Splitter


@dataclass(frozen=True, kw_only=True)
class GivenFolds(Splitter):
    """Inner folds keep the given ones whole, since nothing says what those hold together.

    Args:
        test_fold: Each row's fold, from 0, or -1.
        train_masks: Folds by rows, unless each fold trains on all other rows.

    Example:
        >>> given = GivenFolds(test_fold=np.array([0, 0, 1, 1, 2, 2]))
        >>> sorted(valid.tolist() for _, valid in given.inner(np.arange(4), None, 5, seed=0))
        [[0, 1], [2, 3]]
    """

    test_fold: Array
    train_masks: Array | None = None

    def folds(
        self, rows: Array, strata: Array | None = None, count: int | None = None, seed: int = 0
    ) -> Folds:
        masks = None if self.train_masks is None else self.train_masks[:, rows]
        return Folds(self.name, self.test_fold[rows], masks)

    def inner(self, rows: Array, strata: Array | None, count: int, seed: int) -> Splits:
        """Rows of a single fold are split by the contest's own blocks."""
        blocks = self.test_fold if np.ptp(self.test_fold[rows]) else self.blocks
        return Splitter(blocks=blocks).inner(rows, strata, count, seed)

    def holdout(
        self, rows: Array, strata: Array | None, share: float, random: np.random.Generator
    ) -> Array:
        return Splitter(blocks=self.test_fold).holdout(rows, strata, share, random)


@dataclass(frozen=True, kw_only=True)
class GivenForward(Forward, GivenFolds):
    """Given folds that each train only on earlier ones. Inner folds go forward too."""

    def folds(
        self, rows: Array, strata: Array | None = None, count: int | None = None, seed: int = 0
    ) -> Folds:
        return GivenFolds.folds(self, rows)

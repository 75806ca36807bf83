"""The rows of one fit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from features.arrays import Array, Splits
from features.context import Context
from features.roles import ROW
from models.tabular.targets import Target


@dataclass
class Training:
    """The rows of one fit, with their target and their inner folds."""

    rows: pl.DataFrame
    labels: Array
    target: Target
    context: Context

    @cached_property
    def splits(self) -> Splits:
        """Folds for tuning."""
        rows, target = self.rows[ROW].to_numpy(), self.target
        return self.context.tuning_folds(rows, target.encoding_targets(), target.strata)

    def holdouts(self, rows: int) -> Splits:
        """As many inner folds as it takes to hold out about `rows` rows."""
        sizes = np.cumsum([len(valid) for _, valid in self.splits])
        return self.splits[: np.searchsorted(sizes, rows) + 1]

    @property
    def can_spare_rows(self) -> bool:
        """Whether a model may do without its held-out rows. Forward in time they matter most."""
        return bool(self.splits) and not self.context.splitter.forward

    def small_holdout(self) -> tuple[Array, Array]:
        """A split that holds out a quarter of one inner fold."""
        fold, random = self.splits[0][1], np.random.default_rng(self.context.seed)
        chosen = self.context.splitter.holdout(self.rows[ROW].to_numpy()[fold], None, 0.25, random)
        held_out = np.zeros(len(self.rows), bool)
        held_out[fold[chosen] if chosen.any() else fold] = True
        return np.flatnonzero(~held_out), np.flatnonzero(held_out)

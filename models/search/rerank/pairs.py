"""Rows' candidates as one table, with each row's pairs next to each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.predictions import Array


@dataclass(frozen=True)
class Pairs:
    row: Array
    item: Array
    values: Array  # float32, pairs by features. The first is the first stage's log probability.
    names: tuple[str, ...]

    @classmethod
    def of(cls, row: Array, item: Array, features: dict[str, Array]) -> "Pairs":
        values = np.stack(list(features.values()), axis=1, dtype=np.float32, casting="unsafe")
        return cls(row, item, values, tuple(features))

    @classmethod
    def concat(cls, parts: Sequence["Pairs"]) -> "Pairs":
        columns = ([p.row for p in parts], [p.item for p in parts], [p.values for p in parts])
        row, item, values = (np.concatenate(column) for column in columns)
        return cls(row, item, values, parts[0].names)

    def __getitem__(self, which: Array | slice) -> "Pairs":
        return Pairs(self.row[which], self.item[which], self.values[which], self.names)

    @property
    def first(self) -> Array:
        return self.values[:, 0]

    @cached_property
    def starts(self) -> Array:
        return np.flatnonzero(np.diff(self.row, prepend=-1))

    @cached_property
    def sizes(self) -> Array:
        return np.diff(self.starts, append=len(self.row))

    def over_row(self, operation: np.ufunc, values: Array) -> Array:
        """For each pair, the sum or maximum or the like of its row's values."""
        return np.repeat(operation.reduceat(values, self.starts), self.sizes)

    def softmax(self, scores: Array) -> Array:
        powers = np.exp(scores - self.over_row(np.maximum, scores))
        return np.asarray(powers / self.over_row(np.add, powers))

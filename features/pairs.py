"""The table of a two-stage model: pairs of a row and a candidate item, with their features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from features.arrays import Array


@dataclass(frozen=True)
class Pairs:
    """Each row's pairs are next to each other."""

    row: Array
    item: Array
    y: Array  # above 0 for a training row's right items, by their weight
    first: Array  # the first stage's log probability
    values: Array  # pairs by features
    names: tuple[str, ...]

    @classmethod
    def of(cls, row: Array, item: Array, features: dict[str, Array]) -> "Pairs":
        """Empties `features`, so that memory does not hold them twice."""
        names, first = tuple(features), features["first"]
        values = np.empty((len(row), len(names)), dtype=np.float32, order="F")
        for i, name in enumerate(names):
            values[:, i] = features.pop(name)
        return cls(row, item, np.zeros(len(row), dtype=np.float32), first, values, names)

    def __getitem__(self, which: Array | slice) -> "Pairs":
        if isinstance(which, slice):
            values = self.values[which]
        else:
            values = self.values.T.compress(which, axis=1).T
        columns = (self.row, self.item, self.y, self.first)
        row, item, y, first = (column[which] for column in columns)
        return Pairs(row, item, y, first, values, self.names)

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

    @cached_property
    def row_weights(self) -> Array:
        """For each pair, the weight of all its row's right items."""
        return self.over_row(np.add, self.y)

"""Sums and extremes of the side rows that each main row may see.

A slot is a key with a cut-off. A side row falls in the first slot of its key that is later than it,
and statistics accumulate over a key's slots. So the work grows with the sum of the two tables'
rows, and not with their product. NumPy adds in row order, so threads cannot change a result.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import polars as pl

from features.arrays import Array
from features.codes import distinct

Combine = Callable[[Array, Array], Array]  # of an earlier and a later value


class Slots:
    """Each method takes a value for each side row, and gives one for each slot.

    Args:
        keys: Each main row's key, as a code from 0.
        cutoffs: Each main row's time.
        side_keys: Each side row's key, or -1.
        side_times: Each side row's time. Without them, every side row counts.

    Example:
        >>> keys, cutoffs = np.array([0, 0]), np.array([5.0, 2.0])
        >>> slots = Slots(keys, cutoffs, np.array([0, 0, 0]), np.array([1.0, 2.0, 9.0]))
        >>> slots.total(np.array([10.0, 20.0, 30.0]))[slots.of_main].tolist()
        [30.0, 10.0]
    """

    def __init__(
        self, keys: Array, cutoffs: Array, side_keys: Array, side_times: Array | None = None
    ) -> None:
        slots, self.of_main = distinct(pl.DataFrame({"key": keys, "cutoff": cutoffs}))
        self.keys, self.cutoffs = slots["key"].to_numpy(), slots["cutoff"].to_numpy()
        self.size, self.side_keys, self.times = len(slots), side_keys, side_times
        sizes = np.bincount(self.keys, minlength=side_keys.max(initial=0) + 1)
        self.depth, ends = int(sizes.max()), np.cumsum(sizes).astype(np.int32)
        # The key -1 gets an empty range.
        slot = np.append(ends - sizes, 0).astype(np.int32)[side_keys]
        end = np.append(ends, np.int32(0))[side_keys]
        if side_times is not None:  # a binary search within each row's key
            for step in 2 ** np.arange(self.depth.bit_length(), dtype=np.int32)[::-1]:
                probe = slot + (step - 1)
                is_past = ~(side_times < self.cutoffs.take(probe, mode="clip"))
                slot += step * (is_past & (probe < end))
        # Rows that no main row sees go to one more slot, which is cut off every result.
        self.of_side = np.where(slot < end, slot, np.int32(self.size))

    def earlier(self, by: float) -> "Slots":
        """The same slots, with their cut-offs moved back."""
        return Slots(self.keys, self.cutoffs - by, self.side_keys, self.times)

    @cached_property
    def count(self) -> Array:
        return self.total()

    def total(self, values: Array | None = None, rows: Array | slice = slice(None)) -> Array:
        """The sum, or without values the count. With `rows`, the values are only theirs."""
        sums = np.bincount(self.of_side[rows], values, self.size + 1)[:-1]
        return self.accumulate(sums.astype(float), np.add)

    def maximum(self, values: Array) -> Array:
        """NaN is skipped, and is the result where there is no other value."""
        return self.accumulate(self._maxima(values), np.fmax)

    def latest(self, values: Array) -> Array:
        """Of several rows at the last time, the largest value, so that row order does not count."""
        at_last = self._maxima(values[self._is_last], self._is_last)
        return self.accumulate(at_last, lambda old, new: np.where(np.isnan(new), old, new))

    def accumulate(self, values: Array, combine: Combine) -> Array:
        """From each slot's own value to that of all its key's slots so far, by a prefix scan."""
        step = 1
        while step < self.depth:
            same_key = self.keys[step:] == self.keys[:-step]
            values[step:] = np.where(
                same_key, combine(values[:-step], values[step:]), values[step:]
            )
            step *= 2
        return values

    def _maxima(self, values: Array, rows: Array | slice = slice(None)) -> Array:
        maxima = np.full(self.size + 1, np.nan)
        np.fmax.at(maxima, self.of_side[rows], values)
        return maxima[:-1]

    @cached_property
    def _is_last(self) -> Array:
        assert self.times is not None
        return np.flatnonzero(self.times == np.append(self._maxima(self.times), 0)[self.of_side])

"""The Splitter for a contest's rows with extra rows among them, which only train."""

from dataclasses import dataclass, replace

import numpy as np

from features.arrays import Array, Splits
from features.splitters import Splitter


@dataclass(frozen=True, kw_only=True)
class PooledSplitter(Splitter):
    """Splits the contest's rows by their own rule, and adds the extra rows that give nothing away.

    Args:
        own: The contest's rule.
        first_extra: The ROW from which rows are extra.
        copies: A number that a row shares with its copies.
        groups: A number for each row, if the rule holds groups out.
        times: Each row's time or NaN, if the rule goes forward.

    Example:
        >>> pooled = PooledSplitter(own=Splitter(), first_extra=2, copies=np.array([0, 1, 1, 2]))
        >>> pooled.admits(np.array([2, 3]), train=np.array([0]), valid=np.array([1])).tolist()
        [False, True]
    """

    own: Splitter
    first_extra: int
    copies: Array
    groups: Array | None = None
    times: Array | None = None

    @property
    def forward(self) -> bool:  # type: ignore[override]
        return self.own.forward

    def admits(self, extra: Array, train: Array, valid: Array) -> Array:
        """A mask of the extra rows that may join `train` when `valid` is validated."""
        admitted = ~np.isin(self.copies[extra], self.copies[valid])
        if self.groups is not None:
            held_out = np.setdiff1d(self.groups[valid], self.groups[train])
            admitted &= ~np.isin(self.groups[extra], held_out)
        if self.times is not None:
            admitted &= self.times[extra] <= np.fmax.reduce(self.times[train], initial=-np.inf)
        return admitted

    def inner(self, rows: Array, strata: Array | None, count: int, seed: int) -> Splits:
        """Only the contest's rows are validated."""
        own = rows < self.first_extra
        splits = self.own.inner(rows[own], None if strata is None else strata[own], count, seed)
        return self._with_extra(rows, splits)

    def partition(self, rows: Array, strata: Array | None, count: int, seed: int) -> Splits:
        """An extra row is held out by the first split that refuses it, or else they take turns."""
        own, extra = rows < self.first_extra, np.flatnonzero(rows >= self.first_extra)
        splits = self.own.partition(rows[own], None if strata is None else strata[own], count, seed)
        if not (splits := self._with_extra(rows, splits)):
            return splits
        refused = np.array([~np.isin(extra, train) for train, _ in splits])
        turn = (self.copies if self.groups is None else self.groups)[rows[extra]] % len(splits)
        home = np.where(refused.any(axis=0), refused.argmax(axis=0), turn)
        return [
            (np.setdiff1d(train, extra[home == i]), np.union1d(valid, extra[home == i]))
            for i, (train, valid) in enumerate(splits)
        ]

    def holdout(
        self, rows: Array, strata: Array | None, share: float, random: np.random.Generator
    ) -> Array:
        own, held_out = rows < self.first_extra, np.zeros(len(rows), bool)
        strata = None if strata is None else strata[own]
        held_out[own] = self.own.holdout(rows[own], strata, share, random)
        return held_out

    def for_tuning(self, rows: Array, y: Array) -> Splitter:
        own = rows < self.first_extra
        rule = self.own.for_tuning(rows[own], y[own])
        return replace(self, own=rule, times=self.times if rule.forward else None)

    def _with_extra(self, rows: Array, splits: Splits) -> Splits:
        """From splits of the contest's rows alone to positions among all the `rows`."""
        own, extra = (
            np.flatnonzero(m) for m in (rows < self.first_extra, rows >= self.first_extra)
        )
        pooled = []
        for train, valid in ((own[train], own[valid]) for train, valid in splits):
            admitted = self.admits(rows[extra], rows[train], rows[valid])
            pooled.append((np.union1d(train, extra[admitted]), valid))
        return pooled

"""The rule that sets validation rows apart, as the host set the test rows apart.

Outer folds, a model's inner folds, the bootstrap and `podium split` all ask the same Splitter.
Its arrays are indexed by ROW, and its methods take the ROW numbers of the rows to divide.
"""

import hashlib
import heapq
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from features.arrays import Array, Splits

MAX_BALANCED = 1_000  # groups of a stratum that are placed one by one; the rest are small
FOLDS = 5
MIN_UNITS = 5  # the effective number of groups from which a bootstrap can resample them
MIN_WINDOW_ROWS = 10  # a shorter window could not be scored
MIN_WINDOW_RARE = 5  # rows outside the commonest class that a window can expect
MIN_INNER_WINDOW_ROWS = 500  # for early stopping; at most a tenth of the rows
MIN_HISTORY = 0.15  # the share of the rows that the first window must train on
MIN_HISTORY_LATE = 0.45
UNITS_PER_WINDOW = 5
LEVEL_PERIODS = 20
MIN_LEVEL_SHARE = 0.25  # of the target's variance


@dataclass(frozen=True)
class Folds:
    """Which rows each fold validates, and which it trains on."""

    split: str  # the name of the Splitter that made them
    test_fold: Array  # each row's fold, from 0; -1 for a row that is never validated
    train_masks: Array | None = None  # folds by rows; by default each fold trains on all others

    @property
    def count(self) -> int:
        return int(self.test_fold.max()) + 1

    @property
    def forward(self) -> bool:
        """Whether the folds follow each other in time."""
        return is_forward(self.split)

    @property
    def scored(self) -> Array:
        """The positions of the rows that get an out-of-fold prediction."""
        return np.flatnonzero(self.test_fold >= 0)

    def train_mask(self, fold: int) -> Array:
        """A mask of the rows that may be learnt from when `fold` is validated."""
        return np.asarray(
            self.test_fold != fold if self.train_masks is None else self.train_masks[fold]
        )

    def valid_mask(self, fold: int) -> Array:
        return np.asarray(self.test_fold == fold)

    def splits(self) -> Splits:
        masks = [(self.train_mask(fold), self.valid_mask(fold)) for fold in range(self.count)]
        return [(np.flatnonzero(a), np.flatnonzero(b)) for a, b in masks if a.any() and b.any()]

    @property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(self.split.encode() + self.test_fold.astype("<i4").tobytes())
        for fold, mask in enumerate(() if self.train_masks is None else self.train_masks):
            if (mask != (self.test_fold < fold)).any():  # `test_fold` implies the usual masks
                digest.update(mask.tobytes())
        return digest.hexdigest()


@dataclass(frozen=True)
class Splitter:
    """Random folds, stratified by class, in which the rows of a block stay together.

    Args:
        name: What runs record as their split.
        blocks: A number for each row. Without it, each row stands alone.

    Example:
        >>> by_patient = Splitter("group", blocks=np.array([7, 7, 8, 8, 9, 9]))
        >>> by_patient.folds(np.arange(6), count=3).test_fold.reshape(3, 2).std(axis=1).tolist()
        [0.0, 0.0, 0.0]
    """

    forward: ClassVar[bool] = False

    name: str = "random"
    blocks: Array | None = None

    def folds(
        self, rows: Array, strata: Array | None = None, count: int | None = None, seed: int = 0
    ) -> Folds:
        """`count` folds, or fewer if the rows cannot fill them. `strata` are class codes."""
        fold = stratified_group_folds(strata, self.blocks_of(rows), count or FOLDS, seed)
        return Folds(self.name, np.unique(fold, return_inverse=True)[1].astype(np.int32))

    def inner(self, rows: Array, strata: Array | None, count: int, seed: int) -> Splits:
        """Up to `count` splits for early stopping and tuning. None if the rows are one block."""
        return self.folds(rows, strata, count, seed).splits()

    def partition(self, rows: Array, strata: Array | None, count: int, seed: int) -> Splits:
        """Splits that hold out every row once, for out-of-fold features."""
        return self.inner(rows, strata, count, seed)

    def holdout(
        self, rows: Array, strata: Array | None, share: float, random: np.random.Generator
    ) -> Array:
        """A mask of about that share of the rows."""
        if self.blocks is None:
            strata = np.zeros(len(rows)) if strata is None else strata
            return stratified_sample(strata, share, random)
        blocks = np.unique(self.blocks[rows], return_inverse=True)[1]
        return _last(random.permutation(blocks.max() + 1)[blocks], share)

    def units(self, rows: Array, folds: Folds, groups: Array | None) -> Array:
        """A number that the scored rows share if the bootstrap must resample them together."""
        blocks = self.blocks_of(rows[folds.scored])
        if groups is None or _effective_count(groups[folds.scored]) < MIN_UNITS:
            return blocks
        groups = groups[folds.scored]
        # Users who span days would chain nearly all rows into one unit.
        coarser, joined = min(groups, blocks, key=_effective_count), join_blocks(groups, blocks)
        if self.blocks is None or _effective_count(joined) < _effective_count(coarser) / 2:
            return coarser
        return joined

    def for_tuning(self, rows: Array, y: Array) -> "Splitter":
        """The rule for early stopping and for choosing a penalty, given the labels as columns."""
        return self

    def blocks_of(self, rows: Array) -> Array:
        return np.arange(len(rows)) if self.blocks is None else self.blocks[rows]


@dataclass(frozen=True, kw_only=True)
class Forward(Splitter):
    """Windows at the end of the history, each validated after training on the rows before it.

    Rows of one instant stay together, and a row without a time is in no fold. No block is both
    trained on and validated.

    Args:
        times: Each row's time as a number, or NaN.
        horizon: The length of a window. Without it, or if the history is too short for it, the
            rows are cut into equal periods, of which the first only trains.
        gap: How long before a window its training rows end.
        late: Whether windows keep to about the later half, since a forecast needs a long past.

    Example:
        >>> weeks = Forward(times=np.repeat(np.arange(8.0), 10), horizon=2)
        >>> weeks.folds(np.arange(80)).test_fold[::10].tolist()
        [-1, -1, 0, 0, 1, 1, 2, 2]
    """

    forward: ClassVar[bool] = True

    name: str = "time"
    times: Array
    horizon: float | None = None
    gap: float = 0.0
    late: bool = False

    def folds(
        self, rows: Array, strata: Array | None = None, count: int | None = None, seed: int = 0
    ) -> Folds:
        """Without a `count`, as many whole windows as the history holds, from two to five."""
        min_rows, learnable = MIN_WINDOW_ROWS, -np.inf
        if strata is not None and np.ptp(strata):
            # A window needs some rows outside the commonest class, and so does its past.
            rare = strata != np.bincount(strata).argmax()
            min_rows = max(min_rows, int(MIN_WINDOW_RARE / rare.mean()))
            learnable = max(self._dated(rows[part]).min(initial=np.inf) for part in (rare, ~rare))
        starts = self._windows(rows, count or FOLDS, min_rows)
        starts = [start for start in starts if start - self.gap > learnable]
        if len(starts) < (count or 2):
            count = count or (2 if self.horizon else FOLDS)
            starts = self._periods(rows, 2 * count - 1 if self.late else count)[-count:]
            if starts and starts[0] - self.gap <= learnable:
                starts = self._periods(rows[self.times[rows] >= learnable], count) or starts
        return self._folds(rows, starts)

    def inner(self, rows: Array, strata: Array | None, count: int, seed: int) -> Splits:
        count = min(count, 3)
        starts = self._windows(rows, count, min(MIN_INNER_WINDOW_ROWS, len(rows) // 10))
        if len(starts) < count:
            starts = self._periods(rows, 4)[-count:]
        return self._folds(rows, starts).splits() or self._shuffled().inner(rows, strata, 5, seed)

    def partition(self, rows: Array, strata: Array | None, count: int, seed: int) -> Splits:
        """The last three fifths go forward. The rest have too little past, so they are shuffled."""
        splits = self._folds(rows, self._periods(rows, 4)[-3:]).splits()
        early = np.arange(len(rows))
        for _, valid in splits:
            early = np.setdiff1d(early, valid, assume_unique=True)
        among = self._shuffled().inner(rows[early], None, 3, seed)
        return [(early[train], early[valid]) for train, valid in among] + splits

    def holdout(
        self, rows: Array, strata: Array | None, share: float, random: np.random.Generator
    ) -> Array:
        times = np.nan_to_num(self.times[rows], nan=-np.inf)
        return _last(np.unique(times, return_inverse=True)[1], share)

    def units(self, rows: Array, folds: Folds, groups: Array | None) -> Array:
        """Without groups, short stretches of time, since neighbours' errors are correlated."""
        times = self.times[rows[folds.scored]]
        grouped = groups is not None and _effective_count(groups[folds.scored]) >= MIN_UNITS
        if grouped or len(np.unique(times)) < 2 * folds.count:
            return super().units(rows, folds, groups)
        units = np.zeros(len(times), np.int64)
        for fold in range(folds.count):
            inside = folds.test_fold[folds.scored] == fold
            instant = np.unique(times[inside], return_inverse=True)[1]
            units[inside] = UNITS_PER_WINDOW * (fold + instant / (instant.max() + 1))
        return units

    def for_tuning(self, rows: Array, y: Array) -> Splitter:
        """Shuffled rows if the target's level wanders, as a random walk does.

        Its next steps would then swamp the loss on a few later windows. Those would often favour
        a model that learns nothing, and so misses the latest level.
        """
        if len(rows) < MIN_WINDOW_ROWS * LEVEL_PERIODS:
            return self
        periods = np.array_split(y[np.argsort(self.times[rows], kind="stable")], LEVEL_PERIODS)
        levels = np.array([period.mean(axis=0) for period in periods])
        spread, steps = levels.var(axis=0).sum(), np.square(np.diff(levels, axis=0)).mean(axis=0)
        # The last period's level predicts the next one's better than the mean does, and it matters.
        wanders = steps.sum() < spread and spread > MIN_LEVEL_SHARE * y.var(axis=0).sum()
        return self._shuffled() if wanders else self

    def _shuffled(self) -> Splitter:
        return Splitter(blocks=self.blocks)

    def _dated(self, rows: Array) -> Array:
        return np.sort(self.times[rows][~np.isnan(self.times[rows])])

    def _windows(self, rows: Array, count: int, min_rows: int) -> list[float]:
        """The first times of up to `count` windows that are as long as the horizon."""
        times, starts = self._dated(rows), list[float]()
        if not self.horizon or len(distinct := np.unique(times)) < 2:
            return starts
        slack = np.median(np.diff(distinct)) / 2  # months differ in length
        end, history = len(times), MIN_HISTORY_LATE if self.late else MIN_HISTORY
        while len(starts) < count:
            first = np.searchsorted(times, times[end - 1] - self.horizon + slack)
            start = times[max(min(first, end - max(min_rows, 1)), 0)]
            if np.searchsorted(times, start - self.gap) < history * len(times):
                break
            starts.insert(0, start)
            end = int(np.searchsorted(times, start))
        return starts

    def _periods(self, rows: Array, count: int) -> list[float]:
        """The first times of the last `count` of `count` + 1 periods with equally many rows."""
        distinct, instant = np.unique(self._dated(rows), return_inverse=True)
        periods = np.arange(1, min(count, len(distinct) - 1) + 1)
        starts = instant[periods * len(instant) // (len(periods) + 1)]
        # Where many rows share an instant, move the starts apart so that no period is empty.
        spare = np.clip(starts - periods, 0, len(distinct) - len(periods) - 1)
        return list(distinct[np.maximum.accumulate(spare) + periods])

    def _folds(self, rows: Array, starts: list[float]) -> Folds:
        times, blocks = self.times[rows], self.blocks_of(rows)
        fold = np.where(np.isnan(times), -1, np.searchsorted(starts, times, side="right") - 1)
        masks = np.zeros((len(starts), len(rows)), bool)
        for i, start in enumerate(starts):
            past = times < start - self.gap
            if past.sum() < np.sum(times < start) / 4:  # the history is too short for the gap
                past = times < start
            masks[i] = past
            if self.blocks is not None:
                shared = np.isin(blocks, blocks[fold == i])
                if np.mean(shared[past]) > 0.5:  # so the window validates only some blocks
                    block = np.unique(blocks[fold == i], return_inverse=True)[1]
                    fold[fold == i] = np.where((block + i) % 3 == 0, i, -1)
                    shared = np.isin(blocks, blocks[fold == i])
                masks[i] &= ~shared
        return Folds(self.name, fold.astype(np.int32), masks)


def is_forward(split: str | None) -> bool:
    """Whether the named split goes forward in time, as a user's own may too."""
    return (split or "").startswith("time")


def stratified_group_folds(strata: Array | None, groups: Array, count: int, seed: int) -> Array:
    """Each row's fold. A group stays whole, and each class is spread evenly over the folds.

    scikit-learn's StratifiedGroupKFold does this with a Python loop over all groups, which takes
    minutes when most of 750,000 rows stand alone.
    """
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    strata = np.zeros(len(group), np.int64) if strata is None else strata
    random = np.random.default_rng(seed)
    if len(sizes) == len(group):
        order = random.permutation(len(group))
        order = order[np.argsort(strata[np.argsort(group)][order], kind="stable")]
        return np.asarray((np.argsort(order) % count)[group])

    # A group's stratum is its rarest class, and its weight is its number of rows of that class.
    _, label, frequency = np.unique(strata, return_inverse=True, return_counts=True)
    rarity = np.argsort(np.argsort(frequency, kind="stable"))[label]
    stratum = np.full(len(sizes), len(frequency))
    np.minimum.at(stratum, group, rarity)
    weights = np.bincount(group, rarity == stratum[group])
    # The heaviest go first. The noise lets the seed matter where all groups differ in size.
    order = np.lexsort((-weights * random.uniform(0.5, 1, len(sizes)), stratum))

    fold, totals = np.zeros(len(sizes), np.int64), np.zeros(count)
    for members in np.split(order, np.flatnonzero(np.diff(stratum[order])) + 1):
        # The commonest class comes last, and evens out the folds' sizes.
        last = stratum[members[0]] == len(frequency) - 1
        loads = sorted((totals[i] if last else 0.0, totals[i], i) for i in range(count))
        for member in members[:MAX_BALANCED]:
            load, total, fold[member] = loads[0]
            heapq.heapreplace(loads, (load + weights[member], total + sizes[member], fold[member]))
        rest = members[MAX_BALANCED:]
        fold[rest] = np.arange(len(rest)) % count
        totals += np.bincount(fold[members], sizes[members], count)
    return fold[group]


def stratified_sample(strata: Array, share: float, random: np.random.Generator) -> Array:
    """A mask of that share of each stratum, with at least one row in and one row out."""
    chosen = np.zeros(len(strata), dtype=bool)
    for value in np.unique(strata):
        rows = random.permutation(np.flatnonzero(strata == value))
        chosen[rows[: min(max(round(share * len(rows)), 1), len(rows) - 1)]] = True
    return chosen


def join_blocks(first: Array, second: Array) -> Array:
    """The smallest blocks that keep together what either numbering does."""
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    size = int(first.max() + second.max()) + 2
    links = sparse.coo_array((np.ones(len(first)), (first, first.max() + 1 + second)), (size, size))
    return np.asarray(connected_components(links, directed=False)[1][first])


def _effective_count(units: Array) -> float:
    """How many equal units would carry as much information. One giant makes it near 1."""
    return float(len(units) ** 2 / np.sum(np.bincount(units).astype(float) ** 2))


def _last(units: Array, share: float) -> Array:
    """The rows of the last units, as near to that share as whole units allow."""
    remaining = len(units) - np.cumsum(np.bincount(units))[:-1]
    cut = np.abs(remaining - share * len(units)).argmin() if len(remaining) else 0
    return np.asarray(units > cut)

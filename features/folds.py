"""Rows in folds, and stratified folds that keep groups whole."""

import hashlib
import heapq
from dataclasses import dataclass

import numpy as np

from features.arrays import Array, Splits

MAX_BALANCED = 1_000  # groups of a stratum that are placed one by one; the rest are small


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
        return self.split == "time"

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

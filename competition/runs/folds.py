"""Which rows train and which are scored."""

import hashlib
import logging
from dataclasses import dataclass

import numpy as np

from competition.core.copies import find_copies
from competition.core.dataset import Dataset
from competition.tasks import TASKS
from models.errors import InputError, unknown
from models.folds import stratified_group_folds
from models.predictions import Array

log = logging.getLogger("podium")
SPLITS = ("random", "group", "time")


@dataclass(frozen=True)
class Folds:
    split: str
    # Each training row's fold, from 0. The time split's earliest rows only train, and have -1.
    of_row: Array

    @property
    def count(self) -> int:
        return int(self.of_row.max()) + 1

    @property
    def scored(self) -> Array:
        """The positions of the rows that get an out-of-fold prediction."""
        return np.flatnonzero(self.of_row >= 0)

    def training(self, fold: int) -> Array:
        """A mask of the rows that may be learnt from when `fold` is scored."""
        mask: Array = self.of_row < fold if self.split == "time" else self.of_row != fold
        return mask

    def held_out(self, fold: int) -> Array:
        mask: Array = self.of_row == fold
        return mask

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.split.encode() + self.of_row.astype("<i4").tobytes()).hexdigest()


def choose_split(data: Dataset, split: str | None) -> str:
    """The split that was asked for, or else the contest's own, if the data allows it."""
    contest = data.contest
    columns = {"time": contest.roles.time, "group": contest.roles.group}
    split = data.default_split() if split is None else split
    if split not in SPLITS:
        raise unknown("split", split, SPLITS)
    if split in columns and columns[split] is None:
        raise InputError(f"The {split} split needs a {split} column, and {contest.train} has none.")
    if split == "time" and (empty := data.train[str(columns[split])].is_null()).any():
        at, id = int(empty.arg_true()[0]), contest.roles.id
        first = f"{id} {data.train[id][at]!r}" if id else f"data row {at + 1}"
        raise InputError(
            f"{contest.train}: {empty.name} is empty in {empty.sum()} of {len(empty):,} rows, "
            f"first at {first}. Fill it in, or use --split group or --split random."
        )
    return split


def make_folds(
    data: Dataset, count: int | None = None, split: str | None = None, seed: int = 0
) -> Folds:
    count = 5 if count is None else count
    split = choose_split(data, split)
    if count < 2:
        raise InputError(f"There must be at least 2 folds, not {count}.")
    _need(data, len(data.train), "rows", count)
    strata, groups = TASKS[data.contest.task].strata(data.labels), data.fold_groups(split)
    if split == "time":
        of_row, copies = _forward(data.base or data, count)
    else:
        groups = np.arange(len(data.train)) if groups is None else groups
        _need(
            data, len(np.unique(groups)), "groups" if split == "group" else "different rows", count
        )
        of_row = stratified_group_folds(strata, groups, count, seed)
        copies = data.copies
        if split == "random" and data.days is not None:
            log.info("The test rows' days are new, so the rows of one day share a fold.")
    if copies is not None:
        log.info(
            "%s training rows are copies of others, far more than the test rows suggest. "
            "Copies share a fold, so that no model is scored on a row that it has seen.",
            f"{len(data.train) - len(np.unique(copies)):,}",
        )
    folds = Folds(split, of_row.astype(np.int32))
    if strata is not None:
        _check_classes(data, strata, folds)
    return folds


def _forward(data: Dataset, count: int) -> tuple[Array, Array | None]:
    """The folds, and any copies. Those take the latest one's time, so no label comes early."""
    roles, file = data.contest.roles, data.contest.train
    times = data.train[str(roles.time)].to_physical().to_numpy()
    periods = _periods(times, count, file)
    copies = find_copies(data.train, data.labels, data.test, roles, periods)
    if copies is None:
        return periods, None
    latest = times.copy()
    np.maximum.at(latest, copies, times)
    return _periods(latest[copies], count, file), copies


def _check_classes(data: Dataset, strata: Array, folds: Folds) -> None:
    for fold in range(folds.count):
        if len(np.unique(strata[folds.training(fold)])) < 2:
            raise InputError(
                f"{data.contest.train}: the rows that train fold {fold + 1} of the {folds.split} "
                "split hold only one class. Use fewer --folds, another --split or more rows."
            )
    sizes = zip(data.classes, np.bincount(strata), strict=False)
    if rare := [f"{name!r} ({size})" for name, size in sizes if 0 < size < folds.count]:
        log.warning(
            "There are fewer rows than folds (%d) of the class %s. Some folds lack it, so the "
            "score says little about it.",
            folds.count,
            ", ".join(rare[:5]) + f" and {len(rare) - 5} more" * (len(rare) > 5),
        )


def _need(data: Dataset, found: int, what: str, count: int) -> None:
    if found < count:
        raise InputError(
            f"{data.contest.train} has fewer {what} ({found}) than folds ({count}). "
            "Use fewer --folds or another --split."
        )


def _periods(times: Array, count: int, file: str) -> Array:
    """`count` + 1 periods with about as many rows each. Rows of one instant stay together."""
    distinct, instant = np.unique(times, return_inverse=True)
    if len(distinct) <= count:
        raise InputError(
            f"{file} has {len(distinct)} different times, and {count} folds forward in time need "
            f"{count + 1}. Use fewer --folds or another --split."
        )
    periods = np.arange(1, count + 1)
    starts = np.sort(instant)[periods * len(instant) // (count + 1)]
    # Where many rows share an instant, move the starts apart so that no period is empty.
    starts = (
        np.maximum.accumulate(np.clip(starts - periods, 0, len(distinct) - count - 1)) + periods
    )
    return np.searchsorted(starts, instant, side="right") - 1

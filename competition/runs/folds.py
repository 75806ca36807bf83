"""The outer folds of a contest's data, checked and explained."""

import logging

import numpy as np

from competition.core.dataset import Dataset
from competition.core.extra_splitting import ExtraSplitting
from competition.core.log_dataset import PartSplitter
from competition.runs.own_folds import split_name
from competition.tasks import TASKS
from features.arrays import Array
from features.given_splitters import GivenFolds
from features.roles import ROW
from features.splitters import FOLDS, Folds, Forward, Splitter
from models.errors import InputError

log = logging.getLogger("podium")


def make_folds(
    data: Dataset, count: int | None = None, split: object = None, seed: int = 0
) -> Folds:
    """Without a `count`, five folds, or as many forward windows as the history holds."""
    splitter = data.splitter(split_name(data, split, seed))
    if isinstance(splitter, GivenFolds):
        given = int(splitter.test_fold.max()) + 1
        if count not in (None, given):
            raise InputError(f"Your own --split has {given} folds. Leave out --folds.")
        count = given
    count = data.contest.folds if count is None else count
    if count is not None and count < 2:
        raise InputError(f"There must be at least 2 folds, not {count}.")
    strata = TASKS[data.contest.task].target.strata(data.labels)
    folds = splitter.folds(data.train[ROW].to_numpy(), strata, count, seed)
    wanted = count or (2 if splitter.forward or isinstance(splitter, PartSplitter) else FOLDS)
    if len(folds.splits()) < max(wanted, folds.count):
        raise InputError(
            f"{data.contest.train} has {_too_few(data, splitter, wanted)}. "
            "Use fewer --folds or another --split."
        )
    _explain(data, splitter, folds)
    if data.extra:
        _explain_extra(data.extra.added, folds)
    if strata is not None:
        _check_classes(data, strata, folds)
    return folds


def _too_few(data: Dataset, splitter: Splitter, count: int) -> str:
    rows = data.train[ROW].to_numpy()
    if isinstance(splitter, Forward) and len(rows) >= count:
        times = np.unique(splitter.times[rows])
        available = int(np.isfinite(times).sum())
        return f"{available} different times, too few for {count} folds forward in time"
    available = len(np.unique(splitter.blocks_of(rows)))
    what = "rows" if available == len(rows) else "groups"
    return f"fewer {what} ({available}) than folds ({count})"


def _explain(data: Dataset, splitter: Splitter, folds: Folds) -> None:
    if isinstance(splitter, PartSplitter | GivenFolds):  # loading, or the user, has settled those
        return
    if isinstance(splitter, Forward):
        times = splitter.times[data.train[ROW].to_numpy()]
        if undated := int(np.isnan(times).sum()):
            log.info("Rows without a time (%d) are in no fold. The last fit uses them.", undated)
        first = np.nanmin(times[folds.scored])
        if splitter.horizon and np.nanmax(times) - first < 0.6 * folds.count * splitter.horizon:
            log.info(
                "The history is too short for %d windows as long as the test period. The windows "
                "are shorter, so the score is too good if the data drifts.",
                folds.count,
            )
        return
    if splitter.name == "matched" and (new := data.splitting.new_values):
        log.info(
            "%.0f%% of the test rows have a %r that is new beyond chance, so the folds hold out "
            "such values whole.",
            100 * new.share,
            new.column.name,
        )
    if duplicates := data.splitting.duplicates:
        log.info(
            "%s training rows are copies of others, far more than the test rows suggest. "
            "Copies share a fold, so that no model is scored on a row that it has seen.",
            f"{len(duplicates.column) - duplicates.column.n_unique():,}",
        )


def _explain_extra(added: ExtraSplitting, folds: Folds) -> None:
    if unused := int((~added.in_any_fold(folds) & ~added.pseudo).sum()):
        log.info(
            "Extra rows that could give a validation row away in every fold (%s), such as late "
            "ones, are used only by the last fit. No score shows whether they help.",
            f"{unused:,}",
        )


def _check_classes(data: Dataset, strata: Array, folds: Folds) -> None:
    for fold in range(folds.count):
        if np.ptp(strata[folds.train_mask(fold)]) == 0:
            raise InputError(
                f"{data.contest.train}: the rows that train fold {fold + 1} of the {folds.split} "
                "split hold only one class. Use fewer --folds, another --split or more rows."
            )
    sizes = zip(
        data.classes, TASKS[data.contest.task].target.class_sizes(data.labels), strict=False
    )
    if rare := [f"{name!r} ({size})" for name, size in sizes if 0 < size < folds.count]:
        log.warning(
            "There are fewer rows than folds (%d) of the class %s. Some folds lack it, so the "
            "score says little about it.",
            folds.count,
            ", ".join(rare if len(rare) <= 5 else [*rare[:5], f"and {len(rare) - 5} more"]),
        )
    elif pure := [i + 1 for i in range(folds.count) if not np.ptp(strata[folds.valid_mask(i)])]:
        log.warning("Fold %d holds only one class, so a metric such as AUC leaves it out.", pure[0])

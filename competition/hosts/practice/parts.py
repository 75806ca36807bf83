"""Which labelled rows become the test rows, and which of those are public."""

import numpy as np

from competition.core.dataset import Dataset
from competition.runs.folds import choose_split
from competition.tasks import TASKS
from models.errors import InputError
from models.predictions import Array


def choose_rows(
    data: Dataset, split: str | None, test_share: float, public_share: float, seed: int
) -> tuple[str, Array, Array]:
    """The split's name, the test rows' positions in a shuffled order, and which are public."""
    contest = data.contest
    for option, share in (("--test-share", test_share), ("--public-share", public_share)):
        if not 0 < share < 1:
            raise InputError(f"{option} must lie between 0 and 1, such as 0.25, not {share:g}.")
    split = choose_split(data, split)
    random = np.random.default_rng(seed)
    strata, groups = TASKS[contest.task].strata(data.labels), data.fold_groups(split)
    classes = np.zeros(len(data.labels)) if strata is None else strata
    if split == "time":
        instants = np.unique(data.train[str(contest.roles.time)], return_inverse=True)[1]
        held_out = _last(instants, test_share)
    elif groups is not None:
        held_out = _last(random.permutation(groups.max() + 1)[groups], test_share)
    else:
        held_out = _draw(classes, test_share, random)
    # The file's own order may follow the labels.
    test = random.permutation(np.flatnonzero(held_out))
    _, codes, counts = np.unique(classes[test], return_inverse=True, return_counts=True)
    # Classes with one test row are drawn together, or they would all be private.
    public = _draw(np.where(counts[codes] > 1, codes, -1), public_share, random)
    every = len(np.unique(classes))
    parts = {"training": ~held_out, "public": test[public], "private": test[~public]}
    for name, rows in parts.items():
        if len(np.unique(classes[rows])) < (every if name == "training" else min(every, 2)):
            lack = "lack one of the classes" if len(classes[rows]) else "be empty"
            raise InputError(
                f"With the {split} split of {len(classes):,} rows, the {name} part would {lack}. "
                "Use more rows, other shares or another --split."
            )
    return split, test, public


def _last(units: Array, share: float) -> Array:
    """The rows of the last units, as near to that share as whole units allow."""
    remaining = len(units) - np.cumsum(np.bincount(units))[:-1]
    cut = np.abs(remaining - share * len(units)).argmin() if len(remaining) else 0
    chosen: Array = units > cut
    return chosen


def _draw(classes: Array, share: float, random: np.random.Generator) -> Array:
    """That share of each class."""
    chosen = np.zeros(len(classes), dtype=bool)
    for value in np.unique(classes):
        rows = random.permutation(np.flatnonzero(classes == value))
        chosen[rows[: min(max(round(share * len(rows)), 1), len(rows) - 1)]] = True
    return chosen

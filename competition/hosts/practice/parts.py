"""Which labelled rows become the test rows, and which of those are public."""

import numpy as np

from competition.core.dataset import Dataset
from competition.tasks import TASKS
from features.arrays import Array
from features.splitters import stratified_sample
from models.errors import InputError


def choose_rows(
    data: Dataset, split: str | None, test_share: float, public_share: float, seed: int
) -> tuple[str, Array, Array]:
    """The split's name, the test rows' positions in a shuffled order, and which are public."""
    contest = data.contest
    for option, share in (("--test-share", test_share), ("--public-share", public_share)):
        if not 0 < share < 1:
            raise InputError(f"{option} must lie between 0 and 1, such as 0.25, not {share:g}.")
    splitter, random = data.splitter(split), np.random.default_rng(seed)
    split, strata = splitter.name, TASKS[contest.task].target.strata(data.labels)
    classes = np.zeros(len(data.labels)) if strata is None else strata
    held_out = splitter.holdout(np.arange(len(classes)), strata, test_share, random)
    # The file's own order may follow the labels.
    test = random.permutation(np.flatnonzero(held_out))
    _, codes, counts = np.unique(classes[test], return_inverse=True, return_counts=True)
    # Classes with one test row are drawn together, or they would all be private.
    public = stratified_sample(np.where(counts[codes] > 1, codes, -1), public_share, random)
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

"""Which labelled rows become the test rows, and which of those are public."""

import numpy as np
import polars as pl

from competition.dataset import Dataset
from competition.folds import SPLITS
from models.errors import InputError, unknown
from models.predictions import Array


def choose_rows(
    data: Dataset, split: str | None, test_share: float, public_share: float, seed: int
) -> tuple[str, Array, Array]:
    """The split's name, the test rows' positions in a shuffled order, and which are public."""
    contest = data.contest
    for option, share in (("--test-share", test_share), ("--public-share", public_share)):
        if not 0 < share < 1:
            raise InputError(f"{option} must lie between 0 and 1, such as 0.25, not {share:g}.")
    needs = {"time": contest.roles.time, "group": contest.roles.group}
    if split is None:
        split = contest.split if needs.get(contest.split) else "random"
    if split not in SPLITS:
        raise unknown("split", split, SPLITS)
    if split != "random" and not needs[split]:
        raise InputError(f"The {split} split needs a {split} column, and {contest.train} has none.")
    random = np.random.default_rng(seed)
    binary = contest.task == "binary"
    classes = data.labels.to_numpy() if binary else np.zeros(len(data.labels))
    if split == "time":
        held_out = _last(_instants(data.train[str(needs[split])], contest.train), test_share)
    elif split == "group":
        held_out = _last(random.permutation(data.groups.max() + 1)[data.groups], test_share)
    else:
        held_out = _draw(classes, test_share, random)
    # The file's own order may follow the labels.
    test = random.permutation(np.flatnonzero(held_out))
    public = _draw(classes[test], public_share, random)
    parts = {"training": ~held_out, "public": test[public], "private": test[~public]}
    for name, rows in parts.items():
        if len(np.unique(classes[rows])) < 1 + binary:
            lack = "lack one of the classes" if len(classes[rows]) else "be empty"
            raise InputError(
                f"With the {split} split of {len(classes):,} rows, the {name} part would {lack}. "
                "Use more rows, other shares or another --split."
            )
    return split, test, public


def _instants(times: pl.Series, file: str) -> Array:
    if times.has_nulls():
        raise InputError(
            f"{file}: {times.name} is empty in {times.null_count()} rows, first in data row "
            f"{times.is_null().arg_true()[0] + 1}. Fill it in, or use --split random."
        )
    return (times.rank("dense") - 1).to_numpy().astype(np.int64)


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

"""Which rows may choose the weights that other rows are scored with."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from competition.dataset import Dataset
from models.predictions import Array

PARTS = 5
FIRST_ROWS = 20  # fewer rows than this choose nothing


@dataclass(frozen=True)
class Round:
    """Two masks of a run's rows. Every row is `scored` in one round."""

    choosing: Array
    scored: Array


def make_rounds(data: Dataset, rows: pl.DataFrame, split: str | None, seed: int) -> list[Round]:
    if split == "time":
        return list(_forward(rows, data.train[str(data.contest.roles.time)][rows["row"]]))
    # The members' folds may cut through a user's rows, so these parts are dealt out afresh.
    distinct, group = np.unique(rows["group"].to_numpy(), return_inverse=True)
    part = (np.random.default_rng(seed).permutation(len(distinct)) % PARTS)[group]
    return [Round(part != at, part == at) for at in np.unique(part)]


def _forward(rows: pl.DataFrame, times: pl.Series) -> Iterator[Round]:
    """Each fold takes its weights from the folds before it.

    The first has none before it, so it goes in steps that double: only its very first rows are
    left with nothing to choose by. Within one instant, a group's rows stay together.
    """
    keys = pl.DataFrame({"time": times, "group": rows["group"]})
    place = keys.select(pl.struct("time", "group").rank("min")).to_series().to_numpy() - 1
    fold = rows["fold"].to_numpy()
    ends = np.cumsum(np.bincount(fold)).tolist()
    while ends[0] >= 2 * FIRST_ROWS:
        ends.insert(0, ends[0] // 2)
    for start, end in zip([0, *ends], ends, strict=False):
        if (scored := (start <= place) & (place < end)).any():
            yield Round(place < start, scored)

"""Which rows may choose the weights that other rows are scored with."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from competition.core.dataset import Dataset
from models.predictions import Array

PARTS = 5
EARLIER = 0.75  # under the time split, a block starts at this share of the way to its end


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
    """Rows in order of time, in growing blocks, each with weights from all the rows before it.

    Going fold by fold would leave the whole first fold with nothing to choose by; this leaves
    only the first row or so. Within one instant, a group's rows stay together.
    """
    keys = pl.DataFrame({"time": times, "group": rows["group"]})
    place = keys.select(pl.struct("time", "group").rank("min")).to_series().to_numpy() - 1
    end = len(rows)
    while end:
        start = int(end * EARLIER)
        if (scored := (start <= place) & (place < end)).any():
            yield Round(place < start, scored)
        end = start

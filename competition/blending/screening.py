"""Which members know anything. Among many that do not, some would help by luck and get weight."""

from statistics import NormalDist

import numpy as np
import polars as pl

from competition.blending.table import Table
from models.predictions import Array

LUCKY = 0.1  # how many members of pure noise may be expected to pass, however many there are


def beats_chance(table: Table) -> Array:
    """A mask of the members that give the right answer more than a blind guess would."""
    if table.rows == 0:
        return np.zeros(table.members, dtype=bool)
    if table.items is None:
        said = pl.DataFrame(table.scores.toarray(), orient="row").select(pl.all().rank()).to_numpy()
        evidence = (said - said.mean(axis=0)) * (table.right - table.right.mean())[:, None]
    else:
        evidence = table.by_row(table.right - 1 / table.items).astype(float)
    needed = NormalDist().inv_cdf(1 - LUCKY / table.members)
    passed: Array = evidence.sum(axis=0) > needed * np.sqrt(np.sum(evidence**2, axis=0))
    return passed

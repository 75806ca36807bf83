"""How alike the members are. Near twins have little to add to one another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from models.predictions import Candidates, positions


@dataclass(frozen=True)
class Similarity:
    measure: str
    matrix: list[list[float]]  # members by members

    def nearest(self, member: int) -> int:
        others = [at for at in range(len(self.matrix)) if at != member]
        return max(others, key=lambda at: self.matrix[member][at])


def likeness(parts: Sequence[Any]) -> Similarity:
    if isinstance(parts[0], Candidates):
        names = pl.concat([part.names for part in parts]).unique()
        firsts = np.array(
            [np.append(positions(part.names, names), -1)[part.codes[:, 0]] for part in parts]
        )
        matrix = np.array([np.mean(firsts == first, axis=1) for first in firsts])
        return Similarity("the share of rows with the same first item", matrix.round(4).tolist())
    ranks = np.array([pl.Series(part.values).rank().to_numpy() for part in parts])
    with np.errstate(invalid="ignore", divide="ignore"):  # a constant member is like no other
        matrix = np.nan_to_num(np.corrcoef(ranks))
    return Similarity("rank correlation", matrix.round(4).tolist())

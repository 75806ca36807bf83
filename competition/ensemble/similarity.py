"""How alike the members are. Near twins have little to add to one another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.predictions import Predictions


@dataclass(frozen=True)
class Similarity:
    measure: str
    matrix: list[list[float]]  # members by members

    def nearest(self, member: int) -> int:
        others = [at for at in range(len(self.matrix)) if at != member]
        return max(others, key=lambda at: self.matrix[member][at])


def similarity(parts: Sequence[Predictions]) -> Similarity:
    kind = type(parts[0])
    return Similarity(
        kind.similarity_measure, np.atleast_2d(kind.similarity(parts)).round(4).tolist()
    )

"""How similar the members are. Highly correlated ones add little to one another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.predictions import Predictions


@dataclass(frozen=True)
class Similarity:
    measure: str
    matrix: list[list[float]]  # members by members

    def nearest(self, member: int) -> int:
        others = [i for i in range(len(self.matrix)) if i != member]
        return max(others, key=lambda i: self.matrix[member][i])


def similarity(parts: Sequence[Predictions]) -> Similarity:
    kind = type(parts[0])
    return Similarity(
        kind.similarity_measure, np.atleast_2d(kind.similarity(parts)).round(4).tolist()
    )

"""Several arrays about the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from features.arrays import Array


@dataclass(frozen=True)
class Batch:
    """A subclass's fields are NumPy arrays, CSR matrices or polars data, all of one height."""

    def take(self, rows: Array | slice) -> Self:
        return type(self)(*(field[rows] for field in vars(self).values()))

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        fields = []
        for pieces in zip(*(vars(part).values() for part in parts), strict=True):
            if sparse.issparse(pieces[0]):
                fields.append(sparse.vstack(pieces, format="csr"))
            elif isinstance(pieces[0], np.ndarray):
                fields.append(np.concatenate(pieces))
            else:
                fields.append(pl.concat(pieces))
        return cls(*fields)

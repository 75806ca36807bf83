"""The members' scores side by side, built once for every choice of weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse

from models.predictions import Array, Probabilities, positions


@dataclass(frozen=True)
class OofMatrix:
    """A cell is one answer to one row: an item that some member lists, or a binary row's yes."""

    scores: Any  # sparse, cells by members
    row: Array  # of each cell, in rising order
    right: Array  # whether the cell is its row's label
    rows: int
    items: int | None  # how many items there are to choose from; None for a binary contest

    @property
    def members(self) -> int:
        return int(self.scores.shape[1])

    def take(self, rows: Array) -> Self:
        """The rows of a mask."""
        cells = np.flatnonzero(rows[self.row])
        row = (np.cumsum(rows) - 1)[self.row[cells]]
        return type(self)(self.scores[cells], row, self.right[cells], int(rows.sum()), self.items)

    def only(self, members: Array) -> Self:
        """The members of a mask."""
        scores = self.scores if members.all() else self.scores[:, members]
        return type(self)(scores, self.row, self.right, self.rows, self.items)

    def by_row(self, weights: Array) -> Array:
        """Each row's weighted sum of its cells, rows by members."""
        cells = np.flatnonzero(weights)
        shape = (self.rows, len(weights))
        summing = sparse.csr_array((weights[cells], (self.row[cells], cells)), shape, np.float32)
        sums: Array = (summing @ self.scores).toarray()
        return sums


def make_table(parts: Sequence[Any], labels: pl.Series) -> OofMatrix:
    """Candidates must be aligned."""
    if isinstance(parts[0], Probabilities):
        scores = sparse.csr_array(np.column_stack([part.values for part in parts]))
        return OofMatrix(scores, np.arange(len(labels)), labels.to_numpy() == 1, len(labels), None)
    width = parts[0].codes.shape[1]
    codes = np.hstack([part.codes for part in parts])
    order = np.argsort(codes, axis=1, kind="stable")
    codes = np.take_along_axis(codes, order, 1)
    first, listed = np.diff(codes, axis=1, prepend=np.int32(-1)) > 0, codes >= 0
    # A nudge too small to matter keeps each member's own order among equal scores, even zeros.
    ahead = np.arange(width, 0, -1, dtype=np.float32)
    nudged = np.hstack([part.scores * (1 + 1e-6 * ahead) + 1e-20 * ahead for part in parts])
    values = np.take_along_axis(nudged, order, 1)[listed]
    starts = np.append(np.flatnonzero(first[listed]), len(values)).astype(np.int32)
    members = (order[listed] // width).astype(np.int32)
    scores = sparse.csr_array((values, members, starts), (len(starts) - 1, len(parts)))
    row = np.nonzero(first)[0]
    right = codes[first] == positions(labels, parts[0].names)[row]
    return OofMatrix(scores, row, right, len(labels), len(parts[0].names))

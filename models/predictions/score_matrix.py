"""Several rankings side by side, so that many weightings of them can be tried quickly."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl

from features.arrays import Array
from models.predictions.candidates import Candidates, right_items

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class ScoreMatrix:
    """An answer is an item that some member lists for a row."""

    scores: "csr_array"  # answers by members
    row: Array  # of each answer, in rising order
    correct: Array

    @classmethod
    def of(cls, parts: Sequence[Candidates], y: pl.Series) -> Self:
        """The parts must be aligned."""
        from scipy import sparse

        width = parts[0].width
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
        return cls(scores, row, right_items(y, parts[0].names, codes)[first])

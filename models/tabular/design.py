"""The sparse features of linear models."""

import numpy as np
import polars as pl
from scipy import sparse

from features.tabular.crosses import Cross, interacting_pairs
from features.tabular.numbers import RobustScaling, quantile_knots
from models.predictions import Array
from models.tabular.base import Training
from models.tabular.embeddings import Embeddings

MAX_PAIR_CELLS = 4_000_000  # rows times pairs
MAX_WEIGHTS = 2_000_000  # features times classes; the rarest features are dropped to fit
TEXT_SCALE = 3.0  # tf-idf rows have length 1, so they need less regularisation than one-hot ones


class SparseFeatures:
    """Scaled numbers and their linear splines, one-hot categories and pairs, and tf-idf."""

    def __init__(self, n_knots: int, pairs: int, embeddings: Embeddings | None) -> None:
        self.n_knots, self.pairs, self.embeddings = n_knots, pairs, embeddings

    def fit_transform(self, training: Training) -> sparse.csr_array:
        self.inputs, table = training.inputs, training.table
        self.scaling = RobustScaling(table.numbers)
        self.knots = {
            at: knots
            for at, column in enumerate(table.numbers.T)
            if self.n_knots and len(knots := _knots(column, self.n_knots)) > 2
        }
        count = min(self.pairs, MAX_PAIR_CELLS // len(table))
        pairs = interacting_pairs(
            table, self.inputs.encoder.sizes, training.target.summary(), count, bins=6
        )
        self.crosses = [Cross(pair, table) for pair in pairs]
        matrix = self._all_columns(training.rows)
        frequency = np.bincount(matrix.indices, minlength=matrix.shape[1])
        ranked = np.argsort(-frequency, kind="stable")[: MAX_WEIGHTS // training.target.width]
        self.kept = np.sort(ranked[frequency[ranked] > 0])
        return matrix[:, self.kept]

    def transform(self, rows: pl.DataFrame) -> sparse.csr_array:
        return self._all_columns(rows)[:, self.kept]

    def _all_columns(self, rows: pl.DataFrame) -> sparse.csr_array:
        table = self.inputs.table(rows)
        blocks = [sparse.csr_array(0.5 * self.scaling.transform(table.numbers))]
        blocks += [0.5 * _splines(table.numbers[:, at], knots) for at, knots in self.knots.items()]
        sizes = self.inputs.encoder.sizes
        blocks += [_one_hot(codes, size) for codes, size in zip(table.codes.T, sizes, strict=True)]
        blocks += [0.6 * _one_hot(cross.codes(table), cross.size) for cross in self.crosses]
        blocks += [TEXT_SCALE * block for block in self.inputs.terms(rows)]
        for vectors in self.embeddings.blocks(rows) if self.embeddings else []:
            blocks.append(2 * TEXT_SCALE * sparse.csr_array(np.array(vectors)))
        return sparse.hstack(blocks, format="csr", dtype=np.float32)


def _knots(column: Array, count: int) -> Array:
    """A knot at each value of a column with few, such as the hour, or else at quantiles."""
    fine = quantile_knots(column, 32)
    return (
        fine
        if np.isin(column[:1000], fine).mean() > 0.99
        else quantile_knots(column, max(count - 1, 1))
    )


def _splines(column: Array, knots: Array) -> sparse.csr_array:
    """Each value shared between the two nearest knots. A gap has no share in any."""
    place = np.interp(np.nan_to_num(column), knots, np.arange(len(knots)))
    left = np.minimum(place.astype(np.int32), len(knots) - 2)
    shares = np.column_stack([left + 1 - place, place - left]) * ~np.isnan(column)[:, None]
    columns = np.column_stack([left, left + 1])
    starts = np.arange(0, 2 * len(column) + 1, 2, dtype=np.int32)
    shape = (len(column), len(knots))
    return sparse.csr_array((shares.ravel(), columns.ravel(), starts), shape, np.float32)


def _one_hot(codes: Array, size: int) -> sparse.csr_array:
    ones, starts = np.ones(len(codes), np.float32), np.arange(len(codes) + 1, dtype=np.int32)
    return sparse.csr_array((ones, codes.astype(np.int32), starts), (len(codes), size))

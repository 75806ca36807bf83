"""A frame as a dense matrix that any scikit-learn estimator accepts."""

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from features.arrays import Array
from features.tabular.numbers import RobustScaling
from features.tabular.table import FeatureRoles, TableEncoder
from features.tabular.text import TfIdf

MAX_ONE_HOT = 30  # the most frequent levels of a category that get a column each
TEXT_COMPONENTS = 64


class PlainEncoder:
    """Scaled numbers and date parts, one-hot categories and SVD components of text.

    It learns from the rows that it is made with, and reads no labels. The matrix has no gaps,
    and at least one column. The id is left out, unless it is also listed as a feature.
    """

    def __init__(self, rows: pl.DataFrame, columns: FeatureRoles) -> None:
        self.encoder = TableEncoder(columns)
        table = self.encoder.fit_transform(rows)
        self.scaling = RobustScaling(table.numbers)
        self.frequent = [frequent_levels(codes, MAX_ONE_HOT) for codes in table.codes.T]
        self.texts = {}
        for name in columns.text:
            tfidf = TfIdf()
            if blocks := tfidf.fit_transform(rows[name]):
                terms = sparse.hstack(blocks, format="csr")
                count = min(TEXT_COMPONENTS, *terms.shape)
                self.texts[name] = tfidf, randomized_svd(terms, count, n_iter=2, random_state=0)[2]

    def transform(self, rows: pl.DataFrame) -> Array:
        table = self.encoder.transform(rows)
        blocks = [self.scaling.transform(table.numbers)]
        for codes, levels in zip(table.codes.T, self.frequent, strict=True):
            blocks.append(codes[:, None] == levels)
        for name, (tfidf, components) in self.texts.items():
            blocks.append(sparse.hstack(tfidf.transform(rows[name]), format="csr") @ components.T)
        matrix = np.hstack(blocks, dtype=np.float64)
        return matrix if matrix.shape[1] else np.zeros((len(rows), 1))


def frequent_levels(codes: Array, count: int) -> Array:
    """The `count` most frequent levels. Of two levels, one says it all."""
    counts = np.bincount(codes)
    found = np.count_nonzero(counts)
    return np.argsort(-counts, kind="stable")[: min(count, 1 if found == 2 else found)]

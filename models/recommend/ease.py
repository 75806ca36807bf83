"""EASE (Steck, 2019)."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import linalg, sparse

from features.arrays import Array
from features.context import Context
from models.params import param
from models.recommend.base import DenseRecommender
from models.recommend.neighbours import TREND


@dataclass
class EASE(DenseRecommender):
    """A ridge regression of each item on all others, solved at once. It is cubic in the items.

    Example:
        >>> bought = sparse.csr_array([[1, 1, 0], [1, 1, 0], [0, 0, 1], [1, 0, 0]])
        >>> EASE().fit(bought).predict([3]).top(1).to_list()
        [['1']]
    """

    microseconds = 6
    items: int = param(5_000, "How many of the most popular items it knows", ge=1, le=30_000)
    l2: float = param(2.0, "The penalty, in mean audiences", ge=0.01, search=(0.3, 30), log=True)
    trend: float = param(0.5, TREND, ge=0, le=2, search=(0, 1))

    def _learn(self) -> None:
        self._choose_items(self.items)
        sample = self.history.sample[:, self.codes]
        gram, diagonal = (sample.T @ sample).toarray(), np.diag_indices(len(self.codes))
        gram[diagonal] += self.l2 * sample.nnz / max(len(self.codes), 1)
        inverse = (
            np.triu(linalg.lapack.spotri(linalg.cholesky(gram), overwrite_c=True)[0])
            if gram.size
            else gram
        )
        inverse += np.triu(inverse, 1).T
        self.weights = np.ascontiguousarray(inverse / -inverse[diagonal])
        self.weights[diagonal] = 0
        self.weights *= self.history.trend(self.trend)[self.codes]

    def _dense_scores(self, profiles: sparse.csr_array) -> Array:
        return np.asarray(profiles @ self.weights)

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        items = min(self.items, len(context.log.items)) if context.log else 0
        return super().cost(rows, y, context) + items**3 / 5e10

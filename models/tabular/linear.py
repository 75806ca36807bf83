"""Logistic and ridge regression."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from features.arrays import Array
from features.context import Context
from features.tabular.numbers import sample
from models.params import param
from models.tabular.base import TabularModel, embeddings_param
from models.tabular.inputs import SparseFeatures
from models.tabular.size import Size
from models.tabular.targets.base import Matrix
from models.tabular.training import Training

PENALTIES = 300 / 3.0 ** np.arange(10)  # tried in this order, until the held-out loss rises
HELD_OUT_ROWS = 1_000
MAX_TUNING_ROWS = 50_000
VECTOR_WIDTH = 100  # an embedding takes about as long as this many other features
MAX_DENSE_WORK = 1e8  # multiplications in an exact solution; with so few, dense is quicker


@dataclass
class Linear(TabularModel[sparse.csr_array]):
    """Logistic or ridge regression, regularised as inner folds suggest.

    Its parameters are declared below, and `podium models` lists them.

    Example:
        >>> rows = pl.DataFrame({"size": np.arange(200) % 20, "plan": ["a", "b"] * 100})
        >>> model = Linear().fit(rows, y=rows["size"] > 9)
        >>> model.predict(rows[[0, 19]]).most_likely().tolist()
        [0, 1]
    """

    C: float = param(0.0, "Inverse regularisation for classes; 0 chooses on held-out rows", ge=0)
    alpha: float = param(0.0, "Regularisation for values; 0 chooses on held-out rows", ge=0)
    max_iter: int = param(100, "The most iterations of the solver", ge=1)
    n_knots: int = param(
        6, "Knots of each number's spline; 0 keeps it linear", ge=0, search=(0, 16)
    )
    pairs: int = param(24, "The most pairs of columns to one-hot encode", ge=0, search=(0, 40))
    embeddings: str = embeddings_param()

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        size = Size.of(rows, context)
        cells = size.rows * (size.features + self.pairs / 2) + min(size.characters, 10_000_000)
        tuned = 0 if self.C or self.alpha else min(1, MAX_TUNING_ROWS / size.rows)
        passes = size.outputs**0.7 * (3 if context.loss == "absolute" else 1)
        cells += size.rows * (VECTOR_WIDTH if self.embeddings else 0)
        embedding = self._embedding_seconds(rows, y, context)
        return float(0.3 + cells * passes * (6e-7 + 2e-6 * tuned) + embedding)

    def _features(self) -> SparseFeatures:
        return SparseFeatures(self.n_knots, self.pairs, self.embeddings)

    def _fit(self, x: Matrix, training: Training) -> bool:
        if not x.shape[1]:
            return False
        if x.shape[0] * x.shape[1] * min(x.shape) <= MAX_DENSE_WORK:
            x = sparse.csr_array(x).toarray().astype(float)
        given = 1 / self.C if self.C else self.alpha
        penalty, every = given or self._best_penalty(x, training), np.arange(x.shape[0])
        self.estimator = self.target.fit_linear(x, every, penalty, self.max_iter, None)
        return True

    def _best_penalty(self, x: Matrix, training: Training) -> float:
        target = self.target.for_tuning()
        splits = [
            (sample(train, MAX_TUNING_ROWS), sample(valid, MAX_TUNING_ROWS))
            for train, valid in training.holdouts(HELD_OUT_ROWS)
            if np.ptp(target.y[train], axis=0).any()
        ]
        if not splits:
            return 1.0
        parts = [(x[train], x[valid]) for train, valid in splits]
        fits = [None] * len(splits)
        best, lowest = PENALTIES[0], np.inf
        for penalty in PENALTIES:
            loss = 0.0
            for i, (train, valid) in enumerate(splits):
                x_train, x_valid = parts[i]
                fits[i] = target.fit_linear(x_train, train, penalty, self.max_iter, fits[i])
                loss += target.loss(target.estimates(fits[i], x_valid), valid)
            if loss > 0.999 * lowest:
                return float(np.sqrt(best * penalty) if loss < lowest else best)
            best, lowest = penalty, loss
        return float(best)

    def _estimate(self, x: Matrix) -> Array:
        return self.target.estimates(self.estimator, x)

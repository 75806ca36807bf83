"""Logistic and ridge regression."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import issparse
from sklearn.linear_model import LogisticRegression, Ridge

from features.tabular.numbers import sample
from models.base import Context
from models.params import param
from models.predictions import Array
from models.tabular.base import TabularModel, Training
from models.tabular.design import SparseFeatures
from models.tabular.embeddings import Embeddings
from models.tabular.size import Size
from models.tabular.target import Classes

PENALTIES = 300 / 3.0 ** np.arange(10)  # tried in this order, until the held-out loss rises
HELD_OUT_ROWS = 1_000
MAX_TUNING_ROWS = 50_000
MAX_DENSE_WORK = 1e8  # multiplications in an exact solution; with so few, dense is quicker
Matrix = Any  # sparse or dense


@dataclass
class Linear(TabularModel):
    C: float = param(0.0, "Inverse regularisation for classes; 0 chooses on held-out rows", ge=0)
    alpha: float = param(0.0, "Regularisation for values; 0 chooses on held-out rows", ge=0)
    max_iter: int = param(100, "The most iterations of the solver", ge=1)
    n_knots: int = param(
        6, "Knots of each number's spline; 0 keeps it linear", ge=0, search=(0, 16)
    )
    pairs: int = param(24, "The most pairs of columns to one-hot encode", ge=0, search=(0, 40))
    embeddings: str = param(
        "", "A sentence model for prose: a name at Hugging Face, or a folder (needs the extra text)"
    )

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        size = Size.of(rows, context)
        cells = size.rows * (size.features + self.pairs / 2) + min(size.characters, 10_000_000)
        tuned = 0 if self.C or self.alpha else min(1, MAX_TUNING_ROWS / size.rows)
        passes = size.outputs**0.7 * (3 if context.loss == "absolute" else 1)
        # The texts are embedded once for all folds, so a fit bears a part of that.
        embedding = 8e-6 * size.characters if self.embeddings else 0
        return float(0.3 + cells * passes * (6e-7 + 2e-6 * tuned) + embedding)

    def _fit(self, training: Training) -> bool:
        model = self.embeddings
        embeddings = Embeddings(model, training.rows, training.context) if model else None
        self.features = SparseFeatures(self.n_knots, self.pairs, embeddings)
        matrix = self.features.fit_transform(training)
        if not matrix.shape[1]:
            return False
        if matrix.shape[0] * matrix.shape[1] * min(matrix.shape) <= MAX_DENSE_WORK:
            matrix = matrix.toarray().astype(float)
        given = 1 / self.C if self.C else self.alpha
        penalty = given or self._best_penalty(matrix, training)
        self.estimator = self._solve(None, matrix, self.target.y, penalty)
        return True

    def _best_penalty(self, matrix: Matrix, training: Training) -> float:
        y = self.target.y
        splits = [
            (sample(train_idx, MAX_TUNING_ROWS), sample(valid_idx, MAX_TUNING_ROWS))
            for train_idx, valid_idx in training.holdouts(HELD_OUT_ROWS)
            if np.ptp(y[train_idx], axis=0).any()
        ]
        if not splits:
            return 1.0
        parts = [(matrix[train_idx], matrix[valid_idx]) for train_idx, valid_idx in splits]
        estimators = [None] * len(splits)
        best, lowest = PENALTIES[0], np.inf
        for penalty in PENALTIES:
            loss = 0.0
            for at, ((train_idx, valid_idx), (train, valid)) in enumerate(
                zip(splits, parts, strict=True)
            ):
                estimators[at] = self._solve(estimators[at], train, y[train_idx], penalty)
                loss += self.target.loss(self._apply(estimators[at], valid), valid_idx)
            if loss > 0.999 * lowest:
                return float(np.sqrt(best * penalty) if loss < lowest else best)
            best, lowest = penalty, loss
        return float(best)

    def _solve(self, previous: Any, matrix: Matrix, y: Array, penalty: float) -> Any:
        if isinstance(self.target, Classes):
            estimator = previous or LogisticRegression(
                solver="newton-cg", tol=3e-4, max_iter=self.max_iter, warm_start=True
            )
            with warnings.catch_warnings(action="ignore"):  # a rough optimum predicts as well
                return estimator.set_params(C=1 / penalty).fit(matrix, y)
        solver = "lsqr" if issparse(matrix) else "cholesky"
        ridge = Ridge(penalty, solver=solver, tol=1e-4, max_iter=3 * self.max_iter).fit(matrix, y)
        # Least squares, reweighted by each row's error, approaches least absolute error.
        for _ in range(3 if self.target.absolute else 0):
            errors = np.abs(self._apply(ridge, matrix) - y).mean(axis=1)
            weights = 1 / np.maximum(errors, 0.3 * np.median(errors) + 1e-6)
            ridge.fit(matrix, y, weights / weights.mean())
        return ridge

    def _apply(self, estimator: Any, matrix: Matrix) -> Array:
        if not isinstance(self.target, Classes):
            values: Array = estimator.predict(matrix).reshape(matrix.shape[0], -1)
            return values
        proba = np.zeros((matrix.shape[0], self.target.width))
        proba[:, estimator.classes_] = estimator.predict_proba(matrix)
        return proba

    def _estimate(self, rows: pl.DataFrame) -> Array:
        return self._apply(self.estimator, self.features.transform(rows))

"""Extremely randomised trees."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from features.tabular.numbers import RobustScaling
from models.base import Context
from models.params import param
from models.predictions import Array
from models.tabular.base import TabularModel, Training
from models.tabular.dense import DenseFeatures, DenseMatrix
from models.tabular.size import Size
from models.tabular.target import Classes

MAX_BYTES = 150e6  # of the whole forest


@dataclass
class ExtraTrees(TabularModel):
    n_estimators: int = param(200, "The number of trees", ge=1)
    max_features: float = param(
        0.4, "The share of features tried at each split", gt=0, le=1, search=(0.1, 1.0)
    )
    min_samples_split: int = param(
        8,
        "The fewest rows in a node that is split; raised to keep the forest near 150 MB",
        ge=2,
        search=(2, 40),
        log=True,
    )
    min_samples_leaf: int = param(1, "The fewest rows in a leaf", ge=1)
    max_depth: int = param(-1, "The depth of a tree; -1 sets no limit", ge=-1)

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        size = Size.of(rows, context)
        cells = size.rows * (size.features * self.max_features + 4) * (1 + size.outputs / 100)
        return size.feature_seconds + self.n_estimators * (1e-3 + 1e-7 * cells)

    def _fit(self, training: Training) -> bool:
        self.features = DenseFeatures(pairs=24, formulas=6)
        dense = self.features.fit_transform(training)
        # Thresholds are drawn between a feature's extremes, so outliers must be drawn in.
        self.scaling = RobustScaling(dense.values)
        matrix, y = self._matrix(dense), self.target.y
        if not matrix.shape[1]:
            return False
        # A tree has about 5 * rows / split nodes, each of 64 bytes and a value for each class.
        size = self.n_estimators * 5 * len(y) * (64 + 8 * self.target.width)
        kind = ExtraTreesClassifier if isinstance(self.target, Classes) else ExtraTreesRegressor
        self.forest = kind(
            self.n_estimators,
            max_features=int(np.ceil(self.max_features * matrix.shape[1])),
            min_samples_split=max(self.min_samples_split, int(size / MAX_BYTES)),
            min_samples_leaf=self.min_samples_leaf,
            max_depth=self.max_depth if self.max_depth > 0 else None,
            random_state=training.context.seed,
            n_jobs=training.context.threads,
        ).fit(matrix, y.ravel() if self.target.width == 1 else y)
        self.forest.n_jobs = 1  # threads would add up the trees in any order
        return True

    def _matrix(self, dense: DenseMatrix) -> Array:
        return np.hstack([self.scaling.transform(dense.values), dense.codes], dtype=np.float32)

    def _estimate(self, rows: pl.DataFrame) -> Array:
        matrix = self._matrix(self.features.transform(rows))
        if isinstance(self.target, Classes):
            # No vote for a class is not proof that it cannot occur.
            proba: Array = 0.99 * self.forest.predict_proba(matrix) + 0.01 * self.target.constant
            return proba
        values: Array = self.forest.predict(matrix).reshape(len(rows), -1)
        return values

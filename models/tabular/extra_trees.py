"""Extremely randomised trees."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from features.arrays import Array
from features.context import Context
from features.tabular.numbers import AsinhScaler
from models.params import param
from models.tabular.base import TabularModel, embeddings_param
from models.tabular.inputs import DenseFeatures, DenseMatrix
from models.tabular.size import Size
from models.tabular.training import Training

MAX_BYTES = 150e6  # of the whole forest


@dataclass
class ExtraTrees(TabularModel[DenseMatrix]):
    """Extremely randomised trees.

    Its parameters are declared below, and `podium models` lists them.

    Example:
        >>> rows = pl.DataFrame({"size": np.arange(200) % 20, "plan": ["a", "b"] * 100})
        >>> model = ExtraTrees(n_estimators=10).fit(rows, y=rows["size"] > 9)
        >>> model.predict(rows[[0, 19]]).most_likely().tolist()
        [0, 1]
    """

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
    embeddings: str = embeddings_param()

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        size = Size.of(rows, context)
        cells = size.rows * (size.features * self.max_features + 4) * (1 + size.outputs / 100)
        features = size.feature_seconds + self._embedding_seconds(rows, y, context)
        return features + self.n_estimators * (1e-3 + 1e-7 * cells)

    def _features(self) -> DenseFeatures:
        return DenseFeatures(pairs=24, formulas=6, embeddings=self.embeddings)

    def _fit(self, dense: DenseMatrix, training: Training) -> bool:
        # Thresholds are drawn between a feature's extremes, so outliers must be shrunk.
        self.scaler = AsinhScaler(dense.values)
        matrix, y = dense.scaled(self.scaler), self.target.y
        if not matrix.shape[1]:
            return False
        # A tree has about 5 * rows / split nodes, each of 64 bytes and a value for each class.
        size = self.n_estimators * 5 * len(y) * (64 + 8 * max(self.target.n_outputs, 2))
        self.forest = self.target.forest().set_params(
            n_estimators=self.n_estimators,
            max_features=int(np.ceil(self.max_features * matrix.shape[1])),
            min_samples_split=max(self.min_samples_split, int(size / MAX_BYTES)),
            min_samples_leaf=self.min_samples_leaf,
            max_depth=self.max_depth if self.max_depth > 0 else None,
            random_state=training.context.seed,
            n_jobs=training.context.threads,
        )
        self.forest.fit(matrix, y.ravel() if self.target.n_outputs == 1 else y, self.target.weights)
        self.forest.n_jobs = 1  # threads would add up the trees in any order
        return True

    def _estimate(self, dense: DenseMatrix) -> Array:
        return self.target.smooth(self.target.estimates(self.forest, dense.scaled(self.scaler)))

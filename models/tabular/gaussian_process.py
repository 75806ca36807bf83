"""Gaussian process regression, for small tables."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy.linalg import lapack

from features.arrays import Array
from features.codes import indicators
from features.context import Context
from features.tabular.numbers import AsinhScaler, sample
from models.optim import Adam
from models.params import param
from models.tabular.base import TabularModel, embeddings_param
from models.tabular.inputs import DenseFeatures, DenseMatrix
from models.tabular.size import Size
from models.tabular.targets.base import Calibration
from models.tabular.text_scores import calibrate
from models.tabular.training import Training

BATCH_ROWS = 500  # in each step that tunes the kernel
MIN_WEIGHT, MAX_WEIGHT = 1e-9, 1e3  # beyond them, the covariance is hard to invert


class Kernel:
    """A Matérn 3/2 kernel with a scale for each feature, tuned by marginal likelihood.

    A row's noise is in inverse proportion to its weight.
    """

    def fit(
        self, x: Array, y: Array, weights: Array, steps: int, l2: float, random: np.random.Generator
    ) -> Self:
        """`l2` draws the logs of the features' scales toward their mean."""
        scale = -0.5 * np.log(4 * x.var(axis=0).sum() + 1e-6)
        logs = np.append(np.full(x.shape[1], scale), np.log(0.2))
        adam = Adam([logs], betas=(0.7, 0.9), eps=1e-2)
        for step in range(1, steps + 1):
            self._set(logs)
            batch = random.permutation(len(x))[:BATCH_ROWS]
            penalty = l2 * len(batch) / len(x) * np.pad(logs[:-1] - logs[:-1].mean(), (0, 1))
            learning_rate = 0.3 * min(1, 2 * (1 - step / (steps + 1)))
            adam.step([penalty - self._gradient(x[batch], y[batch], weights[batch])], learning_rate)
            logs[-1] = max(logs[-1], np.log(2e-4))
        self._set(logs)
        return self

    def _set(self, logs: Array) -> None:
        self.scales, self.noise = np.exp(logs[:-1]), float(np.exp(logs[-1]))

    def _distances(self, a: Array, b: Array) -> Array:
        from sklearn.metrics.pairwise import euclidean_distances

        return np.asarray(euclidean_distances(a * self.scales, b * self.scales))

    def between(self, a: Array, b: Array) -> Array:
        covariance = np.empty((len(a), len(b)))
        for i in range(0, len(a), 256):
            distances = self._distances(a[i : i + 256], b)
            covariance[i : i + 256] = (1 + distances) * np.exp(-distances)
        return covariance

    def inverse(self, x: Array, weights: Array) -> Array:
        """The inverse of the rows' covariance, noise included."""
        covariance = self.between(x, x)
        covariance.flat[:: len(x) + 1] += self.noise / weights
        factor = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)[0]
        lower = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
        inverse: Array = lower + lower.T
        inverse.flat[:: len(x) + 1] /= 2
        return inverse

    def _gradient(self, x: Array, y: Array, weights: Array) -> Array:
        """Of the log marginal likelihood, by the logs of the scales and of the noise."""
        inverse = self.inverse(x, weights)
        dual = inverse @ y
        amplitude = np.vdot(y, dual) / y.size + 1e-12
        gradient = (dual @ dual.T / amplitude - y.shape[1] * inverse) / 2
        noise = self.noise * np.sum(np.diagonal(gradient) / weights)
        gradient *= np.exp(-self._distances(x, x))
        z = x * self.scales
        return np.append(
            2 * ((gradient @ z) * z).sum(axis=0) - 2 * gradient.sum(axis=1) @ z**2, noise
        )


@dataclass
class GaussianProcess(TabularModel[DenseMatrix]):
    """Kernel regression with a learnt scale for each feature, calibrated for classes.

    Its parameters are declared below, and `podium models` lists them.

    Example:
        >>> rows = pl.DataFrame({"size": np.arange(200) % 20, "plan": ["a", "b"] * 100})
        >>> model = GaussianProcess(steps=5).fit(rows, y=rows["size"] > 9)
        >>> model.predict(rows[[0, 19]]).most_likely().tolist()
        [0, 1]
    """

    max_rows: int = param(3000, "Larger tables are sampled down to this", ge=10, le=20_000)
    steps: int = param(30, "Steps that tune the kernel", ge=0)
    l2: float = param(
        20.0, "Draws the features' scales together", ge=0, search=(1.0, 200.0), log=True
    )
    embeddings: str = embeddings_param()

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        size = Size.of(rows, context)
        kept = min(size.rows, self.max_rows)
        tuning = self.steps * 0.015 * (min(kept, BATCH_ROWS) / BATCH_ROWS) ** 2
        features = size.feature_seconds + self._embedding_seconds(rows, y, context)
        return features + tuning + 3e-11 * kept**3 + 3e-8 * kept * size.rows

    def _features(self) -> DenseFeatures:
        return DenseFeatures(embeddings=self.embeddings)

    def _fit(self, dense: DenseMatrix, training: Training) -> bool:
        self.scaler = AsinhScaler(dense.values)
        self.levels = [np.unique(codes) for codes in dense.codes.T]
        rows = sample(np.arange(len(dense.values)), self.max_rows)
        self.x = self._matrix(dense)[rows]
        if not self.x.shape[1]:
            return False
        target, random = self.target, np.random.default_rng(training.context.seed)
        y = target.perfect(rows) - (0 if target.identity_link else target.prior)
        weights = target.weighted(np.ones(len(rows)), rows).clip(MIN_WEIGHT, MAX_WEIGHT)
        self.kernel = Kernel().fit(self.x, y, weights, self.steps, self.l2, random)
        inverse = self.kernel.inverse(self.x, weights)
        self.dual = inverse @ y
        self.calibration = Calibration(np.ones(1), np.zeros(1))
        if not target.identity_link:  # least squares gives scores, and not yet margins
            scores = np.zeros((1, len(dense.matrix), y.shape[1]))
            held_out = np.zeros(len(dense.matrix), bool)
            for _, valid in training.splits:
                # What the other rows predict for a block of rows has a closed form.
                block = np.flatnonzero(np.isin(rows, valid))
                errors = np.linalg.solve(inverse[np.ix_(block, block)], self.dual[block])
                scores[0, rows[block]], held_out[rows[block]] = y[block] - errors, True
            self.calibration = calibrate(target, scores, np.flatnonzero(held_out))
        return True

    def _matrix(self, dense: DenseMatrix) -> Array:
        one_hot = indicators(dense.codes, self.levels)
        return np.hstack([self.scaler.transform(dense.values), *one_hot], dtype=float)

    def _estimate(self, dense: DenseMatrix) -> Array:
        parts = np.array_split(self._matrix(dense), len(dense.matrix) // 1024 + 1)
        scores = np.vstack([self.kernel.between(part, self.x) @ self.dual for part in parts])
        return self.target.inverse_link(self.calibration.margins(scores[None]))

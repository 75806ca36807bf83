"""Gaussian process regression, for small tables."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.linalg import lapack
from scipy.special import softmax

from features.tabular.numbers import RobustScaling, sample
from models.base import Context
from models.params import param
from models.predictions import Array
from models.tabular.base import TabularModel, Training
from models.tabular.calibration import Calibration
from models.tabular.dense import DenseFeatures, DenseMatrix
from models.tabular.size import Size
from models.tabular.target import Classes

BATCH_ROWS = 500  # in each step that tunes the kernel


class Kernel:
    """A Matérn 3/2 kernel with a scale for each feature, tuned by marginal likelihood."""

    def __init__(
        self, x: Array, y: Array, steps: int, l2: float, random: np.random.Generator
    ) -> None:
        first = np.append(
            np.full(x.shape[1], -0.5 * np.log(4 * x.var(axis=0).sum() + 1e-6)), np.log(0.2)
        )
        logs, momentum, variance = first.copy(), np.zeros_like(first), np.zeros_like(first)
        for step in range(1, steps + 1):
            self._set(logs)
            batch = random.permutation(len(x))[:BATCH_ROWS]
            away = np.pad(logs[:-1] - logs[:-1].mean(), (0, 1))
            gradient = self._gradient(x[batch], y[batch]) - l2 * away * len(batch) / len(x)
            momentum = 0.7 * momentum + 0.3 * gradient
            variance += (gradient**2 - variance) / min(step, 10)
            logs += (
                0.3 * min(1, 2 * (1 - step / (steps + 1))) * momentum / (np.sqrt(variance) + 1e-2)
            )
            logs[-1] = max(logs[-1], np.log(2e-4))
        self._set(logs)

    def _set(self, logs: Array) -> None:
        self.scales, self.noise = np.exp(logs[:-1]), float(np.exp(logs[-1]))

    def _distances(self, a: Array, b: Array) -> Array:
        a, b = a * self.scales, b * self.scales
        squares = a @ (-2 * b.T)
        squares += (a * a).sum(axis=1)[:, None]
        squares += (b * b).sum(axis=1)
        distances: Array = np.sqrt(np.maximum(squares, 0, out=squares), out=squares)
        return distances

    def between(self, a: Array, b: Array) -> Array:
        covariance = np.empty((len(a), len(b)))
        for at in range(0, len(a), 256):
            distances = self._distances(a[at : at + 256], b)
            covariance[at : at + 256] = (1 + distances) * np.exp(-distances)
        return covariance

    def inverse(self, x: Array) -> Array:
        """The inverse of the rows' covariance, noise included."""
        covariance = self.between(x, x)
        covariance.flat[:: len(x) + 1] += self.noise
        factor = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)[0]
        lower = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
        inverse: Array = lower + lower.T
        inverse.flat[:: len(x) + 1] /= 2
        return inverse

    def _gradient(self, x: Array, y: Array) -> Array:
        """Of the log marginal likelihood, by the logs of the scales and of the noise."""
        inverse = self.inverse(x)
        dual = inverse @ y
        amplitude = np.vdot(y, dual) / y.size + 1e-12
        slope = (dual @ dual.T / amplitude - y.shape[1] * inverse) / 2
        noise = self.noise * np.trace(slope)
        slope *= np.exp(-self._distances(x, x))
        z = x * self.scales
        return np.append(2 * ((slope @ z) * z).sum(axis=0) - 2 * slope.sum(axis=1) @ z**2, noise)


@dataclass
class GaussianProcess(TabularModel):
    max_rows: int = param(3000, "Larger tables are sampled down to this", ge=10, le=20_000)
    steps: int = param(30, "Steps that tune the kernel", ge=0)
    l2: float = param(
        20.0, "Draws the features' scales together", ge=0, search=(1.0, 200.0), log=True
    )

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        size = Size.of(rows, context)
        kept = min(size.rows, self.max_rows)
        tuning = self.steps * 0.015 * (min(kept, BATCH_ROWS) / BATCH_ROWS) ** 2
        return size.feature_seconds + tuning + 3e-11 * kept**3 + 3e-8 * kept * size.rows

    def _fit(self, training: Training) -> bool:
        self.features = DenseFeatures()
        dense = self.features.fit_transform(training)
        self.scaling = RobustScaling(dense.values)
        self.levels = [np.unique(codes) for codes in dense.codes.T]
        rows = sample(np.arange(len(dense.values)), self.max_rows)
        self.x = self._matrix(dense)[rows]
        if not self.x.shape[1]:
            return False
        classes = isinstance(self.target, Classes)
        y = (
            np.eye(self.target.width)[self.target.y[rows]] - self.target.constant
            if classes
            else self.target.y[rows]
        )
        random = np.random.default_rng(training.context.seed)
        self.kernel = Kernel(
            self.x, y[:, 1:] if classes and y.shape[1] == 2 else y, self.steps, self.l2, random
        )
        inverse = self.kernel.inverse(self.x)
        self.dual = inverse @ y
        if classes:
            scores, held_out = (
                np.zeros((1, len(dense.values), y.shape[1])),
                np.zeros(len(dense.values), bool),
            )
            for _, valid_idx in training.splits:
                # What the other rows predict for a block of rows has a closed form.
                at = np.flatnonzero(np.isin(rows, valid_idx))
                scores[0, rows[at]] = y[at] - np.linalg.solve(
                    inverse[np.ix_(at, at)], self.dual[at]
                )
                held_out[rows[at]] = True
            self.calibration = Calibration(scores, self.target, np.flatnonzero(held_out))
        return True

    def _matrix(self, dense: DenseMatrix) -> Array:
        one_hot = [
            codes[:, None] == levels
            for codes, levels in zip(dense.codes.T, self.levels, strict=True)
        ]
        return np.hstack([self.scaling.transform(dense.values), *one_hot], dtype=float)

    def _estimate(self, rows: pl.DataFrame) -> Array:
        parts = np.array_split(self._matrix(self.features.transform(rows)), len(rows) // 1024 + 1)
        fitted = np.vstack([self.kernel.between(part, self.x) @ self.dual for part in parts])
        if isinstance(self.target, Classes):
            fitted = softmax(self.calibration.margins(fitted[None]), axis=1)
        return fitted

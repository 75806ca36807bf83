"""Features on a scale that a neural network learns from quickly."""

import numpy as np

from features.arrays import Array

CLIP = 5  # standard deviations
RIDGE = 0.1  # keeps whitening from blowing up the directions that hardly vary


class Scaler:
    """Takes logarithms, standardises, and whitens, since many features say nearly the same."""

    def __init__(self, sample: Array) -> None:
        # Counts and shares are long-tailed, so they enter as logarithms.
        self.logged = sample.min(axis=0) >= 0
        self.floor = np.where(sample.max(axis=0) <= 1.5, 0.003, 1).astype(np.float32)[self.logged]
        logs = self._logs(sample)
        self.mean, self.std = logs.mean(axis=0), logs.std(axis=0) + 1e-3
        standard = self._standardise(sample)
        variances, axes = np.linalg.eigh((standard.T @ standard).astype(float) / len(sample))
        self.whitening = ((axes * (variances + RIDGE) ** -0.5) @ axes.T).astype(np.float32)

    def transform(self, values: Array) -> Array:
        return np.asarray(self._standardise(values) @ self.whitening)

    def _logs(self, values: Array) -> Array:
        logs = values.astype(np.float32, order="F")
        logs[:, self.logged] = np.log(np.maximum(logs[:, self.logged] + self.floor, self.floor))
        return logs

    def _standardise(self, values: Array) -> Array:
        scaled = self._logs(values)
        scaled -= self.mean
        scaled /= self.std
        return np.clip(scaled, -CLIP, CLIP, out=scaled)

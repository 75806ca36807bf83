"""Numbers under squared or absolute error, and ordered classes that are learnt as numbers."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

from features.arrays import Array
from features.context import Context, Loss
from features.weights import median, normalised, weighted
from models.predictions import ClassProbabilities, Predictions, Values
from models.stacking import fit_linear_blend
from models.tabular.targets.base import Calibration, Matrix, Target
from models.tabular.targets.scales import Log1p, Ranks, Scale, SignedLog, small_size

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

SCALES: dict[Loss, type[Scale]] = {
    "squared-log": Log1p,
    "squared-relative": SignedLog,
    "absolute-relative": SignedLog,
    "percentage": SignedLog,
    "rank": Ranks,
}
ABSOLUTE = ("absolute", "absolute-relative", "percentage")


class RegressionTarget(Target):
    """One or several targets, on the scale of the loss, with mean 0 and variance 1."""

    identity_link = True

    def __init__(self, labels: Array, context: Context, weights: Array | None = None) -> None:
        values = labels.astype(np.float64).reshape(len(labels), -1)
        if context.loss == "percentage":
            sizes = np.maximum(np.abs(values) / small_size(values), 1)
            weights = normalised(weighted(np.mean(1 / sizes, axis=1), weights))
        self.names, self.weights = context.roles.targets, weights
        self.scale = SCALES.get(context.loss, Scale)(values)
        self.absolute, values = context.loss in ABSOLUTE, self.scale.forward(values)
        self.varies = bool(np.ptp(values, axis=0).any())
        self.mean = np.average(values, axis=0, weights=weights)
        self.deviation = np.sqrt(np.average((values - self.mean) ** 2, axis=0, weights=weights))
        self.y = (values - self.mean) / np.where(self.deviation > 0, self.deviation, 1)
        self.n_outputs = self.y.shape[1]
        self.prior, self.objective = np.zeros(self.n_outputs), {"objective": "l2"}
        if self.absolute:  # a narrow Huber loss is nearly L1, and quicker, but its steps are short
            self.prior, self.step_size = median(self.y, weights), 2.0
            self.objective = {"objective": "huber", "alpha": 0.1, "metric": "l1"}

    @property
    def quick_objective(self) -> dict[str, object]:
        return {"objective": "l1"} if self.absolute else self.objective

    def link(self, estimates: Array) -> Array:
        return estimates

    def inverse_link(self, margins: Array) -> Array:
        return margins

    def loss(self, estimates: Array, rows: Array) -> float:
        errors = estimates - self.y[rows]
        return float(self.weighted(np.abs(errors) if self.absolute else errors**2, rows).mean())

    def gradient(self, margins: Array, rows: Array) -> Array:
        errors = super().gradient(margins, rows)
        return np.clip(errors / 0.02, -1, 1) if self.absolute else errors

    def values(self, estimates: Array) -> Array:
        return self.scale.inverse(estimates * self.deviation + self.mean)

    def predictions(self, estimates: Array) -> Predictions:
        return Values(self.values(estimates), self.names)

    def calibrate(self, scores: Array, rows: Array) -> Calibration:
        members = scores.reshape(len(scores), -1).T.astype(float)
        return Calibration(
            fit_linear_blend(members, self.y[rows], self.weights_of(rows)), self.prior
        )

    def fit_linear(
        self, x: Matrix, rows: Array, penalty: float, max_iter: int, start: "BaseEstimator | None"
    ) -> "BaseEstimator":
        from sklearn.linear_model import Ridge

        solver, y = "cholesky" if isinstance(x, np.ndarray) else "lsqr", self.y[rows]
        ridge = Ridge(penalty, solver=solver, tol=1e-4, max_iter=3 * max_iter)
        ridge.fit(x, y, self.weights_of(rows))
        # Least squares, reweighted by each row's error, approaches least absolute error.
        for _ in range(3 if self.absolute else 0):
            errors = np.abs(self.estimates(ridge, x) - y).mean(axis=1)
            weights = self.weighted(1 / np.maximum(errors, 0.3 * np.median(errors) + 1e-6), rows)
            ridge.fit(x, y, weights / weights.mean())
        return ridge

    def forest(self) -> "BaseEstimator":
        from sklearn.ensemble import ExtraTreesRegressor

        return ExtraTreesRegressor()

    def estimates(self, estimator: "BaseEstimator", x: Matrix) -> Array:
        return np.asarray(estimator.predict(x).reshape(x.shape[0], -1))


class OrdinalTarget(RegressionTarget):
    """Ordered classes, learnt by regression on their index."""

    def __init__(self, labels: Array, context: Context, weights: Array | None = None) -> None:
        super().__init__(labels, context, weights)
        self.classes, self.strata = context.classes, labels
        self.counts = np.bincount(labels, weights, minlength=len(self.classes))

    def predictions(self, estimates: Array) -> Predictions:
        """The class shares, tilted until the expected index is the estimate."""
        index = np.arange(len(self.classes))
        prior = np.log(self.counts + 0.5 / len(index))
        tilts = np.sinh(np.linspace(-3.5, 3.5, 2001))
        means = softmax(prior + np.outer(tilts, index), axis=1) @ index
        tilt = np.interp(self.values(estimates)[:, 0], means, tilts)
        return ClassProbabilities(softmax(prior + np.outer(tilt, index), axis=1), self.classes)

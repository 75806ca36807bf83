"""Classes under log loss: two through a sigmoid, and more through a softmax."""

import warnings
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit, log_softmax, logit, softmax

from features.arrays import Array
from features.context import Context
from models.predictions import ClassProbabilities, Predictions, Probabilities
from models.stacking import fit_logistic_blend
from models.tabular.targets.base import MAX_ENCODED, Calibration, Matrix, Target

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

MIN_PROBABILITY = 1e-6


class ClassTarget(Target):
    """`y` counts the classes that the training rows have."""

    def __init__(self, labels: Array, context: Context, weights: Array | None = None) -> None:
        self.present, self.y = np.unique(labels, return_inverse=True)
        self.strata, self.varies, self.weights = self.y, len(self.present) > 1, weights
        self.unseen = 0.5 / len(labels)  # absent classes share the probability of half a row

    def loss(self, estimates: Array, rows: Array) -> float:
        if self.n_outputs == 1:
            estimates = np.hstack([1 - estimates, estimates])
        right = estimates[np.arange(len(rows)), self.y[rows]]
        return float(self.weighted(-np.log(right + MIN_PROBABILITY), rows).mean())

    def fit_linear(
        self, x: Matrix, rows: Array, penalty: float, max_iter: int, start: "BaseEstimator | None"
    ) -> "BaseEstimator":
        from sklearn.linear_model import LogisticRegression

        if start is None:
            start = LogisticRegression(solver="newton-cg", tol=3e-4, warm_start=True)
        start.set_params(C=1 / penalty, max_iter=max_iter)
        with warnings.catch_warnings(action="ignore"):  # a rough optimum predicts as well
            return start.fit(x, self.y[rows], self.weights_of(rows))

    def forest(self) -> "BaseEstimator":
        from sklearn.ensemble import ExtraTreesClassifier

        return ExtraTreesClassifier()

    def estimates(self, estimator: "BaseEstimator", x: Matrix) -> Array:
        probabilities = np.zeros((x.shape[0], len(self.present)))
        probabilities[:, estimator.classes_] = estimator.predict_proba(x)
        return probabilities[:, -self.n_outputs :]

    def smooth(self, estimates: Array) -> Array:
        return np.asarray(0.99 * estimates + 0.01 * self.prior)  # so that no probability is 0


class BinaryTarget(ClassTarget):
    """One output: the probability of the positive class."""

    def __init__(self, labels: Array, context: Context, weights: Array | None = None) -> None:
        super().__init__(labels, context, weights)
        self.n_outputs, self.objective = 1, {"objective": "binary"}
        self.prior = np.clip([np.average(labels, weights=weights)], self.unseen, 1 - self.unseen)

    def link(self, estimates: Array) -> Array:
        return np.asarray(logit(estimates))

    def inverse_link(self, margins: Array) -> Array:
        return np.asarray(expit(margins))

    def predictions(self, estimates: Array) -> Probabilities:
        values = estimates[:, 0].astype(float)
        return Probabilities(values.clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY))

    def calibrate(self, scores: Array, rows: Array) -> Calibration:
        scale = scores.std(axis=(1, 2)) + 1e-9
        blend = fit_logistic_blend(
            scores[:, :, 0].T / scale,
            self.y[rows],
            l2=0.2,
            intercept_l2=0.2,
            row_weights=self.weights_of(rows),
        )
        return Calibration(blend.weights / scale, np.array([blend.intercept]))


class MulticlassTarget(ClassTarget):
    """An output for each class that is present."""

    def __init__(self, labels: Array, context: Context, weights: Array | None = None) -> None:
        super().__init__(labels, context, weights)
        self.classes, self.n_outputs = context.classes, len(self.present)
        self.prior = np.maximum(np.bincount(self.y, weights) / len(self.y), 1e-12)
        # A rare class has a tiny hessian, so an unbounded step would diverge.
        self.objective = {
            "objective": "multiclass",
            "num_class": self.n_outputs,
            "max_delta_step": 3,
        }

    def link(self, estimates: Array) -> Array:
        return np.asarray(np.log(estimates))

    def inverse_link(self, margins: Array) -> Array:
        return np.asarray(softmax(margins, axis=1))

    def perfect(self, rows: Array) -> Array:
        return np.asarray(self.y[rows, None] == np.arange(self.n_outputs), np.float32)

    def predictions(self, estimates: Array) -> Predictions:
        values = np.maximum(estimates, MIN_PROBABILITY, dtype=float)
        if absent := len(self.classes) - self.n_outputs:
            places = np.full(len(self.classes), self.n_outputs)
            places[self.present] = np.arange(self.n_outputs)
            padded = np.pad(values, ((0, 0), (0, 1)), constant_values=self.unseen / absent)
            values = padded.take(places, axis=1)
        values /= values.sum(axis=1, keepdims=True)
        return ClassProbabilities(values, self.classes)

    def encoding_targets(self) -> Array:
        """One-hot or, for many classes, a random projection of that."""
        if self.n_outputs <= MAX_ENCODED:
            return super().encoding_targets()
        projection = np.random.default_rng(0).normal(size=(self.n_outputs, MAX_ENCODED))
        return np.asarray(projection.astype(np.float32)[self.y])

    def margin_features(self, margins: Array) -> Array:
        return np.asarray(log_softmax(margins, axis=1))

    def calibrate(self, scores: Array, rows: Array) -> Calibration:
        members = scores.reshape(len(scores), -1).T.astype(float)
        scale = members.std(axis=0) + 1e-9
        # The intercept is a multiple of the log prior, plus one for each of a few classes.
        own = list(np.eye(self.n_outputs)) if self.n_outputs <= MAX_ENCODED else []
        intercepts = np.column_stack([np.log(self.prior), *own])
        weights = fit_logistic_blend(
            np.hstack([members / scale, np.tile(intercepts, (len(rows), 1))]),
            self.perfect(rows).ravel(),
            l2=0.5,
            row=np.repeat(np.arange(len(rows)), self.n_outputs),
            unlisted=0.0,
            row_weights=self.weights_of(rows),
        ).weights
        return Calibration(weights[: len(scores)] / scale, intercepts @ weights[len(scores) :])

    def per_booster(self, margins: Array) -> list[tuple[Array, Array]]:
        return [(self.y, np.array(margins))]

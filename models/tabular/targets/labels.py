"""Several yes/no labels under log loss, each through a sigmoid of its own."""

import warnings
from copy import copy
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit, logit

from features.arrays import Array
from features.context import Context
from features.strata import rarest_label
from models.per_label import PerLabel
from models.predictions import LabelProbabilities
from models.stacking import fit_logistic_blend
from models.tabular.targets.base import MAX_ENCODED, Calibration, Matrix, Target
from models.tabular.targets.classes import MIN_PROBABILITY

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

MAX_TUNING_LABELS = 8
MIN_CALIBRATION_ROWS = 30  # labels with fewer rows for or against them share their weights


class MultilabelTarget(Target):
    """An output for each label that varies in the training rows. Any other keeps its share."""

    def __init__(self, labels: Array, context: Context, weights: Array | None = None) -> None:
        self.names, self.weights, unseen = context.classes, weights, 0.5 / len(labels)
        self.shares = np.clip(np.average(labels, axis=0, weights=weights), unseen, 1 - unseen)
        self.varying = np.flatnonzero(np.ptp(labels, axis=0))
        self.y, self.prior = labels[:, self.varying].astype(np.int8), self.shares[self.varying]
        self.n_outputs, self.varies = len(self.varying), len(self.varying) > 0
        self.strata = rarest_label(labels)
        # A rare label has a tiny hessian, so an unbounded step would diverge.
        self.objective = {"objective": "binary", "max_delta_step": 3}

    def link(self, estimates: Array) -> Array:
        return np.asarray(logit(estimates))

    def inverse_link(self, margins: Array) -> Array:
        return np.asarray(expit(margins))

    def loss(self, estimates: Array, rows: Array) -> float:
        right = np.where(self.y[rows], estimates, 1 - estimates)
        return float(self.weighted(-np.log(right + MIN_PROBABILITY), rows).mean())

    def predictions(self, estimates: Array) -> LabelProbabilities:
        values = np.tile(self.shares, (len(estimates), 1))
        values[:, self.varying] = estimates
        return LabelProbabilities(values.clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY), self.names)

    def encoding_targets(self) -> Array:
        """The labels or, for many, a random projection of them."""
        if self.n_outputs <= MAX_ENCODED:
            return super().encoding_targets()
        projection = np.random.default_rng(0).normal(size=(self.n_outputs, MAX_ENCODED))
        return np.asarray(self.y @ projection, np.float32)

    def calibrate(self, scores: Array, rows: Array) -> Calibration:
        y, means, prior = self.y[rows], scores.mean(axis=1), self.link(self.prior)
        common = np.minimum(y.sum(axis=0), (1 - y).sum(axis=0)) >= MIN_CALIBRATION_ROWS
        groups = [*np.flatnonzero(common)[:, None], np.flatnonzero(~common)]
        weights, intercept = np.zeros(means.shape), np.zeros(self.n_outputs)
        for group in filter(len, groups):
            members = (scores[:, :, group] - means[:, None, group]).reshape(len(scores), -1).T
            scale = members.std(axis=0) + 1e-9
            design = np.column_stack([members / scale, np.tile(prior[group], len(rows))])
            cell_weights = self.weights_of(np.repeat(rows, len(group)))
            blend = fit_logistic_blend(
                design, y[:, group].ravel(), l2=0.2, intercept_l2=0.2, row_weights=cell_weights
            )
            weights[:, group] = (blend.weights[:-1] / scale)[:, None]
            intercept[group] = blend.intercept + blend.weights[-1] * prior[group]
        return Calibration(weights, intercept - (weights * means).sum(axis=0))

    def for_tuning(self) -> Target:
        commonest = np.argsort(-self.prior, kind="stable")[:MAX_TUNING_LABELS]
        few = copy(self)
        few.y, few.prior = self.y[:, commonest], self.prior[commonest]
        few.varying, few.n_outputs = self.varying[commonest], len(commonest)
        return few

    def fit_linear(
        self, x: Matrix, rows: Array, penalty: float, max_iter: int, start: "BaseEstimator | None"
    ) -> "BaseEstimator":
        from sklearn.linear_model import LogisticRegression

        if start is None:
            start = PerLabel(LogisticRegression(solver="newton-cg", tol=3e-4, warm_start=True))
        start.set_params(C=1 / penalty, max_iter=max_iter)
        with warnings.catch_warnings(action="ignore"):  # a rough optimum predicts as well
            return start.fit(x, self.y[rows], sample_weight=self.weights_of(rows))

    def forest(self) -> "BaseEstimator":
        from sklearn.ensemble import ExtraTreesRegressor

        return ExtraTreesRegressor()  # on zeros and ones, squared error is Gini impurity

    def estimates(self, estimator: "BaseEstimator", x: Matrix) -> Array:
        values = (
            estimator.predict_proba(x) if isinstance(estimator, PerLabel) else estimator.predict(x)
        )
        return np.asarray(values.reshape(x.shape[0], -1))

    def smooth(self, estimates: Array) -> Array:
        return np.asarray(0.99 * estimates + 0.01 * self.prior)  # so that no probability is 0

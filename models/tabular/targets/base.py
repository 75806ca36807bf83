"""What a model may ask of its target. No model asks which kind of target it is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, TypeAlias

import numpy as np

from features.arrays import Array
from features.weights import take, weighted
from models.predictions import Predictions

if TYPE_CHECKING:
    from scipy import sparse
    from sklearn.base import BaseEstimator

Matrix: TypeAlias = "Array | sparse.csr_array"
MAX_ENCODED = 8  # columns that stand for the target in encodings, however many outputs it has


@dataclass(frozen=True)
class Calibration:
    """Turns the scores of several simple models, members by rows by outputs, into margins."""

    weights: Array  # one for each member, or members by outputs
    intercept: Array

    def margins(self, scores: Array) -> Array:
        if self.weights.ndim == 2:
            return np.asarray(np.einsum("mo,mro->ro", self.weights, scores) + self.intercept)
        return np.asarray(np.tensordot(self.weights, scores, 1) + self.intercept)


class Target(ABC):
    """A model learns *margins*, rows by outputs. The inverse link makes them *estimates*:
    probabilities, or standardised values. Methods take `rows` as positions among the labels.
    """

    identity_link: ClassVar[bool] = False

    y: Array  # as scikit-learn's estimators take it
    weights: Array | None = None  # of the rows, with a mean of 1; None if they are equal
    n_outputs: int
    prior: Array  # the best constant estimate
    varies: bool
    strata: Array | None = None  # class codes to stratify by
    objective: dict[str, object]  # LightGBM's parameters for the loss
    step_size = 1.0  # how much longer boosting steps must be than under log loss

    def weights_of(self, rows: Array) -> Array | None:
        return take(self.weights, rows)

    def weighted(self, values: Array, rows: Array) -> Array:
        """The losses or gradients of these rows, each times its row's weight."""
        return weighted(values, self.weights_of(rows))

    # The link and the loss

    @abstractmethod
    def link(self, estimates: Array) -> Array: ...

    @abstractmethod
    def inverse_link(self, margins: Array) -> Array: ...

    def perfect(self, rows: Array) -> Array:
        """The estimates that would be exactly right."""
        return self.y.reshape(len(self.y), -1)[rows].astype(float)

    @abstractmethod
    def loss(self, estimates: Array, rows: Array) -> float:
        """The mean of the rows' weighted losses."""

    def gradient(self, margins: Array, rows: Array) -> Array:
        """Of each row's loss by its margins, before weighting."""
        return np.asarray(self.inverse_link(margins) - self.perfect(rows).astype(margins.dtype))

    @abstractmethod
    def predictions(self, estimates: Array) -> Predictions: ...

    # For feature steps

    def encoding_targets(self) -> Array:
        """A few float32 columns that stand for the labels."""
        return np.array(self.perfect(np.arange(len(self.y)))[:, :MAX_ENCODED], np.float32)

    def margin_features(self, margins: Array) -> Array:
        """Margins as features for another model."""
        return margins

    @abstractmethod
    def calibrate(self, scores: Array, rows: Array) -> Calibration:
        """Non-negative weights for members' `scores` of these rows, which are out of fold."""

    # For libraries

    def for_tuning(self) -> "Target":
        """Enough of the outputs to choose a penalty by, where each needs a fit of its own."""
        return self

    @property
    def quick_objective(self) -> dict[str, object]:
        """LightGBM's parameters for a fit of only a few trees."""
        return self.objective

    def per_booster(self, margins: Array) -> list[tuple[Array, Array]]:
        """The labels and the initial margins of each LightGBM booster that the outputs need."""
        labels = self.y.reshape(len(self.y), -1).T
        return list(zip(labels, margins.T.copy(), strict=True))

    @abstractmethod
    def fit_linear(
        self, x: Matrix, rows: Array, penalty: float, max_iter: int, start: "BaseEstimator | None"
    ) -> "BaseEstimator":
        """The L2-regularised linear model under this link and loss, perhaps from an earlier one."""

    @abstractmethod
    def forest(self) -> "BaseEstimator":
        """Unfitted extremely randomised trees that split by this kind of loss."""

    @abstractmethod
    def estimates(self, estimator: "BaseEstimator", x: Matrix) -> Array:
        """Those of a fitted scikit-learn estimator."""

    def smooth(self, estimates: Array) -> Array:
        """For estimates that are shares of votes."""
        return estimates

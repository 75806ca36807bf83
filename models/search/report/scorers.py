"""Fitted classifiers. Each maps rows to log scores, rows by classes, up to a constant a row."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import log_softmax
from sklearn.base import TransformerMixin

from features.arrays import Array
from features.codes import one_hot

Scorer = Callable[[sparse.csr_array], Array]
# From distinct rows, and each one's clicks on each class.
Fitter = Callable[[sparse.csr_array, sparse.csr_array], Scorer]


@dataclass(frozen=True)
class LinearScorer:
    weights: Array  # columns by classes, with the intercepts last

    def __call__(self, features: sparse.csr_array) -> Array:
        return np.asarray(features @ self.weights[:-1] + self.weights[-1])


class Sigmoid(LinearScorer):
    def __call__(self, features: sparse.csr_array) -> Array:
        scores = super().__call__(features)
        # Several times as fast as scipy's log_expit.
        return np.asarray(np.minimum(scores, 0) - np.log1p(np.exp(-np.abs(scores))))


@dataclass(frozen=True)
class Mapped:
    """A scorer behind a scikit-learn transformer."""

    transformer: TransformerMixin
    scorer: Scorer

    def __call__(self, features: sparse.csr_array) -> Array:
        return self.scorer(self.transformer.transform(features))


class TwoStage:
    """P(cluster) times P(class within the cluster), each from a classifier of its own."""

    def __init__(
        self, fit: Fitter, features: sparse.csr_array, counts: sparse.csr_array, clusters: Array
    ) -> None:
        _, self.cluster = np.unique(clusters, return_inverse=True)
        self.first = fit(features, counts @ one_hot(self.cluster, self.cluster.max() + 1))
        self.second = []
        for cluster in np.flatnonzero(np.bincount(self.cluster) > 1):
            classes = np.flatnonzero(self.cluster == cluster)
            inside = counts[:, classes]
            rows = np.flatnonzero(inside.sum(axis=1))
            self.second.append((classes, fit(features[rows], inside[rows])))

    def __call__(self, features: sparse.csr_array) -> Array:
        scores = self.first(features)[:, self.cluster]
        for classes, scorer in self.second:
            scores[:, classes] += log_softmax(scorer(features), axis=1)
        return scores

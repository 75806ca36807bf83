"""Alternating least squares for implicit feedback (Hu, Koren and Volinsky, 2008)."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from features.arrays import Array
from features.sparse import scale_rows
from models.params import param
from models.recommend.base import DenseRecommender
from models.recommend.neighbours import TREND

ENTRIES_AT_ONCE = 8_000  # few enough to stay in the processor's cache
STEPS, STEPS_FROM_ZERO = 2, 4  # of conjugate gradients


@dataclass
class ALS(DenseRecommender):
    """A vector for each user and item, whose product is near 1 if the user took it, and else 0.

    Example:
        >>> bought = sparse.csr_array([[1, 1, 0], [1, 1, 0], [0, 0, 1], [1, 0, 0]])
        >>> ALS(factors=2, l2=0.1).fit(bought).predict([3]).top(1).to_list()
        [['1']]
    """

    microseconds = 20
    factors: int = param(96, "The length of a vector", ge=1, le=2048, search=(24, 256), log=True)
    confidence: float = param(
        15.0, "The added weight of an item that was taken", gt=0, search=(1, 80), log=True
    )
    l2: float = param(30.0, "The penalty on the vectors", ge=0.01, search=(3, 200), log=True)
    epochs: int = param(6, "Passes over users and items", ge=1)
    items: int = param(20_000, "How many of the most popular items it knows", ge=1)
    trend: float = param(0.5, TREND, ge=0, le=2, search=(0, 1))

    def _learn(self) -> None:
        self._choose_items(self.items)
        taken = self._confidences(self.history.profile[self.history.sampled][:, self.codes])
        takers, random = taken.T.tocsr(), np.random.default_rng(0)
        users = np.zeros((taken.shape[0], self.factors), np.float32)
        self.vectors = 0.1 * random.standard_normal((len(self.codes), self.factors), np.float32)
        for _ in range(self.epochs):
            _improve(users, self.vectors, self._gram(self.vectors), taken, STEPS)
            _improve(self.vectors, users, self._gram(users), takers, STEPS)
        self.gram = self._gram(self.vectors)
        self.outputs = self.vectors.T * self.history.trend(self.trend)[self.codes]

    def _dense_scores(self, profiles: sparse.csr_array) -> Array:
        users = np.zeros((profiles.shape[0], self.factors), np.float32)
        _improve(users, self.vectors, self.gram, self._confidences(profiles), STEPS_FROM_ZERO)
        return np.asarray(users @ self.outputs)

    def _confidences(self, profiles: sparse.csr_array) -> sparse.csr_array:
        sizes = np.diff(profiles.indptr)
        return scale_rows(profiles, self.confidence * sizes / profiles.sum(axis=1).clip(1e-30))

    def _gram(self, vectors: Array) -> Array:
        return np.asarray(vectors.T @ vectors + self.l2 * np.eye(self.factors, dtype=np.float32))


def _improve(own: Array, others: Array, gram: Array, added: sparse.csr_array, steps: int) -> None:
    """Move each row of `own` toward its least squares, in place."""
    cuts = np.flatnonzero(np.diff(added.indptr[:-1] // ENTRIES_AT_ONCE)) + 1
    for start, stop in pairwise([0, *cuts, len(own)]):
        _conjugate_gradients(own[start:stop], others, gram, added[start:stop], steps)


def _conjugate_gradients(
    own: Array, others: Array, gram: Array, added: sparse.csr_array, steps: int
) -> None:
    theirs, sizes = others[added.indices], np.diff(added.indptr)

    def summed(weights: Array) -> Array:
        matrix = sparse.csr_array((weights, added.indices, added.indptr), added.shape)
        return np.asarray(matrix @ others)

    def errors(vectors: Array) -> Array:
        return np.asarray(added.data * _dots(np.repeat(vectors, sizes, axis=0), theirs))

    residual = summed(1 + added.data - errors(own)) - own @ gram
    direction, length = residual.copy(), _dots(residual, residual)
    for _ in range(steps):
        image = direction @ gram + summed(errors(direction))
        step = (length / (_dots(direction, image) + 1e-20))[:, None]
        own += step * direction
        residual -= step * image
        length, before = _dots(residual, residual), length
        direction = residual + (length / (before + 1e-20))[:, None] * direction


def _dots(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", first, second))

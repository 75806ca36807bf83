"""Losses of scores, which are distinct rows by classes. A row stands for all of its clicks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from features.arrays import Array

CHUNK = 2_048  # rows; fixed, so that threads cannot change the order of a sum
NARROW = 64  # up to this many columns, each class's Hessian is worth forming
NARROW_CELLS = 50_000_000
DENSE_SHARE = 0.1


@dataclass(frozen=True)
class Terms:
    value: Array  # of each problem: one a class, or one in all where the classes compete
    gradient: Array  # the first derivative by each score
    hessian: Array  # the second
    proba: Array | None = None  # where the classes compete, their probabilities

    @cached_property
    def hessian32(self) -> Array:
        return self.hessian.astype(np.float32)


@dataclass(frozen=True)
class Loss:
    # From the scores, each row's weight for each class, and each row's whole weight (a column).
    terms: Callable[[Array, Array, Array], Terms]
    # Where the intercepts start, from each class's share of the weight.
    start: Callable[[Array], Array]


def _logistic(scores: Array, hits: Array, totals: Array) -> Terms:
    capped = np.minimum(scores, 700)  # exp would overflow soon after
    odds = np.exp(capped)
    proba = odds / (1 + odds)
    value = totals[:, 0] @ np.log1p(odds) - np.einsum("ij,ij->j", hits, capped)
    expected = totals * proba
    return Terms(value, expected - hits, expected * (1 - proba))


def _squared_hinge(scores: Array, hits: Array, totals: Array) -> Terms:
    short, over = np.maximum(1 - scores, 0), np.maximum(1 + scores, 0)
    misses = totals - hits
    up, down = hits * short, misses * over
    value = np.einsum("ij,ij->j", up, short) + np.einsum("ij,ij->j", down, over)
    hessian = np.where(short > 0, hits, 0) + np.where(over > 0, misses, 0)
    return Terms(value, 2 * (down - up), 2 * hessian)


def _softmax(scores: Array, hits: Array, totals: Array) -> Terms:
    proba = scores - scores.max(axis=1, keepdims=True)
    true_scores = np.vdot(hits, proba)
    sums = np.exp(proba, out=proba).sum(axis=1, keepdims=True)
    proba /= sums
    value = np.vdot(totals, np.log(sums)) - true_scores
    expected = totals * proba
    return Terms(np.array([value]), expected - hits, expected, proba.astype(np.float32))


LOGISTIC = Loss(_logistic, lambda shares: np.log(shares + 1e-6))
SQUARED_HINGE = Loss(_squared_hinge, np.zeros_like)
SOFTMAX = Loss(_softmax, lambda shares: np.log(shares) - np.log(shares).mean())


class Design:
    """The rows in chunks, with a last column of ones."""

    def __init__(self, features: sparse.csr_array | Array) -> None:
        count, self.width = features.shape[0], features.shape[1] + 1
        rows = sparse.hstack([sparse.csr_array(features), np.ones((count, 1))], format="csr")
        self.narrow = self.width <= NARROW and count * self.width**2 / 2 <= NARROW_CELLS
        if self.narrow or rows.nnz > DENSE_SHARE * count * self.width:
            rows = rows.toarray()
        self.chunks = [slice(start, start + CHUNK) for start in range(0, count, CHUNK)]
        self.rows = [rows[chunk] for chunk in self.chunks]
        # A Newton step need only be roughly right, so single precision will do for its search.
        self.rows32 = [part.astype(np.float32) for part in self.rows]
        # Weighted sums of these are the Hessian's upper triangle, or else its diagonal.
        if self.narrow:
            left, right = np.triu_indices(self.width)
            self.products = [part[:, left] * part[:, right] for part in self.rows]
        else:
            self.products = [part * part for part in self.rows]


class SummedLoss:
    """The loss of all rows. Derivatives are taken where `value` was last asked."""

    def __init__(
        self,
        design: Design,
        loss: Loss,
        hits: Array,
        totals: Array,
        map_chunks: Callable[..., Iterable[Array]] = map,
    ) -> None:
        self.design, self.loss, self.map_chunks = design, loss, map_chunks
        self.hits, self.totals = hits, totals
        self.terms: dict[int, Terms] = {}

    def keep(self, classes: Array) -> None:
        """Go on with the masked classes alone."""
        self.hits = self.hits.compress(classes, axis=1)

    def value(self, weights: Array) -> Array:
        def part(i: int) -> Array:
            chunk, scores = self.design.chunks[i], self.design.rows[i] @ weights
            self.terms[i] = self.loss.terms(scores, self.hits[chunk], self.totals[chunk])
            return self.terms[i].value

        return self._sum(part)

    def gradient(self) -> Array:
        return self._sum(lambda i: self.design.rows[i].T @ self.terms[i].gradient)

    def hessian_times(self, vectors: Array) -> Array:
        def part(i: int) -> Array:
            rows, terms = self.design.rows32[i], self.terms[i]
            change = rows @ vectors.astype(np.float32)
            if terms.proba is not None:
                change -= np.einsum("ij,ij->i", terms.proba, change)[:, None]
            change *= terms.hessian32
            return np.asarray(rows.T @ change)

        return self._sum(part)

    def preconditioner(self, ridge: Array) -> Callable[[Array], Array]:
        """Divides by each class's own Hessian if the rows are narrow, and else by its diagonal."""
        sums = self._sum(lambda i: self.design.products[i].T @ self.terms[i].hessian)
        if not self.design.narrow:
            return lambda vectors: vectors / (ridge + sums)
        width = self.design.width
        hessians, (left, right) = np.empty((sums.shape[1], width, width)), np.triu_indices(width)
        hessians[:, left, right] = hessians[:, right, left] = sums.T
        inverses = np.linalg.inv(hessians + ridge[:, None, None] * np.eye(width))
        return lambda vectors: (inverses @ vectors.T[:, :, None])[:, :, 0].T

    def _sum(self, part: Callable[[int], Array]) -> Array:
        return np.asarray(sum(self.map_chunks(part, range(len(self.design.chunks)))))

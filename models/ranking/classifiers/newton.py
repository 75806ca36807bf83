"""L2-regularised linear classifiers, many at once, by Newton's method.

A library fits the classes one after another, and reads every row for each. Here a step for a
whole block of classes is a few matrix products over the distinct rows. The objective is
liblinear's: half the squared weights, the intercept among them, plus C times the loss.
"""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from scipy import sparse

from models.predictions import Array
from models.ranking.classifiers.losses import SOFTMAX, Loss, Terms

log = logging.getLogger("podium")

BLOCK = 32  # classes solved together; fixed, so that threads cannot change the result
TOLERANCE = 1e-6  # stop when a step promises less than this share of the objective
INNER_TOLERANCE = 0.05
STEPS, INNER_STEPS, HALVINGS = 200, 50, 30
DAMPING = 0.01  # times the gradient's length; keeps rare classes from leaping in early steps
NARROW = 64  # up to this many columns, each class's Hessian is worth forming
NARROW_CELLS = 50_000_000
DENSE_SHARE = 0.1

Dot = Callable[[Array, Array], Array]


class _Design:
    """The rows, with a last column of ones, in the form that multiplies fastest."""

    def __init__(self, features: Any) -> None:
        count, self.width = features.shape[0], features.shape[1] + 1
        rows = sparse.hstack([sparse.csr_array(features), np.ones((count, 1))], format="csr")
        self.narrow = self.width <= NARROW and count * self.width**2 / 2 <= NARROW_CELLS
        dense = self.narrow or rows.nnz > DENSE_SHARE * count * self.width
        self.rows = rows.toarray() if dense else rows
        self.rough = self.rows.astype(np.float32)
        if self.narrow:
            self.pairs = np.triu_indices(self.width)
            self.products = self.rows[:, self.pairs[0]]
            self.products *= self.rows[:, self.pairs[1]]
        else:
            self.products = self.rows * self.rows

    def preconditioner(self, curvature: Array, ridge: Array) -> Callable[[Array], Array]:
        """Divides by each class's own Hessian if the rows are narrow, and else by its diagonal."""
        sums = self.products.T @ curvature
        if not self.narrow:
            return lambda vectors: vectors / (ridge + sums)
        hessians = np.empty((sums.shape[1], self.width, self.width))
        left, right = self.pairs
        hessians[:, left, right] = hessians[:, right, left] = sums.T
        inverses = np.linalg.inv(hessians + ridge[:, None, None] * np.eye(self.width))
        return lambda vectors: (inverses @ vectors.T[:, :, None])[:, :, 0].T


def one_versus_rest(
    features: Any, counts: sparse.csr_array, loss: Loss, C: float, threads: int = 1
) -> Array:
    """Weights, columns by classes, with the intercepts last. `counts` is rows by classes."""
    design, by_class = _Design(features), counts.tocsc().astype(float)
    totals = by_class.sum(axis=1)[:, None] * C

    def solve(start: int) -> Array:
        return _minimise(design, loss, by_class[:, start : start + BLOCK].toarray("C") * C, totals)

    with ThreadPoolExecutor(threads) as pool:
        return np.hstack(list(pool.map(solve, range(0, counts.shape[1], BLOCK))))


def multinomial(features: Any, counts: sparse.csr_array, C: float) -> Array:
    """The same for softmax regression, where all classes make one problem."""
    hits = counts.astype(float).toarray() * C
    return _minimise(_Design(features), SOFTMAX, hits, hits.sum(axis=1, keepdims=True))


def _minimise(design: _Design, loss: Loss, hits: Array, totals: Array) -> Array:
    solved = np.zeros((design.width, hits.shape[1]))
    solved[-1] = loss.start(hits.sum(axis=0) / totals.sum())
    weights, unsolved = solved.copy(), np.arange(hits.shape[1])
    terms = loss.terms(design.rows @ weights, hits, totals)
    dot = _dot_by_class if terms.chances is None else _dot
    for _ in range(STEPS):
        gradient = weights + design.rows.T @ terms.slope
        step = _newton_step(design, terms, gradient, dot)
        objective, promise = terms.value + dot(weights, weights) / 2, -dot(gradient, step)
        done = promise <= TOLERANCE * objective
        if done.any():
            solved[:, unsolved] = weights + step
            if done.all():
                return solved
            unsolved, weights, step, hits, objective, promise = (
                part.compress(~done, axis=-1)
                for part in (unsolved, weights, step, hits, objective, promise)
            )
        length = np.ones(len(objective))
        for _ in range(HALVINGS):
            moved = weights + length * step
            terms = loss.terms(design.rows @ moved, hits, totals)
            too_long = objective - terms.value - dot(moved, moved) / 2 < 1e-4 * length * promise
            if not too_long.any():
                break
            length[too_long] /= 2
        solved[:, unsolved] = weights = moved
    log.warning("A fit stopped after %d steps without converging. Try a smaller C.", STEPS)
    return solved


def _newton_step(design: _Design, terms: Terms, gradient: Array, dot: Dot) -> Array:
    ridge = 1 + DAMPING * np.sqrt(dot(gradient, gradient))
    divide = design.preconditioner(terms.curvature, ridge)
    if design.narrow and terms.chances is None:
        return -divide(gradient)
    # The step need only be roughly right, so single precision will do.
    rows, curvature = design.rough, terms.curvature.astype(np.float32)
    chances = None if terms.chances is None else terms.chances.astype(np.float32)

    def hessian_times(vectors: Array) -> Array:
        change = rows @ vectors.astype(np.float32)
        if chances is not None:
            change -= np.einsum("ij,ij->i", chances, change)[:, None]
        change *= curvature
        return np.asarray(ridge * vectors + rows.T @ change)

    def centred(vectors: Array) -> Array:
        # Moving every class alike changes no softmax, so such steps are not searched.
        divided = divide(vectors - vectors.mean(axis=1, keepdims=True))
        return np.asarray(divided - divided.mean(axis=1, keepdims=True))

    return _conjugate(hessian_times, divide if chances is None else centred, -gradient, dot)


def _conjugate(
    times: Callable[[Array], Array], divide: Callable[[Array], Array], residual: Array, dot: Dot
) -> Array:
    """Preconditioned conjugate gradients, for every problem at once, and only roughly."""
    solution, search = np.zeros_like(residual), divide(residual)
    size = first = dot(residual, search)
    for _ in range(INNER_STEPS):
        bent = times(search)
        length = size / np.maximum(dot(search, bent), 1e-300)
        solution += length * search
        residual = residual - length * bent
        divided = divide(residual)
        size, before = dot(residual, divided), size
        if (size <= INNER_TOLERANCE * first).all():
            break
        search = divided + size / np.maximum(before, 1e-300) * search
    return solution


def _dot_by_class(left: Array, right: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->j", left, right))


def _dot(left: Array, right: Array) -> Array:
    return np.array([np.einsum("ij,ij->", left, right)])

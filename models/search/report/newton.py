"""L2-regularised linear classifiers, many at once, by Newton's method.

A library fits the classes one after another, and reads every row for each. Here a step for a
whole block of classes is a few matrix products over the distinct rows. The objective is
liblinear's: half the squared weights, the intercept among them, plus C times the loss.
"""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import sparse

from features.arrays import Array
from models.search.report.losses import SOFTMAX, Design, Loss, SummedLoss

log = logging.getLogger("podium")

BLOCK = 32  # classes solved together; fixed, so that threads cannot change the result
TOLERANCE = 1e-9  # stop when the squared gradient is less than this share of the objective
ROUNDING = 1e-13  # a change in the objective below this share of it cannot be measured
CG_TOLERANCE = 0.05  # the share of its squared residual that a step may leave
STEPS, INNER_STEPS, HALVINGS = 200, 50, 30
DAMPING = 0.01  # times the gradient's length; keeps rare classes from leaping in early steps

Dot = Callable[[Array, Array], Array]


def one_versus_rest(
    features: sparse.csr_array | Array,
    counts: sparse.csr_array,
    loss: Loss,
    C: float,
    threads: int = 1,
) -> Array:
    """Weights, columns by classes, with the intercepts last. `counts` is rows by classes."""
    design, by_class = Design(features), counts.tocsc().astype(float)
    totals = by_class.sum(axis=1)[:, None] * C

    def solve(start: int) -> Array:
        hits = by_class[:, start : start + BLOCK].toarray("C") * C
        return _minimise(SummedLoss(design, loss, hits, totals))

    with ThreadPoolExecutor(threads) as pool:
        return np.hstack(list(pool.map(solve, range(0, counts.shape[1], BLOCK))))


def multinomial(
    features: sparse.csr_array | Array, counts: sparse.csr_array, C: float, threads: int = 1
) -> Array:
    """The same for softmax regression, where all classes make one problem."""
    hits = (counts.astype(float) * C).toarray()
    totals = hits.sum(axis=1, keepdims=True)
    with ThreadPoolExecutor(threads) as pool:
        return _minimise(SummedLoss(Design(features), SOFTMAX, hits, totals, pool.map))


def _minimise(summed: SummedLoss) -> Array:
    solved = np.zeros((summed.design.width, summed.hits.shape[1]))
    solved[-1] = summed.loss.start(summed.hits.sum(axis=0) / summed.totals.sum())
    weights, unsolved = solved.copy(), np.arange(solved.shape[1])
    dot = _dot if summed.loss is SOFTMAX else _dot_by_class
    objective = summed.value(weights) + dot(weights, weights) / 2
    for _ in range(STEPS):
        gradient = weights + summed.gradient()
        # The objective is strongly convex, so the gradient bounds the distance from the minimum.
        # The Newton decrement does not: it depends on which rows round to the hinge's kink.
        done = dot(gradient, gradient) <= TOLERANCE * objective
        if done.all():
            return solved
        step = _newton_step(summed, gradient, dot, done)
        predicted_gain = -dot(gradient, step)
        if done.any():
            summed.keep(~done)
            unsolved, weights, step, objective, predicted_gain = (
                part.compress(~done, axis=-1)
                for part in (unsolved, weights, step, objective, predicted_gain)
            )
        length, before = np.ones(len(objective)), objective
        for _ in range(HALVINGS):
            moved = weights + length * step
            objective = summed.value(moved) + dot(moved, moved) / 2
            too_long = before - objective < 1e-4 * length * predicted_gain - ROUNDING * before
            if not too_long.any():
                break
            length[too_long] /= 2
        solved[:, unsolved] = weights = moved
    log.warning("A fit stopped after %d steps without converging. Try a smaller C.", STEPS)
    return solved


def _newton_step(summed: SummedLoss, gradient: Array, dot: Dot, done: Array) -> Array:
    ridge = 1 + DAMPING * np.sqrt(dot(gradient, gradient))
    precondition, competing = summed.preconditioner(ridge), summed.loss is SOFTMAX
    if summed.design.narrow and not competing:
        return -precondition(gradient)

    def times(vectors: Array) -> Array:
        return np.asarray(ridge * vectors + summed.hessian_times(vectors))

    def centred(vectors: Array) -> Array:
        # Moving every class alike changes no softmax, so such steps are not searched.
        preconditioned = precondition(vectors - vectors.mean(axis=1, keepdims=True))
        return np.asarray(preconditioned - preconditioned.mean(axis=1, keepdims=True))

    return _conjugate(times, centred if competing else precondition, -gradient, dot, done)


def _conjugate(
    times: Callable[[Array], Array],
    precondition: Callable[[Array], Array],
    target: Array,
    dot: Dot,
    done: Array,
) -> Array:
    """Preconditioned conjugate gradients, for every problem at once, and only roughly."""
    solution, residual, search = np.zeros_like(target), target, precondition(target)
    size = first = dot(residual, search)
    for _ in range(INNER_STEPS):
        product = times(search)
        length = size / np.maximum(dot(search, product), 1e-300)
        solution += length * search
        residual = residual - length * product
        preconditioned = precondition(residual)
        size, before = dot(residual, preconditioned), size
        if (done | (size <= first * CG_TOLERANCE)).all():
            break
        search = preconditioned + size / np.maximum(before, 1e-300) * search
    return solution


def _dot_by_class(left: Array, right: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->j", left, right))


def _dot(left: Array, right: Array) -> Array:
    return np.array([np.einsum("ij,ij->", left, right)])

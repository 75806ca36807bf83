"""Losses of scores, which are distinct rows by classes. A row stands for all of its clicks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from features.arrays import Array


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

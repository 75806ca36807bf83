"""Blenders: non-negative weights on the members' log odds, or on their values."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from features.arrays import Array
from features.weights import take, weighted

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class LogisticBlend:
    weights: Array
    intercept: float
    loss: float  # the summed log loss, with the penalty


def fit_linear_blend(values: Array, y: Array, row_weights: Array | None = None) -> Array:
    """Non-negative least squares. `y` is rows by outputs, and `values` its cells by members."""
    from scipy.optimize import nnls

    roots = None if row_weights is None else np.repeat(np.sqrt(row_weights), y.size // len(y))
    return np.asarray(nnls(weighted(values, roots), weighted(y.ravel(), roots), maxiter=10_000)[0])


def fit_logistic_blend(
    logits: "Array | csr_array",
    correct: Array,
    *,
    l2: float,
    intercept_l2: float | None = None,
    min_weight: float = 0.0,
    row: Array | None = None,
    unlisted: Array | float = 1.0,
    row_weights: Array | None = None,
) -> LogisticBlend:
    """Softmax regression on `logits`, which is answers by members, dense or sparse.

    By default each answer is the "yes" of its own row, and `correct` is y. Otherwise `row` says
    whose answer each is, and `unlisted` how many more answers a row has, all with a logit of 0.
    `l2` shrinks the weights toward a plain mean. There is an intercept if it has a penalty.
    """
    from scipy.optimize import minimize

    answers, members = logits.shape
    owner = np.arange(answers) if row is None else row
    rows = len(unlisted) if isinstance(unlisted, np.ndarray) else int(owner[-1]) + 1
    start = np.append(np.full(members, 1 / members), 0)
    penalty = np.append(np.full(members, l2), intercept_l2 or 0)
    answer_weights = take(row_weights, owner)

    def loss(point: Array) -> tuple[float, Array]:
        total, away = np.clip(logits @ point[:-1] + point[-1], -500, 500), point - start
        odds = np.exp(total)
        sums = np.bincount(owner, odds, rows) + unlisted
        errors = weighted(odds / sums[owner] - correct, answer_weights)
        right = weighted(total * correct, answer_weights).sum()
        value = weighted(np.log(sums), row_weights).sum() - right + np.sum(penalty * away**2) / 2
        return value / rows, (np.append(errors @ logits, errors.sum()) + penalty * away) / rows

    bounds = [*[(min_weight, None)] * members, (0, 0) if intercept_l2 is None else (None, None)]
    # Among correlated members one step may gain almost nothing, far from the optimum.
    stop = {"ftol": 1e-13, "gtol": 1e-6}
    optimum = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=stop)
    return LogisticBlend(optimum.x[:-1], float(optimum.x[-1]), float(optimum.fun) * rows)

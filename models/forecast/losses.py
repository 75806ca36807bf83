"""The errors by which a forecast's choices are made, and how noisy windows decide among them."""

import numpy as np

from features.arrays import Array
from features.context import Loss

RELATIVE = ("squared-relative", "absolute-relative", "percentage")
DRAWS = 100


def power(loss: Loss) -> int:
    """1 for absolute errors, 2 for squared ones. Most contests' relative errors are absolute."""
    return 1 if loss in (*RELATIVE, "absolute", "mode") else 2


def error(y: Array, predicted: Array, loss: Loss, weights: Array | None) -> float:
    """The mean error, or the root of the mean squared one."""
    if loss == "squared-log":
        y, predicted = np.log1p(y), np.log1p(predicted.clip(0))
    errors = abs(y - predicted)
    if loss in RELATIVE:  # a floor, since a forecast near 0 is cut to 0 at the end
        least = np.min(abs(y), where=y != 0, initial=np.inf)
        errors /= np.maximum(abs(y) + abs(predicted), least)
    return float(np.average(errors ** power(loss), weights=weights) ** (1 / power(loss)))


def relative(errors: Array) -> Array:
    """Candidates by windows, over each window's typical error, so that no hard one decides."""
    typical = np.median(errors, axis=0) + errors.mean(axis=0) / 100
    return np.asarray(np.divide(errors, typical, out=np.ones(errors.shape), where=typical > 0))


def votes(errors: Array, penalties: Array, counts: Array) -> Array:
    """How often each candidate is the best under a Bayesian bootstrap of the windows.

    Args:
        errors: Candidates by windows.
        penalties: For each candidate, the share of the error that it must gain to be preferred.
        counts: How many independent windows each one counts for.

    Example:
        >>> votes(np.array([[1.0, 1.0], [0.99, 0.99]]), np.array([0, 0.02]), np.ones(2)).tolist()
        [1.0, 0.0]
    """
    draws = np.random.default_rng(0).dirichlet(counts, DRAWS)
    winners = np.argmin(relative(errors) @ draws.T + penalties[:, None], axis=0)
    return np.bincount(winners, minlength=len(errors)) / DRAWS

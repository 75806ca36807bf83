"""How predicted values are averaged, where their plain mean does not suit the metric."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from features.arrays import Array
from features.context import Loss

MIN_VOTE = 1 / 3  # of the weight


class Scale(NamedTuple):
    label: str  # with {} for the target
    forward: Callable[[Array], Array]
    inverse: Callable[[Array], Array]


SCALES: dict[Loss, Scale] = {
    "squared-log": Scale("log(1 + {})", lambda v: np.log1p(np.maximum(v, 0)), np.expm1),
    # Like a logarithm, a root damps the large values in any unit. It also takes 0 and either sign.
    "squared-relative": Scale(
        "√{}", lambda v: np.sign(v) * np.sqrt(np.abs(v)), lambda v: v * np.abs(v)
    ),
}


def vote(values: Array, weights: Sequence[float] | None, otherwise: Array) -> Array:
    """The value on which several members agree exactly, if they have enough of the weight.

    The mean of two common values is a rare one. `values` is members by rows by targets.

    Example:
        >>> values = np.array([[2.0, 1.0], [2.0, 2.0], [5.0, 6.0]])
        >>> vote(values, None, otherwise=values.mean(axis=0)).tolist()
        [2.0, 3.0]
    """
    support = np.zeros(values.shape)
    for member, own in enumerate(values):
        agree = values == own
        support[member] = np.average(agree, axis=0, weights=weights) * (agree.sum(axis=0) > 1)
    chosen = np.take_along_axis(values, support.argmax(axis=0)[None], axis=0)[0]
    return np.where(support.max(axis=0) >= MIN_VOTE, chosen, otherwise)

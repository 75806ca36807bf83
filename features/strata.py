"""Strata for rows that may have several labels."""

import numpy as np

from features.arrays import Array


def rarest_label(y: Array) -> Array:
    """Each row's rarest label, so that folds share out the labels that they could lack.

    Args:
        y: Zeros and ones, rows by labels. A row without a label gets the number of labels.

    Example:
        >>> rarest_label(np.array([[1, 0], [1, 1], [0, 0]])).tolist()
        [0, 1, 2]
    """
    order = np.argsort(y.sum(axis=0), kind="stable")
    return np.asarray(np.where(y.any(axis=1), order[y[:, order].argmax(axis=1)], y.shape[1]))

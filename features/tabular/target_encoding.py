"""Out-of-fold target encoding of one category."""

import numpy as np

from features.arrays import Array, Splits


def level_effects(codes: Array, size: int, y: Array, smoothing: float) -> Array:
    """For each level and column of `y`, how far the level's mean lies from the overall mean.

    Each level has `smoothing` more rows at the overall mean, so a rare one stays near 0.
    """
    counts = np.bincount(codes, minlength=size)
    sums = np.column_stack([np.bincount(codes, column, size) for column in y.T])
    effects = (sums - np.outer(counts, sums.sum(axis=0) / len(codes))) / (counts + smoothing)[
        :, None
    ]
    narrow: Array = effects.astype(np.float32)
    return narrow


def out_of_fold_effects(
    codes: Array, size: int, y: Array, smoothing: float, splits: Splits
) -> Array:
    """Each row's effect, learnt without its fold. A row that is in no fold gets 0."""
    encoded = np.zeros(y.shape, np.float32)
    for train_idx, valid_idx in splits:
        effects = level_effects(codes[train_idx], size, y[train_idx], smoothing)
        encoded[valid_idx] = effects[codes[valid_idx]]
    return encoded

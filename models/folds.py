"""Dealing rows into folds, for cross-validation and for a model's own validation alike."""

import numpy as np
import polars as pl

from models.base import Context
from models.predictions import Array

Splits = list[tuple[Array, Array]]  # the positions of the training and the validation rows


def stratified_group_folds(strata: Array | None, groups: Array, count: int, seed: int) -> Array:
    """Each row's fold. A group stays whole, and folds get like shares of each stratum.

    scikit-learn's StratifiedGroupKFold does this with a Python loop over the groups, which takes
    minutes when most of 750,000 rows stand alone.
    """
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    stratum = np.zeros(len(sizes))
    if strata is not None:
        stratum = np.rint(np.bincount(group, strata) / sizes)
    order = np.random.default_rng(seed).permutation(len(sizes))
    # Stratum by stratum, and the largest groups first, which keeps the folds near one size.
    order = order[np.lexsort((-sizes[order], stratum[order]))]
    folds: Array = (np.argsort(order) % count)[group]
    return folds


def inner_folds(rows: pl.DataFrame, strata: Array | None, context: Context, count: int) -> Splits:
    """Up to `count` splits of some training rows, by the rule that made the outer folds.

    `strata` are class codes, or None. Under the time split there are at most three: the last
    three fifths, each after the rows before it, the latest last. There are none if the rows cannot
    be divided.
    """
    if context.split == "time" and context.roles.time:
        times = rows[context.roles.time].to_numpy()
        if len(np.unique(times)) >= 5:
            periods = np.array_split(np.argsort(times, kind="stable"), 5)
            forward = range(max(5 - count, 2), 5)
            return [(np.sort(np.concatenate(periods[:at])), np.sort(periods[at])) for at in forward]
    fold = stratified_group_folds(strata, context.groups(rows), count, context.seed)
    used = np.unique(fold)
    if len(used) < 2:
        return []
    return [(np.flatnonzero(fold != at), np.flatnonzero(fold == at)) for at in used]

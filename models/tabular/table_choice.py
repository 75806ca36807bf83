"""Leaving out the side tables that do not help, as judged inside each training fold."""

from collections import Counter
from dataclasses import replace

import numpy as np

from features.arrays import Array
from features.context import Context
from features.tabular.numbers import sample
from models.tabular.inputs import DenseFeatures
from models.tabular.loss_trials import quick_fit
from models.tabular.training import Training

MAX_ROWS, HELD_OUT_ROWS = 30_000, 4_000
PARTS = 20  # of each inner fold, whose losses give the standard error
# A table stays if shuffling it raises the loss by so many standard errors. Noise does little harm
# in a few columns or among many rows, where a weak table may still help. There only drift counts.
MIN_Z, MIN_Z_HARMLESS = 2.5, -2.0
FEW_COLUMNS = 15


def with_useful_tables(training: Training) -> Context:
    """The context, whose roles lack the columns of those tables. All models share the verdict."""
    context, is_large = training.context, len(training.rows) > MAX_ROWS
    if not training.splits or (is_large and not context.splitter.forward):
        return context
    inputs = context.cache.digest(training.rows), context.cache.digest(training.labels)
    unseeded = Training(training.rows, training.labels, training.target, replace(context, seed=0))
    scores = context.cache.get((__name__, *inputs, context.key()), lambda: _z_scores(unseeded))
    widths = Counter(context.origins.values())
    useless = {
        table
        for table, z in scores.items()
        if z < (MIN_Z_HARMLESS if is_large or widths[table] <= FEW_COLUMNS else MIN_Z)
    }
    roles = context.roles
    numbers, categories, dates = (
        tuple(name for name in names if context.origins.get(name) not in useless)
        for names in (roles.numbers, roles.categories, roles.dates)
    )
    roles = replace(roles, numbers=numbers, categories=categories, dates=dates)
    return replace(context, roles=roles)


def _z_scores(training: Training) -> dict[str, float]:
    """Each table's permutation importance for small boosters, over its standard error."""
    target, context, features = training.target, training.context, DenseFeatures()
    matrix, random = features.fit_transform(training).matrix, np.random.default_rng(0)
    columns: dict[str, list[int]] = {}
    for i, (name, *_) in enumerate(features.sources()):
        if name in context.origins:
            columns.setdefault(context.origins[name], []).append(i)
    rises: dict[str, list[Array]] = {table: [] for table in columns}
    for split in training.holdouts(HELD_OUT_ROWS) if columns else ():
        train, valid = (sample(part, MAX_ROWS) for part in split)
        estimate = quick_fit(matrix, target, train, context)

        def losses(estimates: Array, valid: Array = valid) -> Array:
            parts = np.array_split(np.arange(len(valid)), min(PARTS, len(valid)))
            return np.array([target.loss(estimates[part], valid[part]) for part in parts])

        before = losses(estimate(matrix[valid]))
        for table, own in columns.items():
            shuffled = matrix[valid]
            shuffled[:, own] = shuffled[:, own][random.permutation(len(valid))]
            rises[table].append(losses(estimate(shuffled)) - before)
    every = {table: np.concatenate(parts) for table, parts in rises.items()}
    return {t: float(r.mean() * len(r) ** 0.5 / (r.std() or np.inf)) for t, r in every.items()}

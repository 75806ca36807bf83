"""Leaving out the side tables and columns that do not help, as judged inside each training fold."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from features.arrays import Array
from features.context import Context
from features.tabular.numbers import sample
from models.tabular.inputs import DenseFeatures
from models.tabular.loss_trials import QuickFit
from models.tabular.training import Training

MAX_ROWS, HELD_OUT_ROWS = 30_000, 4_000
PARTS = 20  # of each inner fold, whose losses give the standard error
# A table stays if shuffling it raises the loss by so many standard errors. Noise does little harm
# in a few columns or among many rows, where a weak table may still help. There only drift counts.
MIN_Z, MIN_Z_HARMLESS = 2.5, -2.0
FEW_COLUMNS = 15
# Of the other tables' columns, so many stay, or more if that many hold less of the trees' gain.
MIN_COLUMNS, MIN_GAIN_SHARE = 60, 0.97


def with_useful_tables(training: Training) -> Context:
    """The context, whose roles lack those columns. All models and seeds share the verdict."""
    context, roles = training.context, training.context.roles
    if not training.splits or (len(training.rows) > MAX_ROWS and not context.splitter.forward):
        return context
    inputs = context.cache.digest(training.rows), context.cache.digest(training.labels)
    unseeded = replace(training, context=replace(context, seed=0))
    useful = context.cache.get((__name__, *inputs, context.key()), lambda: _useful(unseeded))
    numbers, categories, dates = (
        tuple(name for name in names if name in useful or name not in context.origins)
        for names in (roles.numbers, roles.categories, roles.dates)
    )
    roles = replace(roles, numbers=numbers, categories=categories, dates=dates)
    return replace(context, roles=roles)


def _useful(training: Training) -> list[str]:
    origins, is_large = training.context.origins, len(training.rows) > MAX_ROWS
    (scores, gains), widths = _importances(training), Counter(origins.values())
    kept = {
        table
        for table, z in scores.items()
        if z >= (MIN_Z_HARMLESS if is_large or widths[table] <= FEW_COLUMNS else MIN_Z)
    }
    names = sorted((name for name in origins if origins[name] in kept), key=lambda n: -gains[n])
    if is_large or not names:
        return names
    total = np.cumsum([gains[name] for name in names])
    return names[: max(MIN_COLUMNS, np.searchsorted(total, MIN_GAIN_SHARE * total[-1]) + 1)]


def _importances(training: Training) -> tuple[dict[str, float], dict[str, float]]:
    """Each table's permutation importance over its standard error, and each column's gain."""
    target, context, features = training.target, training.context, DenseFeatures()
    matrix, random = features.fit_transform(training).matrix, np.random.default_rng(0)
    names = [name for name, *_ in features.sources()]
    columns: dict[str, list[int]] = defaultdict(list)
    for i, name in enumerate(names):
        if name in context.origins:
            columns[context.origins[name]].append(i)

    def losses(estimates: Array, rows: Array) -> Array:
        parts = np.array_split(np.arange(len(rows)), min(PARTS, len(rows)))
        return np.array([target.loss(estimates[part], rows[part]) for part in parts])

    rises: dict[str, list[float]] = defaultdict(list)
    gains: dict[str, float] = defaultdict(float)
    for split in training.holdouts(HELD_OUT_ROWS) if columns else ():
        train, valid = (sample(part, MAX_ROWS) for part in split)
        fit = QuickFit(matrix, target, train, context)
        for name, gain in zip(names, fit.gains(), strict=False):
            gains[name] += gain
        before = losses(fit.estimate(matrix[valid]), valid)
        for table, own in columns.items():
            shuffled = matrix[valid]
            shuffled[:, own] = shuffled[:, own][random.permutation(len(valid))]
            rises[table] += list(losses(fit.estimate(shuffled), valid) - before)
    scores = {t: np.mean(r) * len(r) ** 0.5 / (np.std(r) or np.inf) for t, r in rises.items()}
    return scores, gains

"""Rows that repeat each other, and whether cross-validation must keep them together."""

import numpy as np
import polars as pl

from competition.core.shift import NewValues
from features.arrays import Array
from features.roles import ROW, Roles

MIN_SHARE = 0.01  # fewer copies than this cannot move a score
MIN_SHARE_FORWARD = 0.1  # moving rows between periods has a cost of its own
MIN_DISTINCT = 20  # so few different rows are combinations of levels, and no copies
UNIQUE = 0.98  # the share of different values from which a column names a row, as a stamp does


def find_copies(
    train: pl.DataFrame,
    y: pl.Series,
    test: pl.DataFrame | None,
    roles: Roles,
    period: Array | None = None,
) -> NewValues | None:
    """The position of each training row's first copy. None if copies need not share a fold.

    They must where training rows repeat each other much more than test rows repeat them: a model
    would then be validated on rows that it has seen, and tested on rows that it has not. Given each
    row's `period` of the time split, only repeats of an earlier period count.
    """
    # Only a test file can show that rows which differ in time alone do not coincide naturally.
    ignored = (ROW, roles.id, roles.time if test is not None else None)
    columns = [name for name in train.columns if name not in ignored]
    head = train.head(100_000)
    repeating = [name for name in columns if head[name].n_unique() < UNIQUE * len(head)]
    # A copy may have a reference or a timestamp of its own, so first try without those. Rows
    # that differ there are copies only if their targets agree.
    if repeating != columns and (test is not None or roles.query is None):
        found = _copies(train, test, repeating, roles, period)
        if found and found.column.n_unique() >= len(train) / 10:
            first = found.column.to_numpy()
            later = np.flatnonzero(first != np.arange(len(first)))
            if (y[later] == y[first[later]]).sum() >= 0.9 * len(later):
                return found
    return _copies(train, test, columns, roles, period)


def _copies(
    train: pl.DataFrame,
    test: pl.DataFrame | None,
    columns: list[str],
    roles: Roles,
    period: Array | None,
) -> NewValues | None:
    """Each row's first copy, and the share of copies that the test rows do not explain."""

    def keys(rows: pl.DataFrame) -> Array:
        texts = (name for name in roles.text if name in columns)
        plain = (rows[name].str.strip_chars().str.to_lowercase() for name in texts)
        return rows.select(columns).with_columns(plain).hash_rows().to_numpy()

    if not columns:
        return None
    known = keys(train)
    _, first, copy_of, counts = np.unique(known, True, True, True)
    repeats, least = counts[copy_of] > 1, MIN_SHARE
    if period is not None:
        earliest = np.full(len(counts), period.max())
        np.minimum.at(earliest, copy_of, period)
        repeats, least = (earliest[copy_of] < period)[period >= 0], MIN_SHARE_FORWARD
    among_train = float(repeats.mean())
    if among_train < least or len(counts) < MIN_DISTINCT:
        return None
    if test is None:  # shuffling each column by itself shows how often rows coincide by chance
        random = np.random.default_rng(0)
        shuffled = pl.DataFrame([train[name][random.permutation(len(train))] for name in columns])
        repeated = pl.Series(keys(shuffled)).is_duplicated().to_numpy()
    else:
        repeated = np.isin(keys(test), known)
    expected = float(repeated.mean())
    noise = np.sqrt(among_train * (1 - among_train) / len(repeated))
    if among_train > min(2 * expected, max(1.25 * expected, expected + 3 * noise)):
        return NewValues(pl.Series(first[copy_of]), 1 - expected / among_train)
    return None

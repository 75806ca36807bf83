"""Rows that repeat each other, and whether cross-validation must keep them together."""

import numpy as np
import polars as pl

from competition.core.shift import NewValues
from features.arrays import Array
from features.codes import hash_rows
from features.roles import ROW, Roles

MIN_SHARE = 0.01  # fewer duplicates than this cannot move a score
MIN_SHARE_FORWARD = 0.1  # moving rows between periods has a cost of its own
MIN_DISTINCT = 20  # with fewer distinct rows, repeats are just combinations of levels
UNIQUE = 0.98  # the share of distinct values from which a column counts as an id or a timestamp


def find_duplicates(
    train: pl.DataFrame,
    y: pl.Series,
    test: pl.DataFrame | None,
    roles: Roles,
    period: Array | None = None,
) -> NewValues | None:
    """The position of each training row's first occurrence, if duplicates must share a fold.

    They must where training rows repeat each other much more than test rows repeat them: a model
    would then be validated on rows that it has seen, and tested on rows that it has not. Given each
    row's `period` of the time split, only repeats of an earlier period count.
    """
    # Only a test file can show that rows which differ in time alone do not coincide naturally.
    ignored = (ROW, roles.id, roles.time if test is not None else None)
    columns = [name for name in train.columns if name not in ignored]
    head = train.head(100_000)
    repeating = [name for name in columns if head[name].n_unique() < UNIQUE * len(head)]
    # A duplicate may have a reference or a timestamp of its own, so first try without those. Rows
    # that differ there are duplicates only if their targets agree.
    if repeating != columns and (test is not None or roles.query is None):
        candidate = _duplicates(train, test, repeating, roles, period)
        if candidate and candidate.column.n_unique() >= len(train) / 10:
            first = candidate.column.to_numpy()
            later = np.flatnonzero(first != np.arange(len(first)))
            if (y[later] == y[first[later]]).sum() >= 0.9 * len(later):
                return candidate
    return _duplicates(train, test, columns, roles, period)


def _duplicates(
    train: pl.DataFrame,
    test: pl.DataFrame | None,
    columns: list[str],
    roles: Roles,
    period: Array | None,
) -> NewValues | None:
    """Each row's first occurrence, and the share of repeats that the test rows do not explain."""

    def keys(rows: pl.DataFrame) -> Array:
        texts = (name for name in roles.text if name in columns)
        plain = {name: rows[name].str.strip_chars().str.to_lowercase() for name in texts}
        return hash_rows(pl.DataFrame([plain.get(name, rows[name]) for name in columns]))

    if not columns:
        return None
    known = keys(train)
    _, first, inverse, counts = np.unique(known, True, True, True)
    repeats, min_share = counts[inverse] > 1, MIN_SHARE
    if period is not None:
        earliest = np.full(len(counts), period.max())
        np.minimum.at(earliest, inverse, period)
        repeats, min_share = (earliest[inverse] < period)[period >= 0], MIN_SHARE_FORWARD
    among_train = float(repeats.mean())
    if among_train < min_share or len(counts) < MIN_DISTINCT:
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
        return NewValues(pl.Series(first[inverse]), 1 - expected / among_train)
    return None

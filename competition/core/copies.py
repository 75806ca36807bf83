"""Rows that repeat each other, and whether cross-validation must keep them together."""

import numpy as np
import polars as pl

from models.predictions import Array
from models.roles import ROW, Roles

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
) -> Array | None:
    """A number that the copies of a training row share. None if they need not share a fold.

    They must where training rows repeat each other much more than test rows repeat them: a model
    would then be validated on rows that it has seen, and tested on rows that it has not. Given each
    row's `period` of the time split, only repeats of an earlier period count.
    """
    # Only a test file can show that rows which differ in time alone do not coincide naturally.
    ignored = (ROW, roles.id, roles.time if test is not None else None)
    columns = [name for name in train.columns if name not in ignored]
    first = train.head(100_000)
    repeating = [name for name in columns if first[name].n_unique() < UNIQUE * len(first)]
    # A copy may have a reference or a timestamp of its own, so first try without those. Rows
    # that differ there are copies only if their targets agree.
    if repeating != columns and (test is not None or roles.query is None):
        found = _copies(train, test, repeating, roles, period)
        if found is not None and len(np.unique(found)) >= len(train) / 10:
            later = np.flatnonzero(found != np.arange(len(found)))
            if (y[later] == y[found[later]]).sum() >= 0.9 * len(later):
                return found
    return _copies(train, test, columns, roles, period)


def find_days(train: pl.DataFrame, test: pl.DataFrame | None, roles: Roles) -> Array | None:
    """A number for each row's day, if the host held out whole days. Folds then do so too."""
    if test is None:
        return None
    for name in roles.dates:
        days, held_out = (rows.select(pl.col(name).dt.date()) for rows in (train, test))
        known = days.to_series()
        shared = known.is_duplicated().sum() > 0.9 * len(known) and not known.has_nulls()
        seen = held_out.to_series().is_in(known.unique().implode()).sum() / len(held_out)
        if shared and seen < 0.1 and known.n_unique() >= MIN_DISTINCT:
            return known.rank("dense").to_numpy().astype(np.int64)
    return None


def _copies(
    train: pl.DataFrame,
    test: pl.DataFrame | None,
    columns: list[str],
    roles: Roles,
    period: Array | None,
) -> Array | None:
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
        return np.asarray(first[copy_of])
    return None


def join_groups(first: Array, second: Array) -> Array:
    """The smallest groups that keep together what either grouping does."""
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    size = int(first.max() + second.max()) + 2
    links = sparse.coo_array((np.ones(len(first)), (first, first.max() + 1 + second)), (size, size))
    return np.asarray(connected_components(links, directed=False)[1][first])

"""Rows that repeat each other, and whether cross-validation must keep them together."""

import numpy as np
import polars as pl

from models.predictions import Array
from models.roles import ROW, Roles

MIN_SHARE = 0.01  # fewer copies than this cannot move a score


def find_copies(train: pl.DataFrame, test: pl.DataFrame | None, roles: Roles) -> Array | None:
    """A number that the copies of a training row share. None if they need not share a fold.

    They must where training rows repeat each other much more than test rows repeat them: a model
    would then be validated on rows that it has seen, and tested on rows that it has not.
    """
    # Only a test file can show that rows which differ in time alone do not coincide naturally.
    ignored = (ROW, roles.id, roles.time if test is not None else None)
    if not (columns := [name for name in train.columns if name not in ignored]):
        return None

    def keys(rows: pl.DataFrame) -> Array:
        plain = (rows[name].str.strip_chars().str.to_lowercase() for name in roles.text)
        return rows.select(columns).with_columns(plain).hash_rows().to_numpy()

    known = keys(train)
    _, first, copy_of, counts = np.unique(known, True, True, True)
    among_train = float(np.mean(counts[copy_of] > 1))
    if among_train < MIN_SHARE:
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

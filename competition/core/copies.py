"""Which rows of one table are copies of another's, though they were saved in another way."""

import numpy as np
import polars as pl

from features.arrays import Array
from features.codes import hash_rows, positions

MAX_DECIMALS = 6
MAX_GAP_PATTERNS = 30  # of each table; rows with rarer gaps must have the same gaps as their copies
FEW_LEVELS = 12
MIN_PAIRS = 10  # of rows with the same id; fewer may agree by chance
Links = list[tuple[Array, Array]]


def find_copies(own: pl.DataFrame, other: pl.DataFrame, same_id: list[Array]) -> Array:
    """For the rows of `own` and then of `other`, a number that a row shares with its copies.

    Numbers are compared as the coarser table rounds them, and a missing value equals any other.
    Each array of `same_id` gives, for each row of `other`, a row of `own` with its id, or -1.
    """
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    both = pl.DataFrame([_comparable(own[column.name], column) for column in other])
    mine, theirs = np.arange(len(own)), np.arange(len(own), len(both))
    keys = sum(column.hash(seed=i).to_numpy() for i, column in enumerate(both))
    assert isinstance(keys, np.ndarray)
    links = _links(mine, keys[mine], theirs, keys[theirs])
    links += _links_over_gaps(both, keys, mine, theirs) + _links_over_gaps(both, keys, theirs, mine)
    for rows in same_id:
        pairs = rows[rows >= 0], theirs[rows >= 0]
        links += [pairs] if _are_the_same(both[pairs[0]], both[pairs[1]]) else []
    starts, ends = map(np.concatenate, zip(*links, strict=True))
    graph = sparse.coo_array((np.ones(len(starts)), (starts, ends)), (len(both), len(both)))
    return np.asarray(connected_components(graph, directed=False)[1])


def _comparable(own: pl.Series, other: pl.Series) -> pl.Series:
    """The two columns, one after the other, without what differs by spelling alone."""
    both = pl.concat([own, other])
    if both.dtype.is_float():
        for decimals in range(MAX_DECIMALS + 1):
            if any(column.round(decimals).equals(column) for column in (other, own)):
                return both.round(decimals)
        return both.cast(pl.Float32)
    if both.dtype != pl.String:
        return both
    both = both.str.to_lowercase().str.replace_all(r"\s+", "").replace("", None)
    levels = both[: len(own)].unique()
    if len(levels) > FEW_LEVELS:
        return both
    # A new level of such a column may be a known one under another name.
    return both.set(~both.is_in(levels.implode()).fill_null(False), None)


def _links(rows: Array, keys: Array, others: Array, other_keys: Array) -> Links:
    """Links that connect the rows with a key that both sides have."""
    links = []
    sides = (rows, pl.Series(keys)), (others, pl.Series(other_keys))
    for (starts, wanted), (ends, known) in (sides, sides[::-1]):
        first = known.arg_unique().to_numpy()
        at = positions(wanted, known[first])
        links.append((starts[at >= 0], ends[first[at[at >= 0]]]))
    return links


def _links_over_gaps(both: pl.DataFrame, keys: Array, rows: Array, others: Array) -> Links:
    """Between `rows` that have missing values and the `others` that equal them elsewhere."""
    gaps = both[rows].select(pl.all().is_null())
    patterns = hash_rows(gaps)
    _, first, counts = np.unique(patterns, return_index=True, return_counts=True)
    links = []
    for row in first[np.lexsort((first, -counts))[:MAX_GAP_PATTERNS]]:
        missing = np.flatnonzero(gaps.row(int(row))).tolist()
        if 0 < len(missing) <= both.width / 2:
            known = keys - sum(both.to_series(i).hash(seed=i).to_numpy() for i in missing)
            alike = rows[patterns == patterns[row]]
            links += _links(alike, known[alike], others, known[others])
    return links


def _are_the_same(rows: pl.DataFrame, paired: pl.DataFrame) -> bool:
    """Whether ids mean the same in both tables: some column agrees, and not by chance."""
    return len(rows) >= MIN_PAIRS and any(
        (column == other).sum() > 0.9 * len(rows)
        and (column == other.shuffle(seed=0)).sum() < 0.5 * len(rows)
        for column, other in zip(rows, paired, strict=True)
    )

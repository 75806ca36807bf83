"""Which rows of one table are copies of another's, though they were saved in another way."""

import numpy as np
import polars as pl

from features.arrays import Array
from features.codes import hash_rows, positions

MAX_DECIMALS = 6
MAX_GAP_PATTERNS = 30  # of each table; rows with rarer gaps must have the same gaps as their copies
FEW_LEVELS = 12
MIN_PAIRS = 10  # fewer may agree by chance
MIN_COPIED_SHARE = 0.02  # of the contest's rows; generated ones often resemble a few originals
MIN_AGREEING_SHARE = 0.7  # of the columns, for rows that match in only some
Links = list[tuple[Array, Array]]


def find_copies(own: pl.DataFrame, other: pl.DataFrame, same_id: list[Array]) -> Array:
    """For the rows of `own` and then of `other`, a number that a row shares with its copies.

    Numbers are compared as the coarser table rounds them, and a missing value equals any other.
    Columns may be in other units, as long as the rest tell the rows apart.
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
    links += _links_by_some_columns(both, mine, theirs)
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


def _links_by_some_columns(both: pl.DataFrame, mine: Array, theirs: Array) -> Links:
    """Between rows that match in the columns whose values the tables share most, beyond chance."""

    def shared(column: pl.Series) -> tuple[float, int]:
        own, other = column[: len(mine)], column[len(mine) :].drop_nulls()
        return int(other.is_in(own.implode()).sum()) / max(len(other), 1), own.n_unique()

    hashes, best = np.zeros(len(both), np.uint64), None
    most = max(MIN_PAIRS, MIN_COPIED_SHARE * len(mine))
    for i, column in enumerate(sorted(both, key=shared, reverse=True)):
        hashes = hashes + column.hash(seed=i).to_numpy()
        own, other = pl.Series(hashes[mine]), pl.Series(hashes[theirs])
        # A new row matches by chance about as often as one of the contest's matches another.
        repeated = int(own.is_duplicated().sum())
        chance = (repeated + 1) * len(other) / len(own)
        if (excess := int(other.is_in(own.implode()).sum()) - 2 * chance) > most:
            most, best = excess, hashes
        if not repeated:
            break
    if best is None:
        return []
    links = _links(mine, best[mine], theirs, best[theirs])
    rows, paired = (both[ends] for ends in links[1])
    return links if np.mean([*map(_agree, rows, paired)]) >= MIN_AGREEING_SHARE else []


def _agree(column: pl.Series, other: pl.Series) -> bool:
    """Whether the values are mostly equal, or are numbers in nearly the same order."""
    equal = (column == other).fill_null(True).sum() > 0.9 * len(column)
    if equal or not column.dtype.is_numeric():
        return equal
    pairs = pl.DataFrame({"one": column, "other": other}).drop_nulls()
    return bool(abs(pairs.select(pl.corr("one", "other", method="spearman")).item() or 0) > 0.9)


def _are_the_same(rows: pl.DataFrame, paired: pl.DataFrame) -> bool:
    """Whether ids mean the same in both tables: some column agrees, and not by chance."""
    return len(rows) >= MIN_PAIRS and any(
        (column == other).sum() > 0.9 * len(rows)
        and (column == other.shuffle(seed=0)).sum() < 0.5 * len(rows)
        for column, other in zip(rows, paired, strict=True)
    )

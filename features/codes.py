"""Values to integer codes, and codes to one-hot rows. The code -1 means an unknown value."""

from typing import TYPE_CHECKING, TypeVar

import numpy as np
import polars as pl

from features.arrays import Array

if TYPE_CHECKING:
    from scipy import sparse

Values = TypeVar("Values", pl.Series, pl.DataFrame)


def positions(values: Values, known: Values) -> Array:
    """The position of each value among the known ones, or -1. A null matches a null.

    Args:
        values: A column, or a frame whose rows are the values.
        known: Distinct values of the same type. A frame may have further columns.

    Example:
        >>> positions(pl.Series(["b", "z", "a"]), pl.Series(["a", "b"])).tolist()
        [1, -1, 0]
    """
    if isinstance(values, pl.Series):
        return positions(values.to_frame("value"), known.to_frame("value"))
    if values.dtypes == [pl.Categorical()] == known.select(values.columns).dtypes:
        # Their physical codes are small numbers, so a table lookup does, with no join.
        cells, places = (t[values.columns[0]].to_physical() + 1 for t in (values, known))
        rows = places.fill_null(0).to_numpy()
        lookup = np.full(rows.max(initial=0) + 2, -1, np.int32)
        lookup[rows] = np.arange(len(rows))
        return lookup.take(cells.fill_null(0).to_numpy(), mode="clip")
    table = known.select(values.columns).with_columns(_code=pl.int_range(pl.len(), dtype=pl.Int32))
    joined = values.join(table, values.columns, "left", nulls_equal=True, maintain_order="left")
    return joined["_code"].fill_null(-1).to_numpy(writable=True)


def distinct(rows: pl.DataFrame) -> tuple[pl.DataFrame, Array]:
    """The distinct rows in sorted order, and each row's position among them.

    Args:
        rows: A frame, perhaps with repeated rows.

    Example:
        >>> unique, codes = distinct(pl.DataFrame({"query": ["halo", "fifa", "halo"]}))
        >>> unique["query"].to_list(), codes.tolist()
        (['fifa', 'halo'], [1, 0, 1])
    """
    unique = rows.unique().sort(rows.columns)
    return unique, positions(rows, unique)


def hash_rows(rows: pl.DataFrame) -> Array:
    """A 64-bit number for each row. polars' own would first copy a table that is in pieces.

    Args:
        rows: Any frame.

    Example:
        >>> first, second, third = hash_rows(pl.DataFrame({"a": [1, 2, 1], "b": [2, 1, 2]}))
        >>> bool(first == third), bool(first == second)
        (True, False)
    """
    hashes = np.zeros(len(rows), np.uint64)
    for column in rows:
        hashes = (hashes ^ (hashes >> 29)) * np.uint64(1_000_003) + column.hash().to_numpy()
    return hashes


def one_hot(codes: Array, size: int) -> "sparse.csr_array":
    """A float32 matrix with a 1 in each row's column. The code -1 gives a row of zeros.

    Args:
        codes: An integer for each row.
        size: The number of columns.

    Example:
        >>> one_hot(np.array([1, -1]), 2).toarray().tolist()
        [[0.0, 1.0], [0.0, 0.0]]
    """
    from scipy import sparse  # slow to import, and every command needs `positions`

    known = codes >= 0
    starts = np.append(0, np.cumsum(known)).astype(np.int32)
    ones = np.ones(starts[-1], np.float32)
    return sparse.csr_array((ones, codes[known].astype(np.int32), starts), (len(codes), size))


def frequent_levels(codes: Array, count: int) -> Array:
    """The `count` most frequent levels. Of two levels, one column is enough."""
    counts = np.bincount(codes)
    n_levels = np.count_nonzero(counts)
    return np.argsort(-counts, kind="stable")[: min(count, 1 if n_levels == 2 else n_levels)]


def indicators(codes: Array, levels: list[Array]) -> list[Array]:
    """For each column of `codes`, a dense one-hot block with a column for each of its `levels`."""
    return [column[:, None] == own for column, own in zip(codes.T, levels, strict=True)]

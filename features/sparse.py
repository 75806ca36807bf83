"""Sparse matrices of non-negative scores. Among equal scores the lower column wins."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from features.arrays import Array

PRODUCTS_AT_ONCE = 1_000_000


def places(rows: Array, scores: Array) -> Array:
    """Each score's place in its row, from 0 for the best. `rows` must not decrease."""
    # One integer key sorts far faster than a pair. The bits of non-negative floats keep order.
    bits = scores.astype(np.float32, copy=False).view(np.int32)
    order = np.argsort((rows << 32) - bits, kind="stable")
    sizes, place = np.bincount(rows), np.empty(len(rows), dtype=np.int64)
    place[order] = np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return place


def top_sparse(scores: sparse.csr_array, width: int) -> tuple[Array, Array]:
    """Columns and values, rows by `width`. Short rows are padded with column -1 and value 0."""
    scores = _sorted(shortlist(scores, width))
    count = scores.shape[0]
    rows = np.repeat(np.arange(count), np.diff(scores.indptr))
    place = places(rows, scores.data)
    kept = np.flatnonzero(place < width)
    columns = np.full((count, width), -1, dtype=np.int32)
    values = np.zeros((count, width), dtype=np.float32)
    columns[rows[kept], place[kept]] = scores.indices[kept]
    values[rows[kept], place[kept]] = scores.data[kept]
    return columns, values


def keep_top(scores: sparse.csr_array, width: int) -> sparse.csr_array:
    """The same matrix with only the `width` best entries of each row."""
    long = np.diff(scores.indptr) > width
    if not long.any():
        return scores
    columns, values = top_sparse(scores[long], width)
    rest = scores.tocoo()
    short = ~long[rest.row]
    rows = np.append(rest.row[short], np.repeat(np.flatnonzero(long), width)).astype(np.int32)
    entries = (np.append(rest.data[short], values), (rows, np.append(rest.col[short], columns)))
    return sparse.csr_array(entries, scores.shape)


def best_products(
    left: sparse.csr_array,
    right: sparse.csr_array,
    width: int,
    min_value: float = 0,
    min_ratio: float = 0,
) -> sparse.csr_array:
    """`keep_top(left @ right)`, a slice at a time to save memory.

    Entries under `min_value`, or `min_ratio` times their row's best, go before the costly sort.
    """
    work = np.append(0, np.cumsum(np.diff(right.indptr)[left.indices]))[left.indptr]
    cuts = np.flatnonzero(np.diff(work[:-1] // PRODUCTS_AT_ONCE)) + 1
    parts = []
    for start, stop in pairwise([0, *cuts, left.shape[0]]):
        part = left[start:stop] @ right
        lengths = np.diff(part.indptr)
        best = np.maximum.reduceat(np.pad(part.data, (0, 1)), part.indptr[:-1])
        part.data[part.data < np.repeat(np.maximum(min_ratio * best, min_value), lengths)] = 0
        part.eliminate_zeros()
        parts.append(keep_top(part, width))
    return sparse.vstack(parts, format="csr")


def gather(matrix: sparse.csr_array, rows: Array, columns: Array) -> Array:
    """matrix[rows, columns], with 0 where either is -1."""
    rows, columns = np.broadcast_arrays(rows, columns)
    wanted = (rows >= 0) & (columns >= 0)
    values = np.zeros(rows.shape, dtype=matrix.dtype)
    if wanted.any():
        values[wanted] = _sorted(matrix)[rows[wanted], columns[wanted]]
    return values


def tally(
    rows: Array, columns: Array, shape: tuple[int, int], weights: Array | float = 1.0
) -> sparse.csr_array:
    """The summed weight of each pair."""
    values = np.broadcast_to(weights, rows.shape).astype(np.float32)
    rows, columns = np.asarray(rows, np.int32), np.asarray(columns, np.int32)
    return sparse.csr_array((values, (rows, columns)), shape)


def scale_rows(matrix: sparse.csr_array, factors: Array) -> sparse.csr_array:
    values = (matrix.data * np.repeat(factors, np.diff(matrix.indptr))).astype(np.float32)
    return sparse.csr_array((values, matrix.indices.copy(), matrix.indptr.copy()), matrix.shape)


def shares(matrix: sparse.csr_array) -> sparse.csr_array:
    """Each row divided by its sum."""
    return scale_rows(matrix, 1 / np.maximum(matrix.sum(axis=1), 1e-30))


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    """Each row scaled to length 1, in place."""
    from sklearn.preprocessing import normalize  # slow to import, and only fits on text need it

    return normalize(matrix, copy=False)


def shortlist(scores: sparse.csr_array, width: int) -> sparse.csr_array:
    """Each row's `width` best entries and their ties. Selecting is far quicker than sorting."""
    lengths = np.diff(scores.indptr)
    sizes = np.where(lengths > 2 * width, 2 ** np.ceil(np.log2(lengths.clip(1))), 0).astype(int)
    if not sizes.any():
        return scores
    floors = np.zeros(len(lengths), np.float32)
    for size in np.unique(sizes[sizes > 0]):  # rows of like length are padded to one
        rows = np.flatnonzero(sizes == size)
        padded = np.zeros((len(rows), size), np.float32)
        padded[np.arange(size) < lengths[rows, None]] = scores[rows].data
        padded.partition(size - width, axis=1)
        floors[rows] = padded[:, size - width]
    kept = np.flatnonzero(scores.data.astype(np.float32, copy=False) >= np.repeat(floors, lengths))
    starts = np.searchsorted(kept, scores.indptr).astype(scores.indptr.dtype)
    return sparse.csr_array((scores.data[kept], scores.indices[kept], starts), scores.shape)


def _sorted(matrix: sparse.csr_array) -> sparse.csr_array:
    """Sorted rows can be searched by halving. Not in place: threads may share the matrix."""
    return matrix if matrix.has_sorted_indices else matrix.sorted_indices()

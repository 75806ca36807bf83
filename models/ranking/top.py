"""The best few columns of each row. Among equal scores the lower column wins."""

import numpy as np
from scipy import sparse

from models.predictions import Array


def top_dense(scores: Array, width: int) -> tuple[Array, Array]:
    columns = np.argsort(-scores, axis=1, kind="stable")[:, :width]
    return columns.astype(np.int32), np.take_along_axis(scores, columns, 1)


def top_sparse(scores: sparse.csr_array, width: int) -> tuple[Array, Array]:
    """Columns and values, rows by `width`. Short rows are padded with column -1 and value 0."""
    scores.sort_indices()
    count = scores.shape[0]
    rows = np.repeat(np.arange(count), np.diff(scores.indptr))
    # One integer key sorts far faster than a pair. The bits of non-negative floats keep order.
    bits = scores.data.astype(np.float32).view(np.int32)
    order = np.argsort((rows << 32) - bits, kind="stable")
    place = np.arange(len(rows)) - scores.indptr[rows]
    kept = place < width
    columns = np.full((count, width), -1, dtype=np.int32)
    values = np.zeros((count, width), dtype=np.float32)
    columns[rows[kept], place[kept]] = scores.indices[order[kept]]
    values[rows[kept], place[kept]] = scores.data[order[kept]]
    return columns, values

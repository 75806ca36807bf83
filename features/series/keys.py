"""Which columns name a table's series."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from features.arrays import Array
from features.codes import hash_rows
from features.tabular.numbers import sample

MAX_ROWS, MIN_STEPS = 100_000, 10  # that are looked at
MAX_CANDIDATES = 30  # of each kind
UNIQUE = 0.95  # series' steps for each row. Fewer than 1, since a file may repeat some rows.
MIN_LENGTH = 4  # the mean number of a series' rows
MIN_FILLED = 0.3  # the share of a series' steps that have a row


def rows_of_some_steps(steps: Array) -> Array:
    """A mask of all the rows of some steps, which is enough to find the series by."""
    every = pl.Series(steps).unique().drop_nans().sort().to_numpy()
    some = sample(every, max(MIN_STEPS, len(every) * MAX_ROWS // len(steps)))
    return pl.Series(steps).is_in(pl.Series(some).implode()).to_numpy()


def find_series(
    rows: pl.DataFrame, steps: Array, categories: Sequence[str], numbers: Sequence[str]
) -> tuple[str, ...] | None:
    """The fewest columns that tell a step's rows apart, and whose values last. None if none do.

    Args:
        rows: All the rows of some steps.
        steps: Each row's step.
        categories: The columns to try first.
        numbers: The columns to try if those are not enough.

    Example:
        >>> rows = pl.DataFrame({"shop": ["a", "b"] * 5, "price": np.arange(10)})
        >>> find_series(rows, np.arange(10) // 2, ["shop"], ["price"])
        ('shop',)
    """
    rank = np.unique(steps, return_inverse=True)[1]

    def told_apart(names: list[str]) -> tuple[float, float]:
        """The share of the rows, which is 0 unless the series last, and then their mean length."""
        keys = hash_rows(rows.select(names)) if names else np.zeros(len(steps))
        step = pl.col("step")
        series = pl.DataFrame({"key": keys, "step": rank}).group_by("key")
        sizes = series.agg(count=step.n_unique(), span=step.max() - step.min() + 1)
        cells, span = float(sizes["count"].sum()), float(sizes["span"].sum())
        lasts = cells >= max(MIN_LENGTH * len(sizes), MIN_FILLED * span)
        return (cells / len(steps), cells / len(sizes)) if lasts else (0.0, 0.0)

    chosen: list[str] = []
    share = told_apart(chosen)[0]
    for names in (categories, numbers):
        candidates = list(names[:MAX_CANDIDATES])
        while share < 1 and candidates:
            scores = {name: told_apart([*chosen, name]) for name in candidates}
            candidates = [name for name in candidates if scores[name][0] > share]
            if candidates:
                chosen.append(best := max(candidates, key=scores.__getitem__))
                share = scores[best][0]
                candidates.remove(best)
    if share < UNIQUE:
        return None
    for name in chosen[::-1]:  # a later choice may have made an earlier one needless
        if told_apart(fewer := [other for other in chosen if other != name])[0] >= share - 1e-3:
            chosen = fewer
    return tuple(name for name in rows.columns if name in chosen)

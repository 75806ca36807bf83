"""One number for a time that is written in parts, such as a year and a month, or as words."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from features.arrays import Array

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def as_times(columns: Sequence[pl.Series], counts: Sequence[int] | None = None) -> Array:
    """One evenly spaced number for each row, or NaN: from a date, a number, or several parts.

    Args:
        columns: The largest unit first.
        counts: What `part_counts` gave for other rows, to put these on the same scale.

    Example:
        >>> np.diff(as_times([pl.Series([202401, 202412, 202501])])).tolist()
        [11.0, 1.0]
    """
    counts = part_counts(columns) if counts is None else counts
    times, *parts = (as_numbers(column).to_numpy() for column in columns)
    if len(counts) > len(parts):
        times, *parts = np.divmod(times, 100)
    for part, count in zip(parts, counts, strict=True):
        if count:
            times = times * count + part
    return times


def part_counts(columns: Sequence[pl.Series]) -> tuple[int, ...]:
    """How many values each part after the first spans, such as 12 months. 0 for an empty one."""
    first, *parts = (as_numbers(column.unique()).drop_nulls().drop_nans() for column in columns)
    if (
        not parts
        and len(first)
        and (first.is_between(190_001, 209_999) & (first % 100 <= 53)).all()
    ):
        parts = [first % 100]  # 202412 is a year and a month
    return tuple(int(np.ceil(np.ptp(part.to_numpy()))) + 1 if len(part) else 0 for part in parts)


def as_numbers(column: pl.Series) -> pl.Series:
    """Dates and numbers as floats. March and week_3 are 3, and other words are null."""
    numbers = column.to_physical().cast(pl.Float64, strict=False)
    if column.dtype != pl.String or 2 * numbers.count() >= column.count():
        return numbers
    words = column.drop_nulls().unique().to_list()
    return column.replace_strict(words, [*map(_number_in, words)], return_dtype=pl.Float64)


def _number_in(word: str) -> float | None:
    if match := re.fullmatch(r"[^\W\d]+[ -]?([0-9]+)", word):
        return float(match[1])
    return MONTHS.index(word[:3].lower()) + 1.0 if word[:3].lower() in MONTHS else None

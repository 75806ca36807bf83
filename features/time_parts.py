"""One number or date for a time that is written in parts, such as a year and a month, or words."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from features.arrays import Array
from features.periods import DAY

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
CLOCK = {"hour": 24, "minute": 1440, "second": 86_400}  # how many of each a day has


def as_times(columns: Sequence[pl.Series], counts: Sequence[int] | None = None) -> Array:
    """One evenly spaced number for each row, or NaN: from a date, a number, or several parts.

    Args:
        columns: The largest unit first.
        counts: What `part_counts` gave for other rows, to put these on the same scale.

    Example:
        >>> np.diff(as_times([pl.Series([202401, 202412, 202501])])).tolist()
        [11.0, 1.0]
    """
    if columns[0].dtype.is_temporal() and (units := part_units(columns)):
        columns = [as_datetimes(columns, units)]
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


def part_units(columns: Sequence[pl.Series]) -> tuple[str, ...]:
    """The unit of each part after the first, if the parts spell a date or a time on a date.

    A time of day, such as 18 or 1110, has the largest unit in which all its values fit into a day.

    Example:
        >>> part_units([pl.Series([2024]), pl.Series([2]), pl.Series([29]), pl.Series([23])])
        ('month', 'day', 'hour')
    """
    parts = [as_numbers(column.unique()).drop_nulls().drop_nans() for column in columns]
    units: list[str] = []
    if not columns[0].dtype.is_temporal():
        ranges = zip(parts, (1900, 1, 1), (2100, 12, 31), strict=False)
        if len(parts) < 3 or not all(part.is_between(a, b).all() for part, a, b in ranges):
            return ()
        if not (parts[2] >= 28).any():  # such as a weekday, or a week of the month
            return ()
        units = ["month", "day"]
    for part in parts[len(units) + 1 :]:
        free = (unit for unit in CLOCK if unit not in units)
        if not (unit := next((u for u in free if part.is_between(0, CLOCK[u]).all()), None)):
            return ()
        units.append(unit)
    return tuple(units)


def as_datetimes(columns: Sequence[pl.Series], units: Sequence[str]) -> pl.Series:
    """From a date or a year, and parts with those units. Null where a part is missing.

    Example:
        >>> parts = [pl.Series([2024]), pl.Series(["Feb"]), pl.Series([29]), pl.Series([23])]
        >>> str(as_datetimes(parts, ["month", "day", "hour"]).item())
        '2024-02-29 23:00:00'
    """
    start = columns[0]
    parts = {unit: as_numbers(part) for unit, part in zip(units, columns[1:], strict=True)}
    if "month" in parts:
        months = 12 * (as_numbers(start) - 1970) + parts.pop("month") - 1
        start = pl.Series(months.to_numpy().astype("datetime64[M]").astype("datetime64[us]"))
        parts["day"] -= 1
    days = sum(part / CLOCK.get(unit, 1) for unit, part in parts.items())
    times = (start.dt.epoch("us") + days * DAY).round().cast(pl.Int64, strict=False)
    return times.cast(pl.Datetime("us")).alias(columns[0].name)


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

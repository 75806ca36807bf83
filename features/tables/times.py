"""From when a side row is known, and until when a main row may look."""

import numpy as np
import polars as pl

from features.arrays import Array
from features.periods import as_floats
from features.tables.aggregates import column
from features.tables.slots import Slots

CUTOFF = "_cutoff"  # a row's time, before which side rows count


def known_from(side: pl.LazyFrame, name: str) -> Array:
    """A date without a time of day stands for its end, since the row may be from any hour.

    So does a month without a day.
    """
    values = column(side, name)
    times = as_floats(values)
    only_dates = values.dtype.is_temporal() and not any(
        (t % 1 > 0).any() for t in (times[:100], times)
    )
    if only_dates and (values.dt.day() == 1).all():
        times = as_floats(values.dt.month_end())
    return times + (1 - 1e-6) if only_dates else times


def delays(side: pl.LazyFrame, time: str, slots: Slots | None) -> pl.LazyFrame:
    """Days from a row's time to its other dates, unless a main row sees it before they come."""
    schema, columns = side.collect_schema(), {}
    for name in schema if schema[time].is_temporal() else ():
        if schema[name].is_temporal() and name not in (time, CUTOFF):
            days = as_floats(column(side, name)) - as_floats(column(side, time))
            if slots is not None:
                is_past = known_from(side, name) < np.append(slots.cutoffs, np.nan)[slots.of_side]
                days = np.where(is_past, days, np.nan)
            columns[f"{name} delay"] = days.astype(np.float32)
    return pl.LazyFrame(columns, nan_to_null=True)


def as_stale_as_the_test_rows(cutoffs: Array, is_test: Array, times: Array) -> Array:
    """Where a log ends before the test rows begin, the training rows must wait for news too.

    Each cut-off moves back to a time that lies a whole number of test periods before that end.
    """
    known = ~np.isnan(cutoffs)
    train, test, end = cutoffs[known & ~is_test], cutoffs[known & is_test], np.fmax.reduce(times)
    if not (len(train) and len(test) and np.quantile(train, 0.9) <= end < np.quantile(test, 0.1)):
        return cutoffs
    waits = np.quantile(test, 0.99, method="higher") - end
    periods = np.ceil((cutoffs - end) / waits - 1e-9).clip(max=1) - 1
    # Just after that time, so that the rows at it count.
    return np.asarray(np.minimum(cutoffs, end + (periods + 1e-3) * waits))

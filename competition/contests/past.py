"""A contest's data as it stood at an earlier time, for `--at`."""

from dataclasses import replace

import numpy as np
import polars as pl

from competition.core.dataset import Dataset
from features.periods import in_days, time_unit
from features.roles import ROW
from features.weights import take
from models.errors import InputError

MIN_ROWS = 10  # labelled ones; with fewer, nothing is fitted


def as_of(data: Dataset, column: str, time: object, delay: float = 0) -> Dataset:
    """The rows before that time in `column`. Each is unlabelled until `delay` days after it."""
    rows, count, unit = data.every_row, len(data.train), time_unit(data.train[column])
    now = in_days(pl.Series([time], dtype=rows[column].dtype), unit).item()
    age = now - in_days(rows[column], unit).to_numpy()
    if not ((age[:count] <= delay).any() or (age <= 0).any()):
        return data
    is_known = (age > delay) & (np.arange(len(rows)) < count)
    known = np.flatnonzero(is_known)
    lacks_a_class = data.labels[known].n_unique() < len(data.classes)
    if len(known) < MIN_ROWS or lacks_a_class:
        raise InputError(f"Too few outcomes were known by {time}. Give a later time, or none.")
    past = rows[np.concatenate([known, np.flatnonzero((age > 0) & ~is_known)])]
    past = past.with_columns(pl.int_range(len(past)).cast(rows[ROW].dtype).alias(ROW))
    return replace(
        data,
        train=past[: len(known)],
        labels=data.labels[known],
        weights=take(data.weights, known),
        test=past[len(known) :] if len(past) > len(known) else None,
        main=None,
        base=None,
    )

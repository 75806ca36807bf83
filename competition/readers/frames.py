"""Frames from a notebook, typed by the same rules as files."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from competition.readers.cells import BadCell, refuse
from competition.readers.columns import Column, SiblingTable, type_columns
from competition.readers.header import locate
from models.errors import InputError


def type_frame(
    frame: Any, columns: Sequence[Column], name: str, beside: SiblingTable | None = None
) -> pl.DataFrame:
    """What `read_table` gives, from a pandas or polars frame. Messages count rows from 0."""
    text = _text(frame, columns, name)
    return type_columns(text, columns, lambda row: f"{name}, row {row}", beside=beside)


def companion_frame(frame: Any, columns: Sequence[Column], name: str) -> SiblingTable:
    return SiblingTable(lambda: _text(frame, columns, name), columns)


def _text(frame: Any, columns: Sequence[Column], name: str) -> pl.DataFrame:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, pl.DataFrame):
        if not (hasattr(frame, "iloc") and hasattr(frame, "columns")):
            raise InputError(
                f"{name} must be a pandas or polars frame, not {type(frame).__name__}."
            )
        if levels := [level for level in frame.index.names if level and level not in frame]:
            frame = frame.reset_index(levels)
    positions = locate([str(label) for label in frame.columns], columns, name)
    if not len(frame):
        raise InputError(f"{name} has no rows.")
    try:
        return pl.DataFrame(
            _as_text(_series(frame, positions[column.name]).alias(column.name), column, name)
            for column in columns
            if column.name in positions
        )
    except BadCell as bad:
        raise InputError(f"{name}, row {bad.row}: {bad}") from None


def _series(frame: Any, at: int) -> pl.Series:
    if isinstance(frame, pl.DataFrame):
        return frame.to_series(at)
    values = frame.iloc[:, at]
    if values.dtype == "category":
        values = values.astype(object).infer_objects()
    if values.dtype == object:  # of any types, mixed
        cells = zip(values, values.isna(), strict=True)
        return pl.Series([None if gap else str(value) for value, gap in cells], dtype=pl.String)
    return pl.Series(values)


def _as_text(values: pl.Series, column: Column, name: str) -> pl.Series:
    dtype = values.dtype
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary, pl.Duration):
        raise InputError(f"{name}: {column.name} holds {dtype}. Give text, numbers or times.")
    if dtype.is_float():
        values = values.fill_nan(None)
        if column.kind in ("id", "item"):
            exact = 2**53 if dtype == pl.Float64 else 2**24
            refuse(
                values,
                (values.abs() >= exact) | (values != values.floor()),
                "is an id that has become a float and may have lost digits. Read the column as "
                "text (in pandas, dtype=str).",
            )
            values = values.cast(pl.Int64)
        elif column.kind == "number":  # so that 1.125 cannot be taken for a thousand and more
            return values.cast(pl.String).str.replace(r"\.[0-9]{3}$", "${0}0")
    elif dtype == pl.Boolean and column.kind == "number":
        values = values.cast(pl.Int8)
    elif isinstance(dtype, pl.Datetime) and dtype.time_zone:
        values = values.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return values.cast(pl.String).str.replace_all("\r\n?", "\n")

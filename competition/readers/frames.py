"""Frames from a notebook, typed by the same rules as files."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from competition.readers.columns import LINE, Column, SiblingTable
from competition.readers.header import locate
from competition.readers.raw import RawTable
from models.errors import InputError


def type_frame(
    frame: Any, columns: Sequence[Column], name: str, sibling: SiblingTable | None = None
) -> pl.DataFrame:
    """What `read_table` gives, from a pandas or polars frame. Messages count rows from 0."""
    table = raw_frame(frame, columns, name)
    if table.cells.is_empty():
        raise InputError(f"{name} has no rows.")
    return table.typed(columns, sibling).drop(LINE)


def sibling_frame(frame: Any, columns: Sequence[Column], name: str) -> SiblingTable:
    return SiblingTable(lambda: raw_frame(frame, columns, name).cells, columns)


def raw_frame(
    frame: Any, columns: Sequence[Column], name: str, extra: bool = False, first: int = 0
) -> RawTable:
    """The columns, and with `extra` the other named ones. Rows are numbered from `first`."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, pl.DataFrame):
        if not (hasattr(frame, "iloc") and hasattr(frame, "columns")):
            raise InputError(
                f"{name} must be a pandas or polars frame, not {type(frame).__name__}."
            )
        if levels := [level for level in frame.index.names if level and level not in frame]:
            frame = frame.reset_index(levels)
    positions = locate([str(label) for label in frame.columns], columns, name, extra)
    cells = {column: _series(frame, at) for column, at in positions.items()}
    rows = pl.int_range(first, first + len(frame), eager=True)
    return RawTable(name, pl.DataFrame({**cells, LINE: rows}), unit="row")


def _series(frame: Any, at: int) -> pl.Series:
    values = frame.to_series(at) if isinstance(frame, pl.DataFrame) else _polars(frame.iloc[:, at])
    if values.dtype in (pl.Categorical, pl.Enum, pl.Null):
        values = values.cast(pl.String)
    if values.dtype == pl.String and values.str.contains("\r", literal=True).any():
        return values.str.replace_all("\r\n?", "\n")
    return values


def _polars(values: Any) -> pl.Series:
    """A pandas column. Intervals, periods and mixed objects become text."""
    if hasattr(values, "sparse"):
        values = values.sparse.to_dense()
    if values.dtype == "category":
        codes = pl.Series(values.cat.codes.to_numpy()).replace(-1, None)
        return _polars(values.cat.categories.to_series()).gather(codes)
    if values.dtype == "float16":
        values = values.astype("float32")
    if values.dtype.kind == "b":  # spelt as pandas writes them, and as in a column with gaps
        return pl.Series(values).cast(pl.String).str.to_titlecase()
    if values.dtype.kind in "iufMm" or values.dtype.name in ("str", "string"):
        return pl.Series(values)
    cells = zip(values, values.isna(), strict=True)
    return pl.Series([None if gap else str(value) for value, gap in cells], dtype=pl.String)

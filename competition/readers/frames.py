"""Frames from a notebook, typed by the same rules as files."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

import polars as pl

from competition.readers.categories import parse_categories
from competition.readers.cells import BadCell, as_text, located
from competition.readers.columns import Column, Kind, type_column
from competition.readers.header import locate
from competition.readers.raw import RawTable
from features.context import PROSE_WORDS
from models.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Frame: TypeAlias = "pd.DataFrame | pl.DataFrame | pl.LazyFrame"
Values: TypeAlias = "pd.Series | pl.Series"
ODD_OFFSET = re.compile(r"[-+]\d\d:(?!00)")  # such as +05:30; polars takes only whole hours
# By what pandas infers a column to hold.
FEATURE_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["datetime64", "datetime", "date", "period"], "time"),
    **dict.fromkeys(["timedelta64", "timedelta", "time", "decimal"], "number"),
}


class NamedFrame:
    """A pandas or polars frame, which is read wherever a file is. Messages count rows from 0."""

    def __init__(self, frame: Frame, label: str) -> None:
        self.label = label
        self.columns: Sequence[tuple[str, Values]]
        frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
        if isinstance(frame, pl.DataFrame):
            self.columns = list(frame.to_dict().items())
        elif hasattr(frame, "iloc") and hasattr(frame, "columns"):
            self.columns = pandas_columns(frame)
        else:
            kind = type(frame).__name__
            raise InputError(f"{label} must be a pandas or polars frame, not {kind}.")


def type_features(
    frame: "pd.DataFrame", label: str, known: Mapping[str, Kind]
) -> tuple[pl.DataFrame, dict[str, Kind]]:
    """The columns that a user's code made, as a Dataset holds them, and the kind of each.

    Numbers, Booleans and durations are "number", and dates "time". Strings are "text" at four
    words or more on average, and else "category", unless `known` gives one of those two kinds
    for the column. `label` names the code in messages.
    """
    columns, kinds = {}, {}
    for i, name in enumerate(map(str, frame.columns)):
        with located(lambda row: f"{label}, row {row}"):
            kinds[name], columns[name] = _type_feature(frame.iloc[:, i], name, known.get(name))
    return pl.DataFrame(columns), kinds


def _type_feature(values: "pd.Series", name: str, known: Kind | None) -> tuple[Kind, pl.Series]:
    from pandas.api import types

    values = values.infer_objects()
    if types.is_complex_dtype(values):
        raise BadCell(0, f"{name!r} holds complex numbers. Give real ones.")
    if types.is_numeric_dtype(values):
        cells = pl.Series(name, values.to_numpy(float, na_value=float("nan")))
        return "number", type_column(cells, Column(name, "number", empty=True))
    cells = _from_pandas(values).alias(name)
    if kind := FEATURE_KINDS.get(types.infer_dtype(values)):
        return kind, type_column(cells, Column(name, kind, empty=True, local=True))
    text = as_text(cells)
    if known not in ("text", "category"):
        words = text.str.count_matches(r"\S+").sum() / max(text.count(), 1)
        known = "text" if words >= PROSE_WORDS and values.dtype != "category" else "category"
    return known, text.fill_null("") if known == "text" else text


def pandas_columns(frame: "pd.DataFrame") -> list[tuple[str, Values]]:
    """An index counts as a column if it has a name."""
    if levels := [level for level in frame.index.names if level and level not in frame]:
        frame = frame.reset_index(levels)
    return [(str(name), values) for name, values in frame.items()]


def raw_columns(
    given: Sequence[tuple[str, Values]],
    columns: Sequence[Column],
    label: str,
    extra: bool,
    first: int = 0,
) -> RawTable:
    """The columns, and with `extra` the other named ones. Rows are numbered from `first`."""
    cells, categories, orders = {}, set(), {}
    for name, i in locate([name for name, _ in given], columns, label, extra).items():
        values = given[i][1]
        if isinstance(values, pl.Series):
            declared = values.dtype in (pl.Categorical, pl.Enum)
            order = values.dtype.categories if isinstance(values.dtype, pl.Enum) else None
        else:
            declared = values.dtype == "category"
            ordered = declared and values.cat.ordered
            order = _from_pandas(values.cat.categories.to_series()) if ordered else None
            values = _from_pandas(values)
        cells[name] = _plain(values)
        if declared:
            categories.add(name)
        if order is not None:
            orders[name] = tuple(parse_categories(as_text(order)).drop_nulls())
    table = pl.DataFrame(cells)
    rows = pl.int_range(first, first + len(table), eager=True)
    return RawTable(label, table, lambda: rows, ",", "row", frozenset(categories), orders)


def _plain(values: pl.Series) -> pl.Series:
    if values.dtype in (pl.Categorical, pl.Enum, pl.Null):
        values = values.cast(pl.String)
    if values.dtype == pl.String and values.str.contains("\r", literal=True).any():
        return values.str.replace_all("\r\n?", "\n")
    return values


def _from_pandas(values: "pd.Series") -> pl.Series:
    """Intervals, periods, mixed objects, and times at an offset that polars lacks become text."""
    if hasattr(values, "sparse"):
        values = values.sparse.to_dense()
    if values.dtype == "category":
        codes = pl.Series(values.cat.codes.to_numpy()).replace(-1, None)
        return _from_pandas(values.cat.categories.to_series()).gather(codes)
    if values.dtype == "float16":
        values = values.astype("float32")
    if values.dtype.kind == "b":  # spelt as pandas writes them, with missing values or without
        return pl.Series(values).cast(pl.String).str.to_titlecase()
    typed = values.dtype.kind in "iufMm" or values.dtype.name in ("str", "string")
    if typed and not ODD_OFFSET.search(str(values.dtype)):
        return pl.Series(values)
    cells = zip(values, values.isna(), strict=True)
    return pl.Series([None if missing else str(value) for value, missing in cells], dtype=pl.String)

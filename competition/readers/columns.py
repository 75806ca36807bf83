"""Typing a column's cells by its kind."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal

import polars as pl

from competition.readers.categories import parse_categories, without_float_ending
from competition.readers.cells import (
    YES_NO,
    BadCell,
    FormatHint,
    as_text,
    filled,
    in_seconds,
    no_hint,
    only,
    refuse,
    shown,
    with_value,
    without_zone,
)
from competition.readers.durations import are_durations, durations_as_seconds
from competition.readers.ids import check_unique, parse_ids
from competition.readers.numbers import (
    all_like_thousands,
    are_gaps,
    parse_numbers,
    shows_decimal_comma,
    stray_words,
)
from competition.readers.times import are_serials, parse_serials, parse_times
from models.errors import InputError

log = logging.getLogger("podium")

LINE = "_line"  # the column of line numbers
# An item is an id that a ranking submission lists, with spaces between.
Kind = Literal["id", "item", "text", "category", "number", "time"]
COMPACT_DATE = r"^(?:19|20)\d\d[01]\d[0-3]\d$"
LABELS = {word: label for pair in YES_NO for label, word in enumerate(pair)}


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    required: bool = True
    unique: bool = False
    empty: bool = False  # whether a cell may be empty; a few words among numbers are then null
    words: bool = False  # whether any number of words, such as "free", count as empty
    numeric: bool = False  # whether a time may be a plain number, such as a week, which it stays
    local: bool = False  # whether a time is read as written, and not turned into UTC


class SiblingTable:
    """A table saved with another, as test.csv is with train.csv. It is read only when asked."""

    def __init__(self, read: Callable[[], pl.DataFrame], columns: Sequence[Column]) -> None:
        self.read, self.columns = cache(read), columns

    def hint(self, column: Column) -> pl.Series:
        """For numbers, the column of the same name. For times, every column of times."""
        table = self.read()
        if column.kind == "time":
            times = (
                table.get_column(c.name, default=None) for c in self.columns if c.kind == "time"
            )
            texts = [as_text(cells) for cells in times if cells is not None]
        else:
            cells = table.get_column(column.name, default=None)
            texts = [cells] if cells is not None and cells.dtype == pl.String else []
        return pl.concat([no_hint(), *texts]).str.strip_chars()


def type_columns(
    table: pl.DataFrame,
    columns: Sequence[Column],
    place: Callable[[int], str],
    delimiter: str = ",",
    sibling: SiblingTable | None = None,
) -> pl.DataFrame:
    """Type those of the columns that `table` has. `place` names a row's file and line."""
    typed = table.to_dict()
    numbers = (typed[c.name] for c in columns if c.kind == "number" and c.name in typed)
    if delimiter in "\t|" and any(map(shows_decimal_comma, numbers)):
        delimiter = ";"  # which is what hints at decimal commas in other tables
    for column in (column for column in columns if column.name in typed):
        cells, hint = typed[column.name], partial(sibling.hint, column) if sibling else no_hint
        try:
            values = typed[column.name] = type_column(cells, column, delimiter, hint)
        except BadCell as bad:
            raise InputError(f"{place(bad.row)}: {bad}") from None
        if column.unique:
            check_unique(values, place)
        if column.kind == "number" and not column.words:
            _note_gaps(cells, values, place)
    return pl.DataFrame(typed)


def _note_gaps(cells: pl.Series, numbers: pl.Series, place: Callable[[int], str]) -> None:
    if numbers.null_count() > cells.null_count():
        rows = (numbers.is_null() & cells.is_not_null()).arg_true()
        rows = rows.filter(stray_words(filled(as_text(cells[rows]))))
        if len(rows):
            log.warning(
                "%s: %s %s is not a number, and is read as a missing value (%s in this column).",
                *(place(rows[0]), cells.name, shown(cells[rows[0]])),
                f"{len(rows):,} such cells" if len(rows) > 1 else "1 such cell",
            )


def type_column(
    cells: pl.Series, column: Column, delimiter: str = ",", hint: FormatHint = no_hint
) -> pl.Series:
    """`cells` are text or, from a frame or a file that has types, of any type."""
    match column.kind:
        case "text" if column.empty:
            return as_text(cells).fill_null("")
        case "text":
            typed = only(as_text(cells), filled(as_text(cells)).is_not_null())
        case "category":
            typed = parse_categories(as_text(cells))
        case "number":
            typed = _numbers(cells, column, delimiter, hint)
        case "time" if cells.dtype in (pl.Datetime, pl.Date):
            typed = without_zone(cells, column.local)
        case "time":
            typed = _times(cells, column, hint)
        case "id" | "item":
            typed = parse_ids(cells, column.empty, item=column.kind == "item")
    if not column.empty and typed.has_nulls():
        raise BadCell(
            typed.is_null().arg_true()[0],
            f"{column.name} is missing. Fill it in, or remove the row.",
        )
    return typed


def _times(cells: pl.Series, column: Column, hint: FormatHint) -> pl.Series:
    text = filled(as_text(cells))
    if column.numeric and are_durations(text):
        return _numbers(cells, column, ",", hint)
    if text.drop_nulls().head(100).str.contains(r"^[-+]?[0-9][0-9.,eE+]*$").any():
        if are_serials(text) and (dates := _sibling_dates(hint)).count():
            return parse_serials(text, dates)
        known = without_float_ending(with_value(text))
        if known.str.contains(COMPACT_DATE).all():
            text = known
        elif column.numeric and known.cast(pl.Float64, strict=False).count() >= 0.9 * known.count():
            return _numbers(cells, column, ",", no_hint)
    return parse_times(text, hint, column.local)


def _sibling_dates(hint: FormatHint) -> pl.Series:
    try:
        return parse_times(filled(hint()), no_hint)
    except BadCell:
        return no_hint()


def _numbers(cells: pl.Series, column: Column, delimiter: str, hint: FormatHint) -> pl.Series:
    dtype = cells.dtype
    if dtype == pl.Float64:
        numbers = cells
    elif dtype.is_integer() or dtype == pl.Boolean:
        numbers = cells.cast(pl.Float64)
    elif dtype == pl.Duration:
        numbers = in_seconds(cells)
    elif dtype.is_numeric():  # a Float32's 0.1 stays 0.1, and does not become 0.10000000149
        numbers = cells.cast(pl.String).cast(pl.Float64)
    else:
        cells = as_text(cells)
        numbers = cells.cast(pl.Float64, strict=False)
        odd = numbers.null_count() > cells.null_count()
        if odd:
            cells = filled(cells)
            if column.empty and are_durations(cells):  # a target's would be submitted as seconds
                cells, delimiter, hint = durations_as_seconds(cells, hint), ",", no_hint
            words = stray_words(cells)
            few = are_gaps(cells.filter(words), cells.count() - int(words.sum()))
            cells = only(cells, ~words) if column.words or (column.empty and few) else cells
        if odd or all_like_thousands(cells):
            numbers = parse_numbers(cells, delimiter, hint)
    if math.isfinite(numbers.sum()):
        return numbers
    if not column.empty:
        refuse(cells, numbers.is_infinite(), "is not a finite number. Correct it.")
    return only(numbers, numbers.is_finite())


def as_labels(cells: pl.Series) -> pl.Series:
    """Zeros and ones, and null for what is neither."""
    distinct = cells.drop_nulls().unique()
    words = distinct.str.to_lowercase().str.replace(r"^([01])[.,]0+$", "${1}")
    labels = words.replace_strict(LABELS, default=None, return_dtype=pl.Int8)
    return cells.replace_strict(distinct, labels, default=None, return_dtype=pl.Int8)

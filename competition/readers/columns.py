"""Typing a column's cells by its kind."""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal

import polars as pl

from competition.readers.categories import parse_categories, without_float_ending
from competition.readers.cells import (
    LABELS,
    BadCell,
    FormatHint,
    as_text,
    filled,
    located,
    no_hint,
    only,
    shown,
    with_value,
    without_zone,
)
from competition.readers.durations import are_durations
from competition.readers.ids import check_unique, parse_ids
from competition.readers.numbers import parse_numbers, shows_decimal_comma, stray_words
from competition.readers.times import are_serials, parse_serials, parse_times
from features.codes import positions

log = logging.getLogger("podium")

LARGE = 500_000  # cells
LINE = "_line"  # the column of line numbers
# An item is an id that a ranking submission lists, with spaces between.
Kind = Literal["id", "item", "text", "category", "number", "time"]
COMPACT_DATE = r"(?:19|20)\d\d[01]\d[0-3]\d"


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


def text_columns(names: Iterable[str]) -> list[Column]:
    return [Column(name, "text", empty=True) for name in names]


class SiblingTable:
    """A table saved with another, as test.csv is with train.csv. It is read only when asked."""

    def __init__(self, read: Callable[[], pl.DataFrame], columns: Sequence[Column]) -> None:
        self.read, self.columns = cache(read), columns

    def hint(self, column: Column) -> pl.Series:
        """For numbers, the column of the same name. For times, every column of times."""
        table = self.read()
        if column.kind == "time":
            names = [other.name for other in self.columns if other.kind == "time"]
            texts = [as_text(cells) for cells in table if cells.name in names]
        else:
            texts = [c for c in table if c.name == column.name and c.dtype == pl.String]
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
        with located(place):
            values = typed[column.name] = type_column(cells, column, delimiter, hint)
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
    if column.kind in ("time", "number") and _repeats(cells):
        # Typing only the distinct cells saves much time and memory. Faults need the rows.
        distinct = cells.unique(maintain_order=True)
        with suppress(BadCell):
            values = _type_cells(distinct, column, delimiter, hint)
            if values.null_count() == distinct.null_count():
                parts = (cells[start : start + LARGE] for start in range(0, len(cells), LARGE))
                return pl.concat([values[positions(p, distinct)] for p in parts], rechunk=True)
    return _type_cells(cells, column, delimiter, hint)


def _repeats(cells: pl.Series) -> bool:
    is_large = len(cells) > LARGE and cells.dtype == pl.String
    return is_large and cells.gather_every(len(cells) // 100_000).n_unique() < 20_000


def _type_cells(cells: pl.Series, column: Column, delimiter: str, hint: FormatHint) -> pl.Series:
    match column.kind:
        case "text" if column.empty:
            return as_text(cells).fill_null("")
        case "text":
            typed = only(as_text(cells), filled(as_text(cells)).is_not_null())
        case "category":
            typed = parse_categories(as_text(cells))
        case "number":
            typed = parse_numbers(cells, delimiter, hint, column.empty, column.words)
        case "time" if cells.dtype in (pl.Datetime, pl.Date):
            typed = without_zone(cells, column.local)
        case "time":
            typed = _times(cells, column, hint)
        case "id" | "item":
            typed = parse_ids(cells, column.empty, item=column.kind == "item")
    if not column.empty and typed.has_nulls():
        row = typed.is_null().arg_true()[0]
        raise BadCell(row, f"{column.name} is missing. Fill it in, or remove the row.")
    return typed


def _times(cells: pl.Series, column: Column, hint: FormatHint) -> pl.Series:
    text = filled(as_text(cells))
    if column.numeric and are_durations(text):
        return parse_numbers(cells, ",", hint, column.empty)
    if text.drop_nulls().head(100).str.contains(r"^[-+]?[0-9][0-9.,eE+]*$").any():
        if are_serials(text) and (dates := _sibling_dates(hint)).count():
            return parse_serials(text, dates)
        known = without_float_ending(with_value(text))
        if known.str.contains(f"^{COMPACT_DATE}$").all():
            text = known
        elif column.numeric and known.cast(pl.Float64, strict=False).count() >= 0.9 * known.count():
            return parse_numbers(cells, ",", no_hint, column.empty)
    return parse_times(text, hint, column.local)


def _sibling_dates(hint: FormatHint) -> pl.Series:
    try:
        return parse_times(filled(hint()), no_hint)
    except BadCell:
        return no_hint()


def as_labels(cells: pl.Series) -> pl.Series:
    """Zeros and ones, and null for what is neither."""
    distinct = cells.drop_nulls().unique()
    words = distinct.str.to_lowercase().str.replace(r"^([01])[.,]0+$", "${1}")
    labels = words.replace_strict(LABELS, default=None, return_dtype=pl.Int8)
    return cells.replace_strict(distinct, labels, default=None, return_dtype=pl.Int8)

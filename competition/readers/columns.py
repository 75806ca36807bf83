"""A column's text to its type, by the part that it plays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import polars as pl

from competition.readers.cells import BadCell, FormatHint, no_hint, only, refuse, shown
from competition.readers.numbers import is_number, parse_numbers
from competition.readers.times import parse_times
from models.errors import InputError

LINE = "_line"  # the column of line numbers
# An item is an id that a ranking submission lists, with spaces between.
Kind = Literal["id", "item", "text", "category", "number", "time", "label"]
LABELS = {
    **dict.fromkeys(["1", "true", "yes", "t", "y"], 1),
    **dict.fromkeys(["0", "false", "no", "f", "n"], 0),
}


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    required: bool = True
    unique: bool = False
    empty: bool = False  # whether a cell may be empty
    words: bool = False  # whether a word among numbers, such as "free", counts as empty


class SiblingTable:
    """A table saved with another, as test.csv is with train.csv. It is read only when asked."""

    def __init__(self, read: Callable[[], pl.DataFrame], columns: Sequence[Column]) -> None:
        self.read, self.columns = cache(read), columns

    def hint(self, column: Column) -> FormatHint:
        """For numbers, the column of the same name. For times, every column of times."""
        alike = [c.name for c in self.columns if c.kind == column.kind]
        names = [name for name in alike if column.kind == "time" or name == column.name]
        return lambda: pl.concat(
            [no_hint(), *(self.read()[name] for name in names if name in self.read())]
        ).str.strip_chars()


def type_columns(
    text: pl.DataFrame,
    columns: Sequence[Column],
    place: Callable[[int], str],
    delimiter: str = ",",
    beside: SiblingTable | None = None,
) -> pl.DataFrame:
    """Type those of the columns that `text` has. `place` names a row's file and line."""
    for column in columns:
        if column.name in text.columns:
            hint = beside.hint(column) if beside else no_hint
            try:
                typed = type_column(text[column.name], column, delimiter, hint)
            except BadCell as bad:
                raise InputError(f"{place(bad.row)}: {bad}") from None
            if column.unique and typed.drop_nulls().n_unique() < typed.count():
                again = (~typed.is_first_distinct() & typed.is_not_null()).arg_true()[0]
                first = place((typed == typed[again]).arg_true()[0]).rpartition(", ")[2]
                raise InputError(
                    f"{place(again)}: duplicate {column.name} {shown(typed[again])}, first seen "
                    f"on {first}. Give each row its own, or remove the repeat."
                )
            text = text.with_columns(typed.alias(column.name))
    return text


def type_column(
    text: pl.Series, column: Column, delimiter: str = ",", hint: FormatHint = no_hint
) -> pl.Series:
    if column.kind == "text" and column.empty:
        return text.fill_null("")
    cells = text.str.strip_chars()
    typed = cells = only(cells, cells != "")
    match column.kind:
        case "text":
            typed = only(text, cells.is_not_null())
        case "number":
            cells = only(cells, is_number(cells)) if column.words else cells
            typed = parse_numbers(cells, delimiter, hint)
        case "time":
            typed = parse_times(cells, hint)
        case "label":
            typed = _labels(cells)
        case "id" | "item":
            _check_ids(cells, column)
    if column.kind == "category" or (column.kind == "id" and column.empty):
        # pandas writes 12 as 12.0 in a file where the column has a gap, and as 12 in the next.
        floats = typed.str.ends_with(".0")
        typed = typed.str.replace(r"^(-?[0-9]+)\.0$", "${1}") if floats.any() else typed
    if not column.empty and typed.has_nulls():
        what = f"the label {column.name}" if column.kind == "label" else column.name
        raise BadCell(
            typed.is_null().arg_true()[0], f"{what} is missing. Fill it in, or remove the row."
        )
    return typed


def as_labels(cells: pl.Series) -> pl.Series:
    """Zeros and ones, and null for what is neither."""
    words = cells.str.to_lowercase().str.replace(r"^([01])[.,]0+$", "${1}")
    return words.replace_strict(LABELS, default=None, return_dtype=pl.Int8)


def _labels(cells: pl.Series) -> pl.Series:
    labels = as_labels(cells)
    refuse(
        cells,
        labels.is_null() & cells.is_not_null(),
        "is not a label. Use 0 and 1, true and false, or yes and no: regression and multiclass "
        "targets are not supported.",
    )
    return labels


def _check_ids(cells: pl.Series, column: Column) -> None:
    remedy = "Go back to the original file, and keep this column as text."
    refuse(
        cells,
        cells.str.contains(r"^[0-9](?:[.,][0-9]+)?[eE]\+[0-9]+$|^[0-9]\.[0-9]+E[0-9]{2}$"),
        f"is an id that a spreadsheet has rounded to scientific notation. {remedy}",
    )
    if not column.empty:
        numbers = cells.str.contains(r"^[0-9]+[.,]0+$|^[0-9]{1,3}(?:,[0-9]{3})+$")
        # Among ids such as 1.1 and 1.2, 1.0 is just another.
        if numbers.any() and (numbers | cells.str.contains("^[^.,]*$")).all():
            refuse(cells, numbers, f"is an id that has been rewritten as a number. {remedy}")
    if column.kind == "item":
        refuse(cells, ~cells.str.contains(r"\w"), "is not an id. Correct it, or remove the row.")
        refuse(
            cells,
            cells.str.contains(r"[\s\x1c-\x1f]"),
            "holds white space, which in a submission separates items. Give one id, without any.",
        )

"""Noticing rows that valid CSV can hide: inside a quoted field, or above the header."""

import re
from collections.abc import Mapping

from competition.reading.cells import NO_VALUE
from competition.reading.columns import LABELS, Column

SHAPES = {
    "number": re.compile(r"[^\d]{0,4}\d[\d.,' ]*(?:[eE][-+]?\d+)?[^\d]{0,4}"),
    "time": re.compile(r".{0,20}\d[-/. ,]+\w+[-/. ,]+\d.{0,30}|.{0,20}\d, \d{4}.{0,30}"),
}


def swallows_rows(fields: list[str], at: int, between: str, columns: Mapping[int, Column]) -> bool:
    """Whether `fields[at]`, which holds a line break, is really the end and the start of rows.

    A stray quote that a later inch mark closes makes one record of the right length. It is told
    from a real body of several lines by its first and last lines, which complete the two rows.
    """
    lines = fields[at].split("\n")
    end, start = lines[0].split(between), lines[-1].split(between)
    after = len(fields) - at - 1
    if len(end) <= after or len(start) <= at:
        return False
    if all(piece.startswith(" ") for piece in end[1:] + start[1:]):
        return False  # prose has a space after its commas
    # Whoever opened the quote may have meant it to hold delimiters, so count from the outside.
    return is_row([*start[:at], "", *end[len(end) - after :]], fields, columns)


def is_row(cells: list[str], known: list[str], columns: Mapping[int, Column]) -> bool:
    """Whether some cell clearly suits its column and none clearly does not. `known` is a row."""
    pairs = enumerate(zip(cells, known, strict=True))
    fits = {_fits(cell.strip(), other.strip(), columns.get(at)) for at, (cell, other) in pairs}
    return True in fits and False not in fits


def _fits(cell: str, other: str, column: Column | None) -> bool | None:
    """None where there is no telling."""
    kind = column.kind if column else ""
    if not cell or cell.lower() in NO_VALUE or kind == "text":
        return None
    if kind == "label":
        return cell.lower().removesuffix(".0") in LABELS
    if kind in SHAPES:
        return len(cell) < 100 and SHAPES[kind].fullmatch(cell) is not None
    shape, usual = _shape(cell), _shape(other)
    if column and other and kind in ("id", "item") and not column.empty:
        if (" " in cell and " " not in other) or (other.isdigit() and not re.search(r"\d", cell)):
            return False
        if shape == usual and len(cell) == len(other):
            return True
    alike = shape == usual and abs(len(cell) - len(other)) <= 3
    return True if alike and re.search(r"\d", other) else None


def _shape(cell: str) -> tuple[bool, bool, bool]:
    return cell.isdigit(), " " in cell, re.search(r"\d", cell) is not None

"""Noticing rows that valid CSV can hide: inside a quoted field, or above the header."""

import re
from collections.abc import Mapping

from competition.readers.cells import NO_VALUE
from competition.readers.columns import LABELS, Column

SHAPES = {
    "number": re.compile(r"[^\d]{0,4}\d[\d.,' ]*(?:[eE][-+]?\d+)?[^\d]{0,4}"),
    "time": re.compile(
        r".{0,20}\d[-/. ,]+\w+[-/. ,]+\d.{0,30}|.{0,20}\d, \d{4}.{0,30}"
        r"|(?:19|20)\d{6}(?:[T ].{4,30})?|\d\d?[A-Za-z]{3}\d{2,4}"
    ),
}
INCHES = re.compile(r"(?<![\d.,])\d\d?(?:[.,]\d\d?)?$")


def swallows_rows(fields: list[str], at: int, between: str, columns: Mapping[int, Column]) -> bool:
    """Whether `fields[at]`, which holds a line break, is really the end and the start of rows.

    A stray quote that a later inch mark closes makes one record of the right length. It is told
    from a real body of several lines by its first and last lines, which complete the two rows.
    Each cell that suits its column speaks for a merge, and each that does not speaks against.
    """
    lines = fields[at].split("\n")
    end, start = lines[0].split(between), lines[-1].split(between)
    after = len(fields) - at - 1
    if len(end) <= after or len(start) <= at:
        return False
    # Whoever opened the quote may have meant it to hold delimiters, so count from the outside.
    cells = [*start[:at], "", *end[len(end) - after :]]
    fits = _all_fits(cells, fields, columns)
    for place, column in columns.items():
        no_label = column.kind == "label" and not fits[place]
        no_id = column.kind == "id" and not column.empty and not cells[place].strip()
        if place != at and (no_label or no_id):
            return False
    if not after and len(end) > 1 and not end[-1].strip():
        return False  # "Hi all,"
    signs = fits.count(True) - fits.count(False)
    if lines[-1][-1:].isdigit():  # the closing quote may be an inch mark
        exact = len(end) == after + 1 and len(start) == at + 1
        signs += 2 if exact and INCHES.search(start[-1][-9:]) else 1
    if all(piece.startswith(" ") for piece in end[1:] + start[1:]):
        signs -= 3  # prose has a space after its commas
    return signs > 0


def is_row(cells: list[str], columns: Mapping[int, Column]) -> bool:
    """Whether some cell clearly suits its column and none clearly does not."""
    fits = _all_fits(cells, [""] * len(cells), columns)
    return True in fits and False not in fits


def _all_fits(cells: list[str], row: list[str], columns: Mapping[int, Column]) -> list[bool | None]:
    pairs = enumerate(zip(cells, row, strict=True))
    return [_fits(cell.strip(), other.strip(), columns.get(at)) for at, (cell, other) in pairs]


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

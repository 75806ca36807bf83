"""Telling a real line break in a quoted field from rows that a stray quote has swallowed.

`1,"Giant,…⏎2,Trek 26",…` is valid CSV, and one record of the right length. It is taken for two rows
when, with the quotes read as text, its first and last lines are whole rows that fit their columns.
"""

import re
from collections.abc import Mapping

from competition.reading.cells import NO_VALUE
from competition.reading.columns import LABELS, Kind

SHAPES = {
    "number": re.compile(r"[^\d]{0,4}\d[\d.,' ]*(?:[eE][-+]?\d+)?[^\d]{0,4}"),
    "time": re.compile(r".{0,20}\d[-/. ,]+\w+[-/. ,]+\d.{0,30}|.{0,20}\d, \d{4}.{0,30}"),
}


def swallows_rows(fields: list[str], at: int, delimiter: str, kinds: Mapping[int, Kind]) -> bool:
    """Whether `fields[at]`, which holds a line break, is really the end and the start of rows."""
    lines = fields[at].split("\n")
    end, start = lines[0].split(delimiter), lines[-1].split(delimiter)
    if len(end) < len(fields) - at or len(start) < at + 1:
        return False
    # Whoever opened a quote may have meant it to hold delimiters, so count from the outside.
    cells = [*start[:at], "", *end[len(end) - (len(fields) - at - 1) :]]
    fits = [
        _fits(cell, own, kinds.get(position))
        for position, (cell, own) in enumerate(zip(cells, fields, strict=True))
        if position != at
    ]
    # Prose has a space after its commas, and a row has none.
    prose = all(piece.startswith(" ") for piece in end[1:] + start[1:])
    return True in fits and False not in fits and not prose


def _fits(cell: str, own: str, kind: Kind | None) -> bool | None:
    """Whether a cell suits the column in which the record itself has `own`. None: no telling."""
    cell, own = cell.strip(), own.strip()
    if not cell or cell.lower() in NO_VALUE:
        return None
    if kind == "label":
        return cell.lower().removesuffix(".0") in LABELS
    if kind in SHAPES:
        return len(cell) < 100 and SHAPES[kind].fullmatch(cell) is not None
    if kind == "text" or not own:
        return None
    alike = _shape(cell) == _shape(own) and abs(len(cell) - len(own)) <= 2
    return True if alike and re.search(r"\d", own) else None


def _shape(cell: str) -> tuple[bool, bool, bool]:
    return cell.isdigit(), " " in cell, re.search(r"\d", cell) is not None

"""Finding the line that names the columns, which also gives the separator."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches

from competition.reading.cells import shown
from competition.reading.columns import Column
from models.errors import InputError

DELIMITERS = ",;\t|"
HEADER_LINES = 100  # the header is among this many first lines
NAME_LIMIT = 200  # characters of a name that are compared with the wanted one


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    names: list[str]


def name_key(name: str) -> str:
    """What is left of a column's name when case and spacing do not count."""
    return re.sub(r"[\s_]+", "_", name.strip().casefold())


def find_header(lines: Sequence[str], columns: Sequence[Column], file: str) -> Header:
    """The first line with the most of the columns or, failing any, the first of the usual width."""
    candidates: list[Header] = []
    for number, line in enumerate(lines, 1):
        for delimiter in DELIMITERS:
            with suppress(csv.Error):  # a very long field: no header
                names = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                if any(map(str.strip, names)) and not line.lower().startswith("sep="):
                    candidates.append(Header(number, delimiter, names))
    if not candidates:
        raise InputError(f"{file} is empty: it has no header and no rows.")
    wanted = {name_key(column.name) for column in columns}

    def matches(header: Header) -> int:
        return len(wanted & {name_key(name[:NAME_LIMIT]) for name in header.names})

    best = max(candidates, key=matches)
    if matches(best):
        return best
    shapes = [(header.delimiter, len(header.names)) for header in candidates]
    usual = max(shapes, key=lambda shape: (shape[1] > 1 and shapes.count(shape), shape[1]))
    same = [header for header, shape in zip(candidates, shapes, strict=True) if shape == usual]
    # A title that a spreadsheet has padded to the table's width fills one cell.
    return next((h for h in same if sum(bool(name.strip()) for name in h.names) > 1), same[0])


def locate(
    names: Sequence[str], columns: Sequence[Column], place: str, extra: bool = False
) -> dict[str, int]:
    """Each column's position, in the order of `columns`, then with `extra` the other named ones."""
    keys = [name_key(name) for name in names]
    exact = {column.name for column in columns}
    positions: dict[str, int] = {}
    for column in columns:
        key = name_key(column.name)
        found = [at for at, name in enumerate(names) if name.strip() == column.name] or [
            at for at, name in enumerate(names) if keys[at] == key and name.strip() not in exact
        ]
        if len(found) > 1:
            raise InputError(
                f"{place}: {len(found)} columns are named {column.name!r}. Keep one of them."
            )
        if found:
            positions[column.name] = found[0]
    others = {at: name.strip() for at, name in enumerate(names) if at not in positions.values()}
    for column in columns:
        if column.required and column.name not in positions:
            spare = {keys[at][:NAME_LIMIT]: name for at, name in others.items() if name}
            nearest = get_close_matches(name_key(column.name), spare, n=1, cutoff=0)
            hint = f" The nearest name is {shown(spare[nearest[0]])}." if nearest else ""
            needed = ", ".join(column.name for column in columns if column.required)
            raise InputError(
                f"{place}: the column {column.name!r} is missing.{hint} "
                f"The header must name: {needed}."
            )
    if extra:
        for at, name in others.items():
            if name and not re.fullmatch(r"Unnamed: \d+", name):  # not a pandas index
                positions.setdefault(name, at)
    return positions

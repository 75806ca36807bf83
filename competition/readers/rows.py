"""Records to a table, one at a time, so that a fault is told with its line and its cause."""

from collections.abc import Iterator, Sequence
from itertools import islice

import polars as pl

from competition.readers.columns import LINE, Column
from competition.readers.csv_records import Record
from models.errors import InputError

BATCH = 5_000  # rows that are Python strings at one time


def to_frame(rows: Iterator[Record], width: int) -> pl.DataFrame:
    """Each column under its position, and LINE."""
    schema = {**dict.fromkeys(map(str, range(width)), pl.String), LINE: pl.Int64}
    batches = []
    while True:
        # One flat list: a list for each row would keep the garbage collector busy.
        cells: list[str] = []
        lines = []
        for line, fields in islice(rows, BATCH):
            cells += fields[:width]
            lines.append(line)
        columns = {str(at): cells[at::width] for at in range(width)}
        batches.append(pl.DataFrame({**columns, LINE: lines}, schema))
        if len(lines) < BATCH:
            return pl.concat(batches, rechunk=True)


def named_width(names: list[str]) -> int:
    """The number of columns, without unnamed ones at the end."""
    return max((at + 1 for at, name in enumerate(names) if name.strip()), default=len(names))


def whole_rows(
    records: Iterator[Record],
    names: list[str],
    columns: Sequence[Column],
    file: str,
    delimiter: str,
) -> Iterator[Record]:
    """The records that are rows, each known to be one whole row."""
    width, blank = len(names), 0
    named = named_width(names)
    min_width, max_width = named, width
    first: Record | None = None
    for record in records:
        line, fields = record
        # In a table of one column, "" is an empty cell, and a blank line may be one.
        if not "".join(fields).strip() and not (width == 1 and fields == [""]):
            blank = blank or line
            continue
        if blank and width == 1 and any(column.empty for column in columns):
            raise InputError(
                f"{file}, line {blank}: in a table of one column, a blank line could be a row or "
                'none. Remove it, or write "" for an empty cell.'
            )
        if first is None:
            first = record
            # A spare separator is harmless if it ends every row. In one, it may be a shift.
            if len(fields) > width > 1:
                min_width = max_width = len(fields)
        if not min_width <= len(fields) <= max_width or (
            named < max_width and "".join(fields[named:]).strip()
        ):
            if max_width > width >= len(fields):
                raise InputError(
                    f"{file}, line {first[0]}: the header has {named} fields and this row has "
                    f"{max_width}, unlike line {line}. Put quotes around a field that holds "
                    f"{delimiter!r}, or end all rows alike."
                )
            raise _wrong_width(f"{file}, line {line}", fields, named, delimiter)
        if fields == names:
            raise InputError(f"{file}, line {line}: the header is repeated. Remove this line.")
        yield record


def _wrong_width(place: str, fields: list[str], width: int, delimiter: str) -> InputError:
    if breaks := "".join(fields).count("\n"):
        remedy = f"A quoted field in it runs over {breaks + 1} lines: see that it is closed."
    elif len(fields) > width:
        remedy = f"Put quotes around a field that holds {delimiter!r}."
    else:
        remedy = "See that the row is whole, and that its quotes are closed where they should be."
    return InputError(
        f"{place}: the header has {width} fields and this row has {len(fields)}. {remedy}"
    )

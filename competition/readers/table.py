"""The one reader of tables."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import polars as pl

from competition.readers.archives import Source
from competition.readers.columns import LINE, Column, SiblingTable, type_columns
from competition.readers.csv_records import QUOTING, Record, parse, read_lines
from competition.readers.formulas import unguarded
from competition.readers.frames import type_frame
from competition.readers.header import HEADER_LINES, Header, find_header, locate
from competition.readers.stray_quotes import is_row, swallows_rows
from models.errors import InputError

__all__ = ["LINE", "Column", "read_header", "read_table", "read_text", "type_frame"]

BATCH = 5_000  # rows that are Python strings at one time


@dataclass(frozen=True)
class Text:
    """A table before it is typed."""

    cells: pl.DataFrame  # with LINE
    delimiter: str


def read_table(
    path: str | Path | Source,
    columns: Sequence[Column],
    *,
    encoding: str = "utf-8",
    lines: bool = False,
    extra: bool = False,
    empty: bool = False,
    beside: SiblingTable | None = None,
) -> pl.DataFrame:
    """The columns, typed, under the given names and in their order. Absent optional ones stay so.

    `lines` adds LINE, each row's line in the file; `extra` keeps the other named columns as text;
    `empty` accepts a table that has a header and no rows. What a column of numbers or times leaves
    open, the table `beside` it may settle.
    """
    source = Source.at(path)
    text = read_text(source, columns, encoding, extra)
    if text.cells.is_empty() and not empty:
        raise InputError(f"{source.label} has a header and no rows.")
    numbers = text.cells[LINE]
    words = (c.name for c in columns if c.kind in ("text", "category") and c.name in text.cells)
    cells = text.cells.with_columns(unguarded(text.cells[name]) for name in words)
    table = type_columns(
        cells, columns, lambda row: f"{source.label}, line {numbers[row]}", text.delimiter, beside
    )
    return table if lines else table.drop(LINE)


def companion(
    source: Source | None, columns: Sequence[Column], encoding: str
) -> SiblingTable | None:
    if source is None:
        return None
    return SiblingTable(lambda: read_text(source, columns, encoding, extra=False).cells, columns)


def read_header(
    path: str | Path | Source, columns: Sequence[Column] = (), *, encoding: str = "utf-8"
) -> list[str]:
    """The names in a table's header, without an unnamed index. `columns` help to find it."""
    source = Source.at(path)
    head = list(islice(read_lines(source, encoding), HEADER_LINES))
    return list(
        locate(find_header(head, columns, source.label).names, (), source.label, extra=True)
    )


@dataclass(frozen=True)
class Opened:
    titles: list[str]  # the lines above the header
    header: Header
    between: str  # the separator, with the space that follows it in some files
    records: Iterator[Record]  # from the header on


def open_table(source: Source, columns: Sequence[Column], encoding: str) -> Opened:
    lines = read_lines(source, encoding)
    head = list(islice(lines, HEADER_LINES))
    header = find_header(head, columns, source.label)
    body, delimiter = head[header.line - 1 :], header.delimiter
    spaced = 0 < body[0].count(delimiter) == body[0].count(f"{delimiter} ")
    records = parse(chain(body, lines), source.label, delimiter, header.line, spaced)
    return Opened(head[: header.line - 1], header, delimiter + " " * spaced, records)


def read_text(source: Source, columns: Sequence[Column], encoding: str, extra: bool) -> Text:
    table = open_table(source, columns, encoding)
    file, header, records = source.label, table.header, table.records
    delimiter = header.delimiter
    names = next(records)[1]
    positions = locate(names, columns, f"{file}, line {header.line}", extra)
    found = {positions[column.name]: column for column in columns if column.name in positions}
    for line, title in enumerate(table.titles, 1):
        above = next(csv.reader([title], delimiter=delimiter), [])
        if (
            len(above) == len(names) > 2
            and above.count("") < len(names) / 2
            and is_row(above, found)
        ):
            raise InputError(
                f"{file}, line {line}: a row stands above the header, which is on line "
                f"{header.line}. Move the header to the top."
            )
    rows = _rows(records, names, found, file, table.between)
    return Text(pl.concat(_batches(rows, positions), rechunk=True), delimiter)


def _batches(rows: Iterator[Record], positions: Mapping[str, int]) -> Iterator[pl.DataFrame]:
    schema = {**dict.fromkeys(positions, pl.String), LINE: pl.Int64}
    width = max(positions.values(), default=0) + 1
    while True:
        # One flat list: a list for each row would keep the garbage collector busy.
        cells: list[str] = []
        lines = []
        for line, fields in islice(rows, BATCH):
            cells += fields[:width]
            lines.append(line)
        columns = {name: cells[at::width] for name, at in positions.items()}
        yield pl.DataFrame({**columns, LINE: lines}, schema)
        if len(lines) < BATCH:
            return


def _rows(
    records: Iterator[Record],
    names: list[str],
    columns: Mapping[int, Column],
    file: str,
    delimiter: str,
) -> Iterator[Record]:
    """The records that are rows, each known to be one whole row."""
    width, blank = len(names), 0
    named = max((at + 1 for at, name in enumerate(names) if name.strip()), default=width)
    least, most = named, width
    first: Record | None = None
    for record in records:
        line, fields = record
        text = "".join(fields)
        # In a table of one column, "" is an empty cell, and a blank line may be one.
        if not text.strip() and not (width == 1 and fields == [""]):
            blank = blank or line
            continue
        if blank and width == 1 and any(column.empty for column in columns.values()):
            raise InputError(
                f"{file}, line {blank}: in a table of one column, a blank line could be a row or "
                'none. Remove it, or write "" for an empty cell.'
            )
        if first is None:
            first = record
            # A spare separator is harmless if it ends every row. In one, it may be a shift.
            if len(fields) > width > 1:
                least = most = len(fields)
        if not least <= len(fields) <= most or (named < most and "".join(fields[named:]).strip()):
            if most > width >= len(fields):
                raise InputError(
                    f"{file}, line {first[0]}: the header has {named} fields and this row has "
                    f"{most}, unlike line {line}. Put quotes round a field that holds "
                    f"{delimiter!r}, or end all rows alike."
                )
            raise _wrong_width(f"{file}, line {line}", fields, named, delimiter)
        if "\n" in text:
            for at, field in enumerate(fields):
                if "\n" in field and swallows_rows(fields, at, delimiter, columns):
                    last = line + "".join(fields[: at + 1]).count("\n")
                    raise InputError(
                        f"{file}, line {line}: a quote opens {names[at].strip()} and is not "
                        f"closed until line {last}, which would merge rows into one. {QUOTING} "
                        "If it really is one field, put a line break just inside its "
                        f"{'closing' if at else 'opening'} quote."
                    )
        if fields == names:
            raise InputError(f"{file}, line {line}: the header is repeated. Remove this line.")
        yield record


def _wrong_width(place: str, fields: list[str], width: int, delimiter: str) -> InputError:
    if breaks := "".join(fields).count("\n"):
        remedy = f"A quoted field in it runs over {breaks + 1} lines: see that it is closed."
    elif len(fields) > width:
        remedy = f"Put quotes round a field that holds {delimiter!r}."
    else:
        remedy = "See that the row is whole, and that its quotes are closed where they should be."
    return InputError(
        f"{place}: the header has {width} fields and this row has {len(fields)}. {remedy}"
    )

"""CSV and TSV, and the rows of a worksheet, which are laid out like them."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice

import polars as pl

from competition.readers.archives import Source
from competition.readers.cells import filled
from competition.readers.columns import LINE, Column
from competition.readers.csv_records import Record, parse, read_lines
from competition.readers.fast_csv import holds_plain_numbers, read_regular
from competition.readers.header import HEADER_LINES, Header, find_header, locate
from competition.readers.ids import check_unique
from competition.readers.raw import RawTable
from competition.readers.rows import named_width, to_frame, whole_rows
from competition.readers.stray_quotes import note_merged_rows
from models.errors import InputError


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


def read_delimited(
    source: Source, columns: Sequence[Column], encoding: str, extra: bool, numbers: bool
) -> RawTable:
    """For `numbers`, see `read_raw`."""
    table = open_table(source, columns, encoding)
    try:
        return _read(table, source, columns, encoding, extra, numbers)
    except InputError:
        if table.between == "\t":
            with suppress(InputError):
                return _read_unquoted(table, source, columns, encoding, extra)
        raise


def _read(
    table: Opened,
    source: Source,
    columns: Sequence[Column],
    encoding: str,
    extra: bool,
    numbers: bool,
) -> RawTable:
    file, header, names = source.label, table.header, next(table.records)[1]
    positions = find_columns(table, names, columns, file, extra)
    rows = whole_rows(table.records, names, columns, file, table.between)
    head = list(islice(rows, HEADER_LINES))
    cells = None
    for name in (column.name for column in columns if column.unique and column.name in positions):
        _check_ids(name, head, positions[name], file)
    if names == header.names and "\n" not in "".join(names) and table.between == header.delimiter:
        wanted = [positions.get(c.name) for c in columns if c.kind == "number"]
        plain = {
            at
            for at in (wanted if columns else positions.values())
            if numbers and at is not None
            if holds_plain_numbers(
                (row[at] for _, row in head), bool(columns) and table.between == ","
            )
        }
        cells = read_regular(source, encoding, header, plain)
    if cells is None:
        cells = to_frame(chain(head, rows), named_width(names))
    note_merged_rows(cells, names, header.delimiter, file)
    return RawTable(file, select(cells, positions), header.delimiter)


def check_first_ids(source: Source, name: str, encoding: str) -> None:
    """Refuse repeats among the first rows of this column, if the file has it."""
    table = open_table(source, (), encoding)
    names, column = next(table.records)[1], Column(name, "id", required=False)
    head = []
    with suppress(InputError):  # reading tells such a fault, or gets round it
        head = list(islice(whole_rows(table.records, names, (), "", table.between), HEADER_LINES))
    for at in locate(names, [column], source.label).values():
        _check_ids(name, head, at, source.label)


def _check_ids(name: str, head: list[Record], at: int, file: str) -> None:
    """So that a huge file of one repeated id is refused before it is read."""
    if len(head) == HEADER_LINES:
        ids = filled(pl.Series(name, [fields[at] for _, fields in head]))
        check_unique(ids, lambda row: f"{file}, line {head[row][0]}")


def _read_unquoted(
    table: Opened, source: Source, columns: Sequence[Column], encoding: str, extra: bool
) -> RawTable:
    """TSV as its standard has it: one row a line, in which a quote mark is like any other."""
    lines = islice(enumerate(read_lines(source, encoding), 1), table.header.line, None)
    records = ((number, line.removesuffix("\n").split("\t")) for number, line in lines)
    raw = read_rows(replace(table, records=records), source.label, columns, extra)
    # Some writers wrap a whole column in quotes, and put a backslash before those inside.
    wrapped = (column for column in raw.columns() if column.str.contains('^".*"$').all())
    unwrapped = (c.str.head(-1).str.slice(1).str.replace_all(r'\\"', '"') for c in wrapped)
    return replace(raw, cells=raw.cells.with_columns(unwrapped))


def read_rows(table: Opened, file: str, columns: Sequence[Column], extra: bool) -> RawTable:
    """The table whose `records` are those below the header."""
    names = table.header.names
    positions = find_columns(table, names, columns, file, extra)
    rows = whole_rows(table.records, names, columns, file, table.between)
    return RawTable(file, select(to_frame(rows, named_width(names)), positions), table.between)


def find_columns(
    table: Opened, names: list[str], columns: Sequence[Column], file: str, extra: bool
) -> dict[str, int]:
    positions = locate(names, columns, f"{file}, line {table.header.line}", extra)
    for line, title in enumerate(table.titles, 1):
        above = next(csv.reader([title], delimiter=table.header.delimiter), [])
        # A title that is padded to the table's width is mostly empty, and group headings are words.
        full = len(above) == len(names) > 2 and above.count("") < len(names) / 2
        if full and any(cell.replace(".", "", 1).isdigit() for cell in above):
            raise InputError(
                f"{file}, line {line}: a row stands above the header, which is on line "
                f"{table.header.line}. Move the header to the top."
            )
    return positions


def select(cells: pl.DataFrame, positions: dict[str, int]) -> pl.DataFrame:
    named = {name: cells.to_series(at) for name, at in positions.items()}
    return pl.DataFrame({**named, LINE: cells[LINE]})

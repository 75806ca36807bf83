"""CSV and TSV, parsed by polars.

polars pads short rows and misreads stray quotes, so it gets only regular CSV. Python's reader walks
any other file, to name the line at fault or to tidy the rows.
"""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice

import numpy as np
import polars as pl

from competition.readers.archives import Source
from competition.readers.columns import Column
from competition.readers.csv_records import Record, codec, parse, read_lines, whole_rows
from competition.readers.header import HEADER_LINES, Header, find_columns, find_header
from competition.readers.numbers import holds_plain_numbers
from competition.readers.raw import RawTable
from models.errors import InputError


@dataclass(frozen=True)
class OpenCsv:
    titles: list[str]  # the lines above the header
    header: Header
    between: str  # the separator, with the space that follows it in some files
    records: Iterator[Record]  # from the header on


def open_table(source: Source, columns: Sequence[Column], encoding: str) -> OpenCsv:
    """Find the header and the separator, which the first lines show."""
    lines = read_lines(source, encoding)
    head = list(islice(lines, HEADER_LINES))
    header = find_header(head, columns, source.label)
    body, delimiter = head[header.line - 1 :], header.delimiter
    spaced = 0 < body[0].count(delimiter) == body[0].count(f"{delimiter} ")
    records = parse(chain(body, lines), source.label, delimiter, header.line, spaced)
    between = f"{delimiter} " if spaced else delimiter
    return OpenCsv(head[: header.line - 1], header, between, records)


def read_csv(
    source: Source, columns: Sequence[Column], encoding: str, extra: bool, numbers: bool
) -> RawTable:
    """For `numbers`, see `read_raw`."""
    table, file = open_table(source, columns, encoding), source.label
    header = table.header
    titles = (next(csv.reader([title], delimiter=header.delimiter), []) for title in table.titles)
    positions = find_columns(header, titles, columns, file, extra)
    try:
        rows = whole_rows(table.records, columns, file, table.between)
        head = list(islice(rows, HEADER_LINES))
        floats = _floats(head, positions, columns, table.between) if numbers else ()
        if table.between == header.delimiter:
            raw = read_cells(source, encoding, header, chain(head, rows), floats)
        else:
            raw = parse_rows(file, chain(head, rows), floats)
    except InputError:
        if table.between == "\t":
            with suppress(InputError):
                return _read_unquoted(source, encoding, header, columns).select(positions, "\t")
        raise
    if table.between == "\t" and _has_merged_rows(raw.cells):
        with suppress(InputError):
            raw = _read_unquoted(source, encoding, header, columns)
    return raw.select(positions, header.delimiter)


def read_cells(
    source: Source,
    encoding: str,
    header: Header,
    rows: Iterable[Record],
    floats: Collection[int] = (),
) -> RawTable:
    """All cells below the header, as text, in columns named by position. An empty one may be null.

    `rows` are the same records, from a generator that refuses faulty ones and skips blank ones. It
    is run only if the file is not regular. The columns at `floats` come as Float64 if they can.
    """
    above = header.line + "".join(header.names).count("\n")
    with suppress(pl.exceptions.PolarsError, UnicodeError):
        content = _utf8(source, encoding)
        cells = _parse(content, above, header.delimiter, len(header.names), floats)
        if _is_regular(content, above, header.delimiter, cells) and _all_data(cells, header.names):
            return RawTable(source.label, cells, partial(_line_numbers, cells, above + 1))
    return parse_rows(source.label, rows, floats)


def parse_rows(label: str, rows: Iterable[Record], floats: Collection[int] = ()) -> RawTable:
    """The same from records that all have one width."""
    text, lines, width = io.StringIO(), [], 0
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["header"])
    for line, fields in rows:
        writer.writerow(fields)
        lines.append(line)
        width = len(fields)
    cells = _parse(text.getvalue().encode(), 1, ",", width, floats) if lines else pl.DataFrame()
    return RawTable(label, cells, partial(pl.Series, lines, dtype=pl.Int64))


def _parse(
    content: bytes, above: int, delimiter: str, width: int, floats: Collection[int]
) -> pl.DataFrame:
    schema = {str(i): pl.Float64 if i in floats else pl.String for i in range(width)}
    try:
        return pl.read_csv(
            content, has_header=False, skip_lines=above, separator=delimiter, schema=schema
        )
    except pl.exceptions.PolarsError:
        if not floats:
            raise
    return _parse(content, above, delimiter, width, ())


def _utf8(source: Source, encoding: str) -> bytes:
    """With line feeds for line ends, and no blank lines at the end."""
    content = source.read_bytes()
    if codec(encoding) != "utf-8":
        content = content.decode(encoding).encode()
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content.rstrip(b"\n") + b"\n" if content.endswith(b"\n\n") else content


def _is_regular(content: bytes, above: int, delimiter: str, cells: pl.DataFrame) -> bool:
    """Whether quotes stand only around fields, and no row is short. polars refuses long ones."""
    skipped = re.match(rb"(?:.*\n){%d}" % above, content)
    if skipped is None or b"\0" in content:
        return False
    body = np.frombuffer(content, np.uint8, offset=skipped.end())
    separators = int(np.count_nonzero(body == ord(delimiter)))
    if content.find(b'"', skipped.end()) >= 0:
        field = rf'(?:"(?:[^"]|"")*"|[^"{delimiter}\n]*)'
        whole = rf"\A(?:.*\n){{{above}}}{field}(?:[{delimiter}\n]{field})*\z"
        if not pl.Series([content]).cast(pl.String).str.contains(whole)[0]:
            return False
        separators -= int(_count(cells, delimiter).sum())
    return separators == len(cells) * (cells.width - 1)


def _all_data(cells: pl.DataFrame, names: list[str]) -> bool:
    """Whether no row is blank or repeats the header."""
    suspects = cells
    for i, name in enumerate(names):
        column = suspects.to_series(i)
        odd = column.is_null()
        if column.dtype == pl.String:
            odd |= column.str.strip_chars().is_in(["", name.strip()])
        if not odd.any():
            return True
        suspects = suspects.filter(odd)
    return False


def _count(cells: pl.DataFrame, character: str) -> pl.Series:
    """How often each row's cells hold the character."""
    counts = pl.col(pl.String).str.count_matches(character, literal=True)
    return cells.select(pl.sum_horizontal(pl.repeat(0, pl.len()), counts)).to_series()


def _line_numbers(cells: pl.DataFrame, first: int) -> pl.Series:
    heights = _count(cells, "\n").cast(pl.Int64) + 1
    return heights.cum_sum() - heights + first


def _floats(
    head: list[Record], positions: dict[str, int], columns: Sequence[Column], between: str
) -> set[int]:
    """The positions of the columns whose first cells are plain numbers."""
    numbers = {column.name for column in columns if column.kind == "number"}
    wanted = (i for name, i in positions.items() if name in numbers or not columns)
    whole = bool(columns) and between == ","
    return {i for i in wanted if holds_plain_numbers((row[i] for _, row in head), whole)}


def _has_merged_rows(cells: pl.DataFrame) -> bool:
    """Whether a TSV cell holds a line break and a row's tabs, as between two stray quotes."""
    texts = pl.col(pl.String)
    suspect = texts.str.contains("\n") & (texts.str.count_matches("\t") >= max(cells.width - 1, 1))
    return any(column.any() for column in cells.select(suspect))


def _read_unquoted(
    source: Source, encoding: str, header: Header, columns: Sequence[Column]
) -> RawTable:
    """TSV as its standard has it: one row a line, in which a quote mark is like any other."""
    numbered = islice(enumerate(read_lines(source, encoding), 1), header.line - 1, None)
    records = ((number, line.removesuffix("\n").split("\t")) for number, line in numbered)
    raw = parse_rows(source.label, whole_rows(records, columns, source.label, "\t"))
    # Some writers wrap a whole column in quotes, and put a backslash before those inside.
    wrapped = (c for c in raw.cells if c.fill_null("").str.contains('^".*"$').all())
    unwrapped = (c.str.head(-1).str.slice(1).str.replace_all(r'\\"', '"') for c in wrapped)
    return replace(raw, cells=raw.cells.with_columns(unwrapped))

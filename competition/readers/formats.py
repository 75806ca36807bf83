"""Tables that are not CSV: Parquet, JSON Lines and Excel."""

import io
import json
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime, time
from itertools import chain
from pathlib import Path
from typing import IO, Any

import polars as pl

from competition.readers.archives import Source
from competition.readers.columns import Column
from competition.readers.csv import parse_rows
from competition.readers.csv_records import read_lines, whole_rows
from competition.readers.frames import ODD_OFFSET, Values, pandas_columns, raw_columns
from competition.readers.header import find_columns, find_sheet_header
from competition.readers.parts import Part, parquet_parts
from competition.readers.raw import RawTable
from features.libraries import needed
from models.errors import InputError

log = logging.getLogger("podium")
# Numbers stay as they are written, so that a long id keeps its digits.
JSON = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
Json = dict[str, Any]


def read_parquet(source: Source, columns: Sequence[Column], extra: bool) -> RawTable:
    """A file, or a folder of parts."""
    parts = parquet_parts(source) or [Part(source, {})]
    tables = [_read_part(part, columns, extra) for part in parts]
    if len(tables) == 1:
        return tables[0]
    first = tables[0]
    for table in tables:
        if odd := sorted(set(table.cells.columns) ^ set(first.cells.columns)):
            raise InputError(
                f"Only one of {first.label} and {table.label} has the column {odd[0]!r}. "
                "The parts of a table need the same columns."
            )
    # A part's column without any value has no type to insist on.
    filled = (
        table.cells.with_columns(pl.lit(None).alias(c.name) for c in table.cells if not c.count())
        for table in tables
    )
    with parquet_errors(source):
        cells = pl.concat(filled, how="diagonal_relaxed", rechunk=True).cast({pl.Null: pl.String})
    rows = pl.int_range(1, len(cells) + 1, eager=True)
    # Each part may declare only the levels that it holds.
    orders = {n: o for n, o in first.orders.items() if all(t.orders.get(n) == o for t in tables)}
    return replace(first, label=source.label, cells=cells, lines=lambda: rows, orders=orders)


def _read_part(part: Part, columns: Sequence[Column], extra: bool) -> RawTable:
    source, content = part.file, part.file.read_bytes()
    cells: dict[str, Values] = {}
    with parquet_errors(source):
        pandas = _pandas_metadata(content)
        described = {str(column["name"]): column for column in pandas.get("columns", ())}
        if _has_odd_offset(pandas):
            cells |= _read_with_pandas(content)
        else:
            frame = pl.read_parquet(content)
            cells |= frame.to_dict()
            if special := [n for n in cells if n in described and _needs_pandas(described[n])]:
                cells |= _read_with_pandas(content, special)
            ranges = _named_ranges(pandas, frame.columns)
            cells |= {name: pl.Series(r) for name, r in ranges.items() if len(r) == len(frame)}
    count = len(next(iter(cells.values()), ()))
    for key, value in part.keys.items():
        cells.setdefault(key, pl.repeat(value, count, dtype=pl.String, eager=True))
    raw = raw_columns(list(cells.items()), columns, source.label, extra, first=1)
    # Parquet itself declares only the categories that are text.
    declared = (n.strip() for n, c in described.items() if c["pandas_type"] == "categorical")
    return replace(raw, categories=raw.categories.union(declared))


def parquet_header(source: Source) -> list[str]:
    """Of a file on disk, only the footer is read."""
    if parts := parquet_parts(source):
        return list(dict.fromkeys([*parquet_header(parts[0].file), *parts[0].keys]))
    file = source.table()
    on_disk = isinstance(file.entry, Path) and not file.has_suffix(".gz")
    with parquet_errors(source), source.open() as stream:
        content = stream if on_disk else io.BytesIO(stream.read())
        pandas = _pandas_metadata(content)
        content.seek(0)
        if _has_odd_offset(pandas):
            names = [column["field_name"] for column in pandas["columns"]]
        else:
            names = list(pl.read_parquet_schema(content))
    return [*names, *_named_ranges(pandas, names)]


def parquet_sizes(source: Source) -> Iterator[int]:
    """Roughly the bytes that each part takes in memory, from its metadata."""
    from pyarrow.parquet import read_metadata

    for file in [part.file for part in parquet_parts(source)] or [source]:
        with parquet_errors(file), file.open() as stream:
            footer = read_metadata(stream if stream.seekable() else io.BytesIO(stream.read()))
        stored = sum(footer.row_group(i).total_byte_size for i in range(footer.num_row_groups))
        yield max(stored, 8 * footer.num_rows * footer.num_columns)


@contextmanager
def parquet_errors(source: Source) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError) as error:
        raise InputError(
            f"{source.label} cannot be read as Parquet ({error}). Download or write it again."
        ) from error


def _pandas_metadata(content: bytes | IO[bytes]) -> Json:
    metadata: Json = json.loads(pl.read_parquet_metadata(content).get("pandas", "{}"))
    return metadata


def _named_ranges(pandas: Json, names: list[str]) -> dict[str, range]:
    """pandas stores an index of evenly spaced numbers, as ids often are, in its metadata alone."""
    return {
        str(index["name"]): range(index["start"], index["stop"], index["step"])
        for index in pandas.get("index_columns", ())
        if isinstance(index, dict) and index["name"] and index["name"] not in names
    }


def _has_odd_offset(pandas: Json) -> bool:
    """polars cannot open a file with such a column."""
    return any(
        ODD_OFFSET.search(str(column.get("metadata"))) for column in pandas.get("columns", ())
    )


def _needs_pandas(column: Json) -> bool:
    """Only pandas restores its periods and intervals, and the order of its categories."""
    ordered = column["pandas_type"] == "categorical" and column["metadata"]["ordered"]
    return bool(ordered or str(column["numpy_type"]).startswith(("period", "interval")))


def _read_with_pandas(content: bytes, names: list[str] | None = None) -> list[tuple[str, Values]]:
    import pandas as pd

    return pandas_columns(pd.read_parquet(io.BytesIO(content), columns=names))


def read_json(source: Source, columns: Sequence[Column], encoding: str, extra: bool) -> RawTable:
    """One object a line, or one array of objects. A key that a row lacks is an empty cell."""
    with source.open() as stream:
        array = re.search(rb"^[^{]*\[", stream.read(1000)) is not None
    unit = "row" if array else "line"
    rows: dict[int, Json] = {}
    for number, row in _json_values(source, encoding, array):
        if not isinstance(row, dict):
            raise InputError(
                f'{source.label}, {unit} {number}: a row must be an object, like {{"id": 1}}.'
            )
        rows[number] = row
    if not rows:
        raise InputError(f"{source.label} is empty: it has no rows.")
    cells = [
        (key, pl.Series([_json_text(row.get(key)) for row in rows.values()], dtype=pl.String))
        for key in dict.fromkeys(chain.from_iterable(rows.values()))
    ]
    raw, lines = raw_columns(cells, columns, source.label, extra), pl.Series(list(rows))
    return replace(raw, lines=lambda: lines, unit=unit)


def _json_values(source: Source, encoding: str, array: bool) -> Iterator[tuple[int, object]]:
    number = 1
    try:
        if array:
            text = source.read_bytes().decode(encoding).lstrip("\ufeff")
            yield from enumerate(JSON.decode(text), 1)
            return
        for number, line in enumerate(read_lines(source, encoding), 1):
            if line.strip():
                yield number, JSON.decode(line.rstrip())
    except json.JSONDecodeError as error:
        raise InputError(
            f"{source.label}, line {number + error.lineno - 1}: this is not valid JSON "
            f"({error.msg}). Write one object a line, or one array of objects."
        ) from error
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{source.label} is not {encoding.upper()} text. Save it in UTF-8, or name its "
            "encoding with --encoding."
        ) from error
    except RecursionError as error:
        raise InputError(f"{source.label}, line {number}: the JSON is nested too deep.") from error


def _json_text(value: object) -> str | None:
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        value = ", ".join(value)
    if value is None:
        return None
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # Half of an emoji, as at the end of a text that was cut short, is not Unicode.
    return text if text.isascii() else text.encode(errors="replace").decode()


def read_excel(source: Source, columns: Sequence[Column], extra: bool) -> RawTable:
    """The largest worksheet, since others tend to hold a cover or notes."""
    with needed("python-calamine", f"Reading {source.label}"):
        from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(source.read_bytes()))
        every = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
        sheets = sorted((s for s in every if s.end), key=lambda s: -s.height * s.width)
        values = sheets[0].to_python(skip_empty_area=False) if sheets else []
    except CalamineError as error:
        raise InputError(
            f"{source.label} cannot be read as a workbook ({error}). Save it again, or as CSV."
        ) from error
    if len(sheets) > 1:
        log.warning(
            "%s has several sheets. The largest, %r, is read.", source.label, sheets[0].name
        )
    rows = [list(row) for row in zip(*map(_excel_texts, zip(*values, strict=True)), strict=True)]
    header = find_sheet_header(rows, columns, source.label)
    positions = find_columns(header, rows[: header.line - 1], columns, source.label, extra)
    records = enumerate(rows[header.line - 1 :], header.line)
    raw = parse_rows(source.label, whole_rows(records, columns, source.label, ","))
    return replace(raw.select(positions, "\t"), unit="row")


def _excel_texts(column: Sequence[object]) -> list[str]:
    """A worksheet stores every number as a float, and midnight as a date."""
    timed = any(isinstance(cell, datetime) for cell in column)

    def text(cell: object) -> str:
        if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
            return str(int(cell))
        if isinstance(cell, float) and abs(cell) >= 1e15:  # its last digits are lost
            return f"{cell:.16E}"
        if timed and type(cell) is date:
            cell = datetime.combine(cell, time())
        return str(cell).replace("\r\n", "\n").replace("\r", "\n")

    return list(map(text, column))

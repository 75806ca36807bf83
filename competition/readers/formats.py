"""Tables that are not CSV: Parquet, JSON Lines and Excel."""

import io
import json
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime, time
from pathlib import Path
from typing import IO, Any

import polars as pl

from competition.readers.archives import Source
from competition.readers.columns import Column
from competition.readers.csv import parse_rows, select
from competition.readers.csv_records import read_lines, whole_rows
from competition.readers.frames import raw_frame
from competition.readers.header import find_columns, find_sheet_header, locate
from competition.readers.raw import RawTable
from models.errors import InputError

log = logging.getLogger("podium")
# Numbers stay as they are written, so that a long id keeps its digits.
JSON = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
Json = dict[str, Any]


def read_parquet(source: Source, columns: Sequence[Column], encoding: str, extra: bool) -> RawTable:
    content = source.read_bytes()
    with _parquet_errors(source):
        frame, pandas = pl.read_parquet(content), _pandas_metadata(content)
    ranges = {
        name: pl.int_range(index["start"], index["stop"], index["step"], eager=True)
        for name, index in _named_ranges(pandas, frame.columns).items()
    }
    frame = frame.with_columns(r.alias(name) for name, r in ranges.items() if len(r) == len(frame))
    # Only pandas restores its periods and intervals, and the order of its categories.
    described = {str(column["name"]): column for column in pandas.get("columns", ())}
    orders: Mapping[str, tuple[str, ...]] = {}
    if special := [name for name, column in described.items() if _needs_pandas(column)]:
        import pandas as pd

        part = raw_frame(pd.read_parquet(io.BytesIO(content), columns=special), (), "", extra=True)
        restored = {name: part.cells[name.strip()] for name in special if name in frame}
        frame, orders = frame.with_columns(**restored), part.orders
    raw = raw_frame(frame, columns, source.label, extra, first=1)
    declared = (n.strip() for n, c in described.items() if c["pandas_type"] == "categorical")
    return replace(raw, categories=raw.categories.union(declared), orders={**raw.orders, **orders})


def parquet_header(source: Source) -> list[str]:
    """Of a file on disk, only the footer is read."""
    file = source.table()
    on_disk = isinstance(file.entry, Path) and not file.has_suffix(".gz")
    with _parquet_errors(source), source.open() as stream:
        content = stream if on_disk else stream.read()
        names = list(pl.read_parquet_schema(content))
        return [*names, *_named_ranges(_pandas_metadata(content), names)]


@contextmanager
def _parquet_errors(source: Source) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(
            f"{source.label} cannot be read as Parquet ({error}). Download or write it again."
        ) from error


def _pandas_metadata(content: bytes | IO[bytes]) -> Json:
    metadata: Json = json.loads(pl.read_parquet_metadata(content).get("pandas", "{}"))
    return metadata


def _named_ranges(pandas: Json, names: list[str]) -> dict[str, Json]:
    """pandas stores an index of evenly spaced numbers, as ids often are, in its metadata alone."""
    ranges = (index for index in pandas.get("index_columns", ()) if isinstance(index, dict))
    return {str(r["name"]): r for r in ranges if r["name"] and r["name"] not in names}


def _needs_pandas(column: Json) -> bool:
    ordered = column["pandas_type"] == "categorical" and column["metadata"]["ordered"]
    return bool(ordered or str(column["numpy_type"]).startswith(("period", "interval")))


def read_json(source: Source, columns: Sequence[Column], encoding: str, extra: bool) -> RawTable:
    """One object a line, or one array of objects. A key that a row lacks is an empty cell."""
    with source.open() as stream:
        array = re.search(rb"^[^{]*\[", stream.read(1000)) is not None
    cells: dict[str, list[str | None]] = {}
    lines: list[int] = []
    unit = "row" if array else "line"
    for number, row in _json_values(source, encoding, array):
        if not isinstance(row, dict):
            raise InputError(
                f'{source.label}, {unit} {number}: a row must be an object, like {{"id": 1}}.'
            )
        for name, value in row.items():
            column = cells.setdefault(name, [])
            column += [None] * (len(lines) - len(column))
            column.append(_json_text(value))
        lines.append(number)
    if not lines:
        raise InputError(f"{source.label} is empty: it has no rows.")
    texts = [pl.Series(c + [None] * (len(lines) - len(c)), dtype=pl.String) for c in cells.values()]
    positions = locate(list(cells), columns, source.label, extra)
    named = {name: texts[at].str.replace_all("\r\n?", "\n") for name, at in positions.items()}
    return RawTable(source.label, pl.DataFrame(named), lambda: pl.Series(lines), unit=unit)


def _json_values(source: Source, encoding: str, array: bool) -> Iterator[tuple[int, Any]]:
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


def _json_text(value: Any) -> str | None:
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        value = ", ".join(value)
    if value is None:
        return None
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # Half of an emoji, as at the end of a text that was cut short, is not Unicode.
    return text if text.isascii() else text.encode(errors="replace").decode()


def read_excel(source: Source, columns: Sequence[Column], encoding: str, extra: bool) -> RawTable:
    """The largest worksheet, since others tend to hold a cover or notes."""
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
    cells, lines = parse_rows(whole_rows(records, columns, source.label, ","))
    return RawTable(source.label, select(cells, positions), lines, delimiter="\t", unit="row")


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

"""The one reader of tables, whatever their format."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from competition.readers.archives import Source
from competition.readers.columns import LINE, Column, SiblingTable, type_columns
from competition.readers.csv import open_table, read_csv
from competition.readers.formats import parquet_header, read_excel, read_json, read_parquet
from competition.readers.frames import type_frame
from competition.readers.header import locate
from competition.readers.raw import RawTable

__all__ = ["LINE", "Column", "read_header", "read_table", "read_text", "type_frame"]

Reader = Callable[[Source, Sequence[Column], str, bool], RawTable]
READERS: dict[str, Reader] = {
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], read_json),
    **dict.fromkeys([".xlsx", ".xls"], read_excel),
}


def read_table(
    path: str | Path | Source,
    columns: Sequence[Column],
    *,
    encoding: str = "utf-8",
    lines: bool = False,
    extra: bool = False,
    empty: bool = False,
    sibling: SiblingTable | None = None,
) -> pl.DataFrame:
    """The columns, typed, under the given names and in their order. Absent optional ones stay so.

    `lines` adds LINE, each row's line in the file; `extra` keeps the other named columns as text;
    `empty` accepts a table that has a header and no rows. If a column of numbers or times is
    ambiguous, its `sibling` table is checked too.
    """
    raw = read_raw(Source.at(path), columns, encoding, extra, numbers=True)
    if not empty:
        raw.refuse_empty()
    if extra:
        named = {column.name for column in columns}
        others = (name for name in raw.cells.columns if name not in named)
        columns = [*columns, *(Column(name, "text", empty=True) for name in others)]
    table = raw.typed(columns, sibling)
    return table.with_columns(raw.lines().alias(LINE)) if lines else table


def sibling_table(
    source: Source | None, columns: Sequence[Column], encoding: str
) -> SiblingTable | None:
    if source is None:
        return None
    return SiblingTable(lambda: read_raw(source, columns, encoding, extra=False).cells, columns)


def read_header(
    path: str | Path | Source, columns: Sequence[Column] = (), *, encoding: str = "utf-8"
) -> list[str]:
    """The names in a table's header, without an unnamed index. `columns` help to find it."""
    source = Source.at(path)
    reader = _reader(source)
    if reader is read_parquet:
        names = parquet_header(source)
    elif reader:
        names = reader(source, (), encoding, True).cells.columns
    else:
        names = open_table(source, columns, encoding).header.names
    return list(locate(names, (), source.label, extra=True))


def read_text(source: Source, columns: Sequence[Column], encoding: str, extra: bool) -> RawTable:
    """The columns as text, in which an empty cell is an empty string."""
    raw = read_raw(source, columns, encoding, extra)
    # A time keeps its offset, so that a copy of the table has the same local hour.
    cells = raw.cells.with_columns(pl.col(pl.Datetime(time_zone="*")).dt.to_string("%F %T%.f%:z"))
    texts = [Column(name, "text", empty=True) for name in cells.columns]
    return replace(raw, cells=type_columns(cells, texts, raw.place))


def read_raw(
    source: Source, columns: Sequence[Column], encoding: str, extra: bool, numbers: bool = False
) -> RawTable:
    """With `numbers`, a CSV file's plain numbers come parsed, which is much quicker.

    That is those among the `columns` or, if none are given, every column with decimal fractions.
    """
    if reader := _reader(source):
        return reader(source, columns, encoding, extra)
    return read_csv(source, columns, encoding, extra, numbers)


def _reader(source: Source) -> Reader | None:
    return READERS.get(Path(source.table().entry.name.lower().removesuffix(".gz")).suffix)

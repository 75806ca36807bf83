"""The one reader of tables, whether they are frames or files of any format."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from competition.core.submission_format import PARQUET
from competition.readers.archives import Source
from competition.readers.columns import LINE, Column, SiblingTable, text_columns, type_columns
from competition.readers.csv import open_table, read_csv
from competition.readers.formats import parquet_header, read_excel, read_json, read_parquet
from competition.readers.frames import Frame, NamedFrame, raw_columns
from competition.readers.header import locate
from competition.readers.parts import parquet_parts
from competition.readers.raw import RawTable

__all__ = ["LINE", "Column", "read_header", "read_table", "read_text", "type_frame"]

TableSource = Source | NamedFrame
FORMATS = {  # any other file is read as CSV
    **dict.fromkeys(PARQUET, "parquet"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "json"),
    **dict.fromkeys([".xlsx", ".xls"], "excel"),
}


def read_table(
    source: Path | TableSource,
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
    raw = read_raw(source, columns, encoding, extra, numbers=True)
    named = {column.name for column in columns}
    others = text_columns(name for name in raw.cells.columns if name not in named)
    table = raw.typed([*columns, *others], sibling, empty)
    return table.with_columns(raw.lines().alias(LINE)) if lines else table


def type_frame(frame: Frame, columns: Sequence[Column], name: str) -> pl.DataFrame:
    return read_table(NamedFrame(frame, name), columns)


def sibling_table(
    source: TableSource | None, columns: Sequence[Column], encoding: str
) -> SiblingTable | None:
    """Its numbers stay text, since parsed ones no longer show their decimal mark."""
    if source is None:
        return None
    return SiblingTable(lambda: read_raw(source, columns, encoding).cells, columns)


def read_header(
    source: Path | TableSource, columns: Sequence[Column] = (), *, encoding: str = "utf-8"
) -> list[str]:
    """The names in a table's header, without an unnamed index. `columns` help to find it."""
    source = Source.at(source) if isinstance(source, Path) else source
    if isinstance(source, NamedFrame):
        names = [name for name, _ in source.columns]
    elif file_format(source) == "csv":
        names = open_table(source, columns, encoding).header.names
    elif file_format(source) == "parquet":
        names = parquet_header(source)
    else:
        names = read_raw(source, (), encoding, extra=True).cells.columns
    return list(locate(names, (), source.label, extra=True))


def read_text(
    source: TableSource, columns: Sequence[Column], encoding: str, extra: bool
) -> pl.DataFrame:
    """The columns as text, in which an empty cell is an empty string."""
    raw = read_raw(source, columns, encoding, extra)
    # A time keeps its offset, so that a copy of the table has the same local hour.
    cells = raw.cells.with_columns(pl.col(pl.Datetime(time_zone="*")).dt.to_string("%F %T%.f%:z"))
    return type_columns(cells, text_columns(cells.columns), raw.place)


def read_raw(
    source: Path | TableSource,
    columns: Sequence[Column],
    encoding: str = "utf-8",
    extra: bool = False,
    numbers: bool = False,
) -> RawTable:
    """With `numbers`, a CSV file's plain numbers come parsed, which is much quicker.

    That is those among the `columns` or, if none are given, every column with decimal fractions.
    """
    if isinstance(source, NamedFrame):
        return raw_columns(source.columns, columns, source.label, extra)
    source = Source.at(source)
    match file_format(source):
        case "parquet":
            return read_parquet(source, columns, extra)
        case "json":
            return read_json(source, columns, encoding, extra)
        case "excel":
            return read_excel(source, columns, extra)
    return read_csv(source, columns, encoding, extra, numbers)


def file_format(source: Source) -> str:
    if parquet_parts(source):
        return "parquet"
    name = source.table().entry.name.lower().removesuffix(".gz")
    return FORMATS.get(Path(name).suffix, "csv")

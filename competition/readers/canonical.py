"""Rewriting a table so that any subset of its rows is read with the same values."""

from collections.abc import Sequence

import polars as pl

from competition.readers.header import locate, usable_name
from competition.readers.table import Column, TableSource, read_header, read_text
from models.errors import InputError

ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[ T][0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?)?$"
ISO_WITH_OFFSET = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9:.]+[-+][0-9:]+$"


def plain_cells(
    source: TableSource,
    columns: Sequence[Column],
    typed: pl.DataFrame,
    encoding: str,
    kept: pl.Series | None = None,
) -> pl.DataFrame:
    """Every column as text, in the file's order, given the `typed` columns read from it.

    Cells stay as they are, except those such as 01/02/2024 and 1.200, which only the whole
    column or the file's separator explains. An empty cell is null. If `typed` has only some of
    the rows, `kept` is their mask.
    """
    header = read_header(source, columns, encoding=encoding)
    if odd := [name for name in header if not usable_name(name)]:
        raise InputError(f"{source.label}: a column cannot be named {odd[0]!r}. Rename it.")
    cells = read_text(source, columns, encoding, extra=True)
    cells = cells if kept is None else cells.filter(kept)
    for column in columns:
        if column.name not in cells.columns or column.kind in ("text", "category"):
            continue
        text, values = cells[column.name], typed[column.name]
        if values.dtype == pl.Datetime:
            kept = text.str.contains(ISO) | text.str.contains(ISO_WITH_OFFSET)
            plain = text.zip_with(kept, values.dt.to_string("%F %T%.f"))
        elif values.dtype == pl.Float64:
            same = (text.cast(pl.Float64, strict=False) == values).fill_null(False)
            plain = text.zip_with(same, values.cast(pl.String).str.strip_suffix(".0"))
        else:
            plain = values.cast(pl.String)
        cells = cells.with_columns(plain.alias(column.name))
    places = locate(header, columns, source.label, extra=True)
    order = sorted(cells.columns, key=lambda name: places.get(name, len(header)))
    return pl.DataFrame([cells[name].replace("", None) for name in order])

"""A submission's bytes: CSV or, by the file's name, Parquet, whose columns have types."""

import io
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import polars as pl

from competition.core.submission_format import SubmissionFormat, is_parquet
from competition.readers.archives import Source
from competition.readers.cells import as_text, located
from competition.readers.formats import parquet_errors
from competition.readers.table import TableSource, file_format, read_raw
from models.errors import InputError

ROW_GROUP = 250_000  # by default it follows the frame's chunks, and so the number of threads


def sample_types(sample: TableSource | None) -> dict[str, pl.DataType]:
    """Those of a Parquet sample's columns."""
    if not isinstance(sample, Source) or file_format(sample) != "parquet":
        return {}
    return dict(read_raw(sample, (), extra=True).cells.schema)


def submission_bytes(table: pl.DataFrame, file: Path, types: Mapping[str, pl.DataType]) -> bytes:
    """`table` holds text, and `types` are the sample's."""
    if not is_parquet(file):
        return table.write_csv().encode()
    typed = pl.DataFrame({c.name: _typed(as_text(c), types.get(c.name)) for c in table})
    typed.rechunk().write_parquet(content := io.BytesIO(), row_group_size=ROW_GROUP)
    return content.getvalue()


def _typed(text: pl.Series, wanted: pl.DataType | None) -> pl.Series:
    """The sample's type or else a plain one, but never one that would change a cell, as of 007."""
    if wanted and wanted.is_nested():
        raise InputError(f"The sample's {text.name} holds lists, which podium writes only as CSV.")
    if wanted in (None, pl.Boolean) and text.str.to_lowercase().is_in(["true", "false"]).all():
        return text.str.to_lowercase() == "true"
    for dtype in filter(None, (wanted, pl.Int64(), pl.Float64())):
        with suppress(pl.exceptions.PolarsError):
            typed = (text.str.to_datetime() if dtype.is_temporal() else text).cast(dtype)
            if as_text(typed).equals(text):
                return typed
    return text


def read_parquet_cells(path: Path, format: SubmissionFormat) -> pl.DataFrame:
    """The header's columns as text. In Parquet, their order does not matter."""
    source = Source.at(path)
    with parquet_errors(source):
        table = pl.read_parquet(source.read_bytes())
    names = [name for name in table.columns if not name.startswith("__index_level_")]  # of pandas
    if sorted(names) != sorted(format.file_header):
        raise InputError(
            f"{path} has the columns {', '.join(names[:30])}. Write {', '.join(format.file_header)}"
            ", with the id as a column and not as an index."
        )
    spelt = {label.lower(): label for label in format.labels}  # a Boolean has no letter case
    table = table.with_columns(pl.col(pl.Boolean).cast(pl.String).replace(spelt))
    with located(lambda row: str(path)):
        return pl.DataFrame({name: as_text(table[name]) for name in format.file_header})

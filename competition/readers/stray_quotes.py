"""A note on valid CSV in which a stray quote may have merged rows."""

import logging

import polars as pl

from competition.readers.columns import LINE

log = logging.getLogger("podium")


def note_merged_rows(table: pl.DataFrame, names: list[str], delimiter: str, file: str) -> None:
    """Point out a field whose first line would end one row, and whose last would start another.

    `table` has every column of the file, under its position.
    """
    # Unless lines outnumber rows, only the last row can have several.
    rows = table if len(table) and table[LINE][-1] - table[LINE][0] >= len(table) else table[-1:]
    for at, column in enumerate(rows.get_columns()[:-1]):
        if column.dtype == pl.String and column.str.contains("\n", literal=True).any():
            first, last = column.str.extract("^(.*)\n"), column.str.extract("\n(.*)$")
            merged = (
                (first.str.count_matches(delimiter, literal=True) == len(names) - at - 1)
                & (last.str.count_matches(delimiter, literal=True) == at)
                & ~(first + last).str.contains(f"{delimiter} ", literal=True)  # as in prose
            )
            if len(names) > 1 and merged.any():
                log.warning(
                    "%s, line %d: the quoted %s runs over lines that look like rows. It is read as "
                    "one field. If its quote is a stray one, remove that.",
                    *(file, rows[LINE][merged.arg_true()[0]], names[at].strip()),
                )

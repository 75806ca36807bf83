"""What the parsers of single columns share."""

from collections.abc import Callable

import polars as pl

# How R, pandas, databases and spreadsheets write "no value". Only numbers and times heed these.
NO_VALUE = [
    *("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "#null!", "none", "\\n"),
    *("?", ".", "-", "--", "–", "—"),
]
# Cells of the same kind in a sibling file, read only if a column's own format is ambiguous.
FormatHint = Callable[[], pl.Series]


def no_hint() -> pl.Series:
    return pl.Series(dtype=pl.String)


class BadCell(Exception):
    """A fault in a row of a column. The caller knows the file and the line."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(cause)
        self.row = row


def refuse(cells: pl.Series, bad: pl.Series, cause: str) -> None:
    """Raise for the first bad cell. `cause` goes on from "price '12x' "."""
    if bad.any():
        row = bad.arg_true()[0]
        raise BadCell(row, f"{cells.name} {shown(cells[row])} {cause}")


def shown(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= 60 else text[:60] + "…")


def only(cells: pl.Series, kept: pl.Series) -> pl.Series:
    """Null where `kept` is not true."""
    return pl.select(pl.when(kept).then(cells)).to_series().alias(cells.name)


def with_value(cells: pl.Series) -> pl.Series:
    return only(cells, ~cells.str.to_lowercase().is_in(NO_VALUE))

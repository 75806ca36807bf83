"""What the parsers of single columns share."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import polars as pl

from models.errors import InputError

# How R, pandas, databases and spreadsheets write "no value". Only numbers and times heed these.
NO_VALUE = [
    *("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "#null!", "none", "\\n"),
    *("?", ".", "-", "--", "–", "—"),
]
YES_NO = (("0", "1"), ("false", "true"), ("no", "yes"), ("f", "t"), ("n", "y"))  # (no, yes)
LABELS = {word: label for pair in YES_NO for label, word in enumerate(pair)}
BOOLEANS = {"true": "1", "True": "1", "TRUE": "1", "false": "0", "False": "0", "FALSE": "0"}
# Cells of the same kind in a sibling file, read only if a column's own format is ambiguous.
FormatHint = Callable[[], pl.Series]


def no_hint() -> pl.Series:
    return pl.Series(dtype=pl.String)


class BadCell(Exception):
    """A fault in a row of a column. The caller knows the file and the line."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(cause)
        self.row = row


@contextmanager
def located(place: Callable[[int], str]) -> Iterator[None]:
    """Turn a BadCell into an InputError. `place` names a row's file and line."""
    try:
        yield
    except BadCell as bad:
        raise InputError(f"{place(bad.row)}: {bad}") from None


def refuse(cells: pl.Series, bad: pl.Series, cause: str) -> None:
    """Raise for the first bad cell. `cause` goes on from "price '12x' "."""
    if bad.any():
        row = bad.arg_true()[0]
        raise BadCell(row, f"{cells.name} {shown(cells[row])} {cause}")


def shown(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= 60 else text[:60] + "…")


def only(cells: pl.Series, mask: pl.Series) -> pl.Series:
    """Null where `mask` is not true."""
    return pl.select(pl.when(mask).then(cells)).to_series().alias(cells.name)


def with_value(cells: pl.Series) -> pl.Series:
    return only(cells, ~cells.str.to_lowercase().is_in(NO_VALUE))


def filled(cells: pl.Series) -> pl.Series:
    """Without spaces around them, and null where nothing is left."""
    stripped = cells.str.strip_chars()
    return only(stripped, stripped != "")


def rewritten(cells: pl.Series, rewrites: Mapping[str, str]) -> pl.Series:
    """In lower case, and with each pattern replaced in turn."""
    texts = cells.str.to_lowercase()
    for pattern, replacement in rewrites.items():
        texts = texts.str.replace(pattern, replacement)
    return texts


def is_readable(values: pl.Series) -> bool:
    """Whether `as_text` takes the column. It does not take images, embeddings or the like."""
    dtype = values.dtype
    return dtype == pl.List(pl.String) or not (dtype.is_nested() or dtype in (pl.Object, pl.Binary))


def as_text(values: pl.Series) -> pl.Series:
    """A column of any type, as a CSV file would hold it."""
    dtype = values.dtype
    if dtype == pl.String:
        return values
    if dtype == pl.List(pl.String):
        return values.list.join(", ")
    if dtype == pl.Duration:
        return as_text(values.dt.total_microseconds() / 1e6)
    if dtype == pl.Time:
        return values.dt.to_string("%T%.f")
    if not is_readable(values):
        raise BadCell(0, f"{values.name} holds {dtype}. Give text, numbers or times.")
    if isinstance(dtype, pl.Datetime):
        return without_zone(values).dt.to_string("%F %T%.f")
    return (values.fill_nan(None) if dtype.is_float() else values).cast(pl.String)


def without_zone(times: pl.Series, local: bool = False) -> pl.Series:
    """In UTC or, if `local`, as the clock showed them."""
    if isinstance(times.dtype, pl.Datetime) and times.dtype.time_zone:
        times = (times if local else times.dt.convert_time_zone("UTC")).dt.replace_time_zone(None)
    return times.cast(pl.Datetime("us"))

"""Pairing the rows of two tables by an id of one or several columns, however each spells it."""

from contextlib import suppress

import numpy as np
import polars as pl

from competition.data.column_kinds import guess_kind
from competition.readers.cells import BadCell, as_text
from competition.readers.columns import Column, type_column
from features.arrays import Array
from features.codes import positions


def key_positions(keys: pl.DataFrame, known: pl.DataFrame) -> Array:
    """The first row of `known` that has each row's key, or -1. Columns pair up in their order.

    007 is 7, and a date is the same in any format, unless that would merge two keys.
    """
    exact = [_exact(table) for table in (keys, known)]
    rows = _first_positions(*exact)
    if (rows < 0).any():
        loose = [pl.DataFrame(map(_loose, table)) for table in exact]
        if all(a.n_unique() == b.n_unique() for a, b in zip(exact, loose, strict=True)):
            return np.where(rows < 0, _first_positions(*loose), rows)
    return rows


def shown_key(keys: pl.DataFrame, row: int) -> str:
    """Such as: city 'sj', week '7'."""
    return ", ".join(f"{cells.name} {as_text(cells)[row] or ''!r}" for cells in keys)


def _first_positions(keys: pl.DataFrame, known: pl.DataFrame) -> Array:
    first = known.select(pl.struct(pl.all()).arg_unique()).to_series()
    return np.append(first.to_numpy().astype(int), -1)[positions(keys, known[first])]


def _exact(keys: pl.DataFrame) -> pl.DataFrame:
    texts = (as_text(cells).fill_null("").str.strip_chars() for cells in keys)
    return pl.DataFrame({str(i): text for i, text in enumerate(texts)})


def _loose(cells: pl.Series) -> pl.Series:
    if guess_kind(cells).kind == "time":
        with suppress(BadCell):
            return as_text(type_column(cells, Column(cells.name, "time", empty=True)))
    return cells.str.to_lowercase().str.replace(r"^0*(\d+?)(?:\.0+)?$", "$1")

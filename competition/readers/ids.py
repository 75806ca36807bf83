"""Ids, which stay text, and the ways in which programs spoil them."""

from collections.abc import Callable

import polars as pl

from competition.readers.categories import without_float_ending
from competition.readers.cells import as_text, filled, refuse, shown
from models.errors import InputError


def parse_ids(cells: pl.Series, empty: bool, item: bool) -> pl.Series:
    """`empty`: a cell may be empty, as a user's may. An `item` is listed in submissions."""
    if cells.dtype.is_float():
        exact, cells = 2**53 if cells.dtype == pl.Float64 else 2**24, cells.fill_nan(None)
        refuse(
            cells,
            (cells.abs() >= exact) | (cells != cells.floor()),
            "is an id that has become a float and may have lost digits. Read the column as "
            "text (in pandas, dtype=str).",
        )
        cells = cells.cast(pl.Int64)
    cells = as_text(cells)
    if cells.cast(pl.UInt64, strict=False).null_count() == cells.null_count():
        return cells
    cells = filled(cells)
    _check_ids(cells, empty, item)
    return without_float_ending(cells) if empty and not item else cells


def check_unique(ids: pl.Series, place: Callable[[int], str]) -> None:
    # Whole numbers in order, as most ids are, need no hashing.
    numbers = ids.cast(pl.Int64, strict=False)
    if not numbers.has_nulls() and (numbers[1:] > numbers[:-1]).all():
        return
    if ids.drop_nulls().n_unique() < ids.count():
        again = (~ids.is_first_distinct() & ids.is_not_null()).arg_true()[0]
        first = place((ids == ids[again]).arg_true()[0]).rpartition(", ")[2]
        raise InputError(
            f"{place(again)}: duplicate {ids.name} {shown(ids[again])}, first seen "
            f"on {first}. Give each row its own, or remove the repeat."
        )


def _check_ids(cells: pl.Series, empty: bool, item: bool) -> None:
    remedy = "Go back to the original file, and keep this column as text."
    refuse(
        cells,
        cells.str.contains(r"^[0-9](?:[.,][0-9]+)?[eE]\+[0-9]+$|^[0-9]\.[0-9]+E[0-9]{2}$"),
        f"is an id that a spreadsheet has rounded to scientific notation. {remedy}",
    )
    if not empty:
        numbers = cells.str.contains(r"^[0-9]+[.,]0+$|^[0-9]{1,3}(?:,[0-9]{3})+$")
        # Among ids such as 1.1 and 1.2, 1.0 is just another.
        if numbers.any() and (numbers | cells.str.contains("^[^.,]*$")).all():
            refuse(cells, numbers, f"is an id that has been rewritten as a number. {remedy}")
    if item:
        refuse(cells, ~cells.str.contains(r"\w"), "is not an id. Correct it, or remove the row.")
        refuse(
            cells,
            cells.str.contains(r"[\s\x1c-\x1f]"),
            "holds white space, which in a submission separates items. Give one id, without any.",
        )

"""Text that a spreadsheet would run as a formula is stored behind an apostrophe."""

import polars as pl

# Text that already has apostrophes there gets one more, so that `unguarded` is an exact inverse.
FORMULA = r"'*\s*[-=+@－＝＋＠]"


def guarded(cells: pl.Series) -> pl.Series:
    """Numbers such as -5 are left alone."""
    number = cells.str.contains(r"^[-+][0-9]+(?:[.,][0-9]+)?$").fill_null(False)
    return cells.zip_with(number, cells.str.replace(f"^({FORMULA})", "'${1}"))


def unguarded(cells: pl.Series) -> pl.Series:
    return cells.str.replace(f"^'({FORMULA})", "${1}")

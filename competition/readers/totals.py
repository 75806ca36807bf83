"""Recognising the row of totals that a spreadsheet's user has left in a table."""

import math
import re

import polars as pl

WORDS = "totals?|totale|totaal|sum|summe|suma|somme|gesamt|gesamtergebnis|итого|合计|合計|总计"
LABEL = re.compile(rf"(?i)(?:\S+ )?(?:sub-?)?(?:{WORDS}|average|mean|count)(?: \S+)?:?")
NUMBER = re.compile(r"(?:[^\w\s]{0,2}|R) ?\d[\d.,'\s]*(?:[eE][-+]?\d+)?[^\w\s]{0,2}|=.+")
MIN_ROWS = 5  # among fewer, a row may be the sum of the others by chance
LAST_ROWS, PROBE_ROWS = 3, 200


def find_total(table: pl.DataFrame) -> int | None:
    """The first such row, at the top or near the end."""
    size = len(table)
    if size < 3 or not table.width:
        return None
    rows = sorted({0, *range(max(size - LAST_ROWS, 0), size)})
    return next((row for row in rows if _is_total(table, row)), None)


def _is_total(table: pl.DataFrame, row: int) -> bool:
    """A row of numbers and gaps, with a word such as Total or else nothing but sums."""
    cells = {name: _text(cell) for name, cell in table.row(row, named=True).items()}
    words = [name for name, cell in cells.items() if cell and not NUMBER.fullmatch(cell)]
    numbers = [name for name, cell in cells.items() if cell and name not in words]
    if not words:
        last = row == len(table) - 1 >= MIN_ROWS and table.width > 1
        return last and bool(numbers) and all(_is_sum(table[name], row) for name in numbers)
    if len(words) > 1 or not LABEL.fullmatch(cells[words[0]]):
        return False
    if table[words[0]].dtype != pl.String or (table[words[0]] == cells[words[0]]).sum() > 1:
        return False
    # "total" may be a real name or query. It is not if the row is also unlike the others.
    others = table.head(PROBE_ROWS).filter(pl.int_range(pl.len()) != row)
    other_cells = {column.name: list(map(_text, column)) for column in others}
    gaps = [name for name, cell in cells.items() if not cell and all(other_cells[name])]
    return (
        all(NUMBER.fullmatch(cell) for cell in other_cells[words[0]])
        or len(gaps) >= max(2, table.width / 3)
        or any(_is_sum(table[name], row) for name in numbers)
    )


def _text(cell: object) -> str:
    return "" if cell is None or cell != cell else str(cell).strip()


def _is_sum(cells: pl.Series, row: int) -> bool:
    if cells.dtype != pl.String and not cells.dtype.is_numeric():
        return False
    numbers = cells.cast(pl.Float64, strict=False).fill_nan(None)
    total, rest = numbers[row], pl.concat([numbers[:row], numbers[row + 1 :]])
    return (
        bool(total)
        and (rest != 0).sum() > 1
        and math.isclose(total, rest.sum(), rel_tol=1e-9)
        and not (rest == total).any()
    )

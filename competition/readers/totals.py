"""Recognising the row of totals that a spreadsheet's user has left in a table."""

import math
import re

import polars as pl

WORDS = "totals?|totale|totaal|sum|summe|suma|somme|gesamt|gesamtergebnis|итого|合计|合計|总计"
LABEL = re.compile(rf"(?i)(?:\S+ )?(?:sub-?)?(?:{WORDS}|average|mean|count)(?: \S+)?:?")
NUMBER = re.compile(r"(?:[^\w\s]{0,2}|R) ?\d[\d.,'\s]*(?:[eE][-+]?\d+)?[^\w\s]{0,2}|=.+")


def is_total(table: pl.DataFrame, row: int) -> bool:
    """Whether a row holds numbers, gaps and one word such as Total, and is unlike the others."""
    cells = {name: _text(cell) for name, cell in table.row(row, named=True).items()}
    words = [name for name, cell in cells.items() if cell and not NUMBER.fullmatch(cell)]
    if len(table) < 3 or len(words) != 1 or not LABEL.fullmatch(cells[words[0]]):
        return False
    others = table.filter(pl.int_range(pl.len()) != row)
    first = {column.name: list(map(_text, column)) for column in others.head(200)}
    gaps = [name for name, cell in cells.items() if not cell and all(first[name])]
    return cells[words[0]] not in first[words[0]] and (
        all(map(NUMBER.fullmatch, first[words[0]]))
        or len(gaps) >= max(2, table.width / 3)
        or any(_is_sum(cell, others[name]) for name, cell in cells.items())
    )


def _text(cell: object) -> str:
    return "" if cell is None or cell != cell else str(cell).strip()


def _is_sum(cell: str, others: pl.Series) -> bool:
    if not re.fullmatch(r"-?[0-9]+(?:\.[0-9]+)?", cell):
        return False
    numbers = others.cast(pl.Float64, strict=False).fill_nan(None)
    return (numbers != 0).sum() > 1 and math.isclose(float(cell), numbers.sum())

"""A table before it is typed, from whatever source."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from competition.readers.columns import Column, SiblingTable, type_columns
from models.errors import InputError

TOTALS = "totals?|totale|totaal|sum|summe|suma|somme|gesamt|gesamtergebnis|итого|合计|合計|总计"
TOTAL_LABEL = re.compile(rf"(?i)(?:\S+ )?(?:sub-?)?(?:{TOTALS}|average|mean|count)(?: \S+)?:?")
NUMBER = re.compile(r"(?:[^\w\s]{0,2}|R) ?\d[\d.,'\s]*(?:[eE][-+]?\d+)?[^\w\s]{0,2}|=.+")


@dataclass(frozen=True)
class RawTable:
    label: str  # its name in messages
    cells: pl.DataFrame  # text, or of the types that the source gives them
    lines: Callable[[], pl.Series]  # each row's line, which is mostly needed only for an error
    delimiter: str = ","  # a hint at the decimal mark
    unit: str = "line"  # what `lines` counts
    # What a frame or a Parquet file declares: the categorical columns, and the levels of those
    # that are ordered.
    categories: frozenset[str] = frozenset()
    orders: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def place(self, row: int) -> str:
        return f"{self.label}, {self.unit} {self.lines()[row]}"

    def select(self, positions: Mapping[str, int], delimiter: str) -> "RawTable":
        """The columns at these positions, under their names."""
        if self.cells.is_empty():
            return replace(self, cells=pl.DataFrame(schema=dict.fromkeys(positions, pl.String)))
        named = {name: self.cells.to_series(i) for name, i in positions.items()}
        return replace(self, cells=pl.DataFrame(named), delimiter=delimiter)

    def filter(self, mask: pl.Series) -> "RawTable":
        """Those rows, which keep their lines."""
        return replace(self, cells=self.cells.filter(mask), lines=lambda: self.lines().filter(mask))

    def check_rows(self, empty: bool = False) -> None:
        """Refuse a total in the first or last row and, unless `empty`, a table without rows."""
        if self.cells.is_empty() and not empty:
            raise InputError(f"{self.label} has a header and no rows.")
        for row in (0, len(self.cells) - 1) if len(self.cells) else ():
            if _is_total(self.cells, row):
                raise InputError(
                    f"{self.place(row)}: this is a spreadsheet's total, and not a row of data. "
                    "Remove it."
                )

    def typed(
        self, columns: Sequence[Column], sibling: SiblingTable | None = None, empty: bool = False
    ) -> pl.DataFrame:
        self.check_rows(empty)
        return type_columns(self.cells, columns, self.place, self.delimiter, sibling)

    def as_sibling(self, columns: Sequence[Column]) -> SiblingTable:
        return SiblingTable(lambda: self.cells, columns)


def _is_total(table: pl.DataFrame, row: int) -> bool:
    """Whether a row holds numbers, blanks and one word such as Total, unlike the other rows."""
    cells = {name: _text(cell) for name, cell in table.row(row, named=True).items()}
    words = [name for name, cell in cells.items() if cell and not NUMBER.fullmatch(cell)]
    if len(table) < 3 or len(words) != 1 or not TOTAL_LABEL.fullmatch(cells[words[0]]):
        return False
    others = table.filter(pl.int_range(pl.len()) != row)
    first = {column.name: list(map(_text, column)) for column in others.head(200)}
    blanks = [name for name, cell in cells.items() if not cell and all(first[name])]
    return cells[words[0]] not in first[words[0]] and (
        all(map(NUMBER.fullmatch, first[words[0]]))
        or len(blanks) >= max(2, table.width / 3)
        or any(_is_sum(cell, others[name]) for name, cell in cells.items())
    )


def _text(cell: object) -> str:
    return "" if cell is None or cell != cell else str(cell).strip()


def _is_sum(cell: str, others: pl.Series) -> bool:
    if not re.fullmatch(r"-?[0-9]+(?:\.[0-9]+)?", cell):
        return False
    numbers = others.cast(pl.Float64, strict=False).fill_nan(None)
    return (numbers != 0).sum() > 1 and math.isclose(float(cell), numbers.sum())

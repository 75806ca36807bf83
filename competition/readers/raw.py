"""A table before it is typed, from whatever source."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from competition.readers.columns import Column, SiblingTable, type_columns
from competition.readers.totals import is_total
from models.errors import InputError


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

    def columns(self) -> list[pl.Series]:
        return self.cells.get_columns()

    def refuse_empty(self) -> None:
        if self.cells.is_empty():
            raise InputError(f"{self.label} has a header and no rows.")

    def refuse_total(self) -> None:
        for row in (0, len(self.cells) - 1) if len(self.cells) else ():
            if is_total(self.cells, row):
                raise InputError(
                    f"{self.place(row)}: this is a spreadsheet's total, and not a row of data. "
                    "Remove it."
                )

    def typed(self, columns: Sequence[Column], sibling: SiblingTable | None = None) -> pl.DataFrame:
        self.refuse_total()
        return type_columns(self.cells, columns, self.place, self.delimiter, sibling)

    def as_sibling(self, columns: Sequence[Column]) -> SiblingTable:
        return SiblingTable(lambda: self.cells, columns)

"""The shape of a contest's submission, and the cells of a file that claims to have it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from features.arrays import Array
from models.errors import InputError

UNNAMED = "(unnamed)"  # stands for an id column whose name in the header is empty
# An id of several columns is held as one: with this between their names, and commas between cells.
JOINT = "\x1f"
PARQUET = (".parquet", ".pq")


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in PARQUET


def join_ids(table: pl.DataFrame, parts: Sequence[str]) -> pl.DataFrame:
    """The table with one column in the place of the id's."""
    cells = (table[name].str.replace_all(",", JOINT) for name in parts)
    ids = pl.select(pl.concat_str(*cells, separator=",").alias(JOINT.join(parts))).to_series()
    return table.drop(parts).insert_column(min(map(table.get_column_index, parts)), ids)


def split_ids(ids: pl.Series, names: Sequence[str]) -> pl.DataFrame:
    parts = ids.str.splitn(",", len(names)).struct.rename_fields(names).struct.unnest()
    return parts.select(pl.all().str.replace_all(JOINT, ","))


@dataclass(frozen=True)
class SubmissionFormat:
    header: tuple[str, ...]
    id: str | None
    columns: tuple[str, ...]  # the predicted ones, in the order of the classes or the targets
    form: str  # what they hold, in a word of the task's own, such as "label"
    numeric: bool = True  # whether they hold numbers
    names: tuple[str, ...] = ()  # the classes or the targets
    labels: tuple[str, ...] = ()  # the classes, as the host spells them
    k: int = 1  # the most answers in a row
    list_format: str = ""  # where a cell holds several right labels: how it lists a and b
    minimum: float | None = None  # the lowest value that the host takes
    padded: bool = False  # whether a name in the header may have spaces around it, as in samples
    label_metric: str = ""  # where a label stands beside its probability: what it is chosen for

    @property
    def id_parts(self) -> list[str]:
        """The id's columns, if it has several."""
        return self.id.split(JOINT) if self.id and JOINT in self.id else []

    @property
    def file_header(self) -> list[str]:
        """The header as a file spells it."""
        return ["" if n == UNNAMED else n for name in self.header for n in name.split(JOINT)]


@dataclass(frozen=True)
class Cells:
    """A column of a file, as text, with each cell's line."""

    path: Path
    text: pl.Series
    lines: pl.Series

    def refuse(self, wrong: pl.Series | Array, cause: str) -> None:
        """Raise at the first wrong cell, if any. `cause` may show the cell as {}."""
        if wrong.any():
            row = int(pl.Series(wrong).arg_true()[0])
            shown = repr(self.text[row][:60])
            raise InputError(f"{self.place(row)}: {cause.replace('{}', shown)}")

    def place(self, row: int) -> str:
        return f"{self.path}, {'row' if is_parquet(self.path) else 'line'} {self.lines[row]}"

    def numbers(self, remedy: str) -> pl.Series:
        values = self.text.str.strip_chars().cast(pl.Float64, strict=False)
        self.refuse(~values.is_finite().fill_null(False), f"{{}} is not a number. {remedy}")
        return values

"""The side tables as a user's feature steps get them."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import polars as pl

from competition.core.dataset import Dataset
from features.tables.linked import IS_TEST, SideTable
from models.errors import unknown

if TYPE_CHECKING:
    import pandas as pd


class UserTables(Mapping[str, "pd.DataFrame"]):
    """pandas frames by name, each read when it is asked for. Keys have the rows' own types."""

    def __init__(self, data: Dataset) -> None:
        self.tables, self.types = data.tables, data.train.schema

    def __getitem__(self, name: str) -> "pd.DataFrame":
        if name not in self.tables:
            raise KeyError(str(unknown("side table", name, self.tables)))
        table = self.tables[name]
        rows = table.read().drop(IS_TEST, strict=False).cast({pl.Categorical: pl.String})
        pairs = zip(table.key, table.on, strict=True)
        numbers = [key for key, on in pairs if self.types.get(on) == pl.Float64]
        rows = rows.with_columns(pl.col(numbers).cast(pl.Float64, strict=False))
        return rows.collect().to_pandas()

    def __iter__(self) -> Iterator[str]:
        return iter(self.tables)

    def __len__(self) -> int:
        return len(self.tables)


def takes_tables(function: Callable[..., object]) -> bool:
    try:
        return "tables" in inspect.signature(function).parameters
    except (TypeError, ValueError):  # not every callable has a signature
        return False


def tables_for(function: Callable[..., object], data: Dataset) -> dict[str, UserTables]:
    """The keyword argument, for a function that has it."""
    return {"tables": UserTables(data)} if takes_tables(function) else {}


def in_memory(data: Dataset) -> Mapping[str, SideTable]:
    """The tables in a form that can travel to other processes, and is read only once."""
    return {
        name: replace(table, read=table.read().collect().lazy, children=())
        for name, table in data.tables.items()
    }

"""The side tables as a user's feature steps get them."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from competition.core.dataset import Dataset
from competition.data.time_columns import DATE_SUFFIX
from features.arrays import Array
from features.periods import as_floats
from features.tables.aggregates import column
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


def as_of_fold(data: Dataset, training: Array, visible: Array) -> Mapping[str, SideTable]:
    """The tables without their rows after the `visible` training rows' last cut-off.

    One that ends before the test rows do ends as much earlier here, but not before `training` does.
    """
    name = data.contest.cutoff or data.contest.roles.time
    if not (name and any(table.time for table in data.tables.values())):
        return data.tables
    rows = (data.base or data).every_row
    cutoffs = as_floats(rows.get_column(name + DATE_SUFFIX, default=rows[name]))
    own = cutoffs[: len(data.train)]
    trained, end, last = map(_latest, (own[training], own[visible], cutoffs))

    def read(table: SideTable, time: str) -> pl.LazyFrame:
        side = table.read()
        times = as_floats(column(side, time))
        limit = np.clip(_latest(times) - (last - end), trained, end)
        return side.collect().filter(~(times > limit)).lazy()

    return {
        key: replace(table, read=partial(read, table, table.time)) if table.time else table
        for key, table in data.tables.items()
    }


def _latest(times: Array) -> float:
    return float(np.fmax.reduce(times, initial=-np.inf))

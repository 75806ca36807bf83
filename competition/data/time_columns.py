"""The time columns that can be settled only once the training and test rows are both read."""

from dataclasses import replace

import polars as pl

from competition.core.dataset import Dataset
from competition.data.sources import has_local_times
from competition.readers.columns import Column
from competition.readers.raw import RawTable
from competition.readers.times import from_unix, has_offsets
from features.periods import time_unit
from features.tabular.parts import UTC_SUFFIX
from models.errors import InputError

MIN_UNIX_TIME = 1e8  # seconds, in 1973
DATE_SUFFIX = " (date)"  # of the typed copy of an id that is a date


def with_time_columns(data: Dataset, tables: list[RawTable]) -> Dataset:
    """`tables` are the cells that the training rows and any test rows were typed from."""
    roles = data.contest.roles
    source, local = roles.time, has_local_times(data.contest)
    if roles.id and roles.id in (*roles.dates, roles.time):
        # The id stays text, for the submission, and gets a typed copy.
        name = roles.id + DATE_SUFFIX
        column = Column(roles.id, "time", numeric=roles.id == roles.time, local=local)
        dates = tuple(name if date == roles.id else date for date in roles.dates)
        roles = replace(roles, dates=dates, time=name if roles.time == roles.id else roles.time)
        data = with_columns(data, _read(tables, column).alias(name))
    for name in filter(None, (roles.time, roles.query_time)):
        times = _joined([rows[name] for rows in (data.train, data.test) if rows is not None])
        if roles.query and times.dtype == pl.Float64:
            times = as_dates(times)
        data = with_columns(data, times)
    if local and source and roles.time and any(has_offsets(t.cells[source]) for t in tables):
        # Local times with several offsets are out of order, so a copy in UTC takes the time role.
        utc = _read(tables, Column(source, "time", empty=True)).alias(roles.time + UTC_SUFFIX)
        if (data.every_row[roles.time] - utc).drop_nulls().n_unique() > 1:
            dates = tuple(dict.fromkeys([*roles.dates, roles.time]))
            data, roles = with_columns(data, utc), replace(roles, time=utc.name, dates=dates)
    return replace(data, contest=replace(data.contest, roles=roles))


def as_dates(times: pl.Series) -> pl.Series:
    """From numbers that count from 1970, in the unit that their size suggests."""
    return from_unix(times, time_unit(times))


def _read(tables: list[RawTable], column: Column) -> pl.Series:
    """One column of all tables, typed again."""
    siblings = [table.as_sibling([column]) for table in tables]
    pairs = zip(tables, reversed(siblings), strict=True)
    return _joined([table.typed([column], sibling)[column.name] for table, sibling in pairs])


def _joined(parts: list[pl.Series]) -> pl.Series:
    """The training rows' times, and then the test rows'."""
    dtypes = {part.dtype for part in parts if part.count()} or {parts[0].dtype}
    if len(dtypes) > 1:
        raise InputError(
            f"{parts[0].name} holds dates in one of the training and test rows, and plain numbers "
            "in the other. Write both in the same way."
        )
    return pl.concat([part.cast(*dtypes) for part in parts])


def with_columns(data: Dataset, *columns: pl.Series) -> Dataset:
    """Each holds the training rows' values, and then the test rows'."""
    count = len(data.train)
    test = None if data.test is None else data.test.with_columns(c[count:] for c in columns)
    return replace(data, train=data.train.with_columns(c[:count] for c in columns), test=test)

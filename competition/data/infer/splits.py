"""How the organiser set the test rows apart, which the folds should mirror."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from competition.core import shift
from competition.core.shift import MIN_GROUPS, MIN_SHARED
from competition.data.infer.names import IDS, named, names_a, names_a_group
from competition.data.infer.tables import Tables
from competition.readers.cells import as_text
from competition.readers.columns import Kind
from features.arrays import Array
from models.errors import InputError

PERIODS = "months?|mon|mo|mnth|weeks?|wk|quarter|qtr"


@dataclass(frozen=True)
class Group:
    name: str | None  # the column of users or the like
    new: bool  # whether the test rows' groups are not among the training rows'


def find_time(tables: Tables, kinds: dict[str, Kind]) -> list[str]:
    """The column by which the test rows are later, or a year and its month. Dates come first."""
    if tables.test is None:
        return []
    columns = {name: _both(tables, name, kind) for name, kind in kinds.items() if kind == "time"}

    def times(*names: str) -> list[Array]:
        return np.split(shift.as_times([columns[name] for name in names]), [tables.train.size])

    if dates := [name for name in columns if shift.are_later(*times(name))]:
        return dates[:1]
    numbers = [name for name, kind in kinds.items() if kind in ("number", "category")]
    columns = {name: _both(tables, name, "number") for name in numbers if _rises(tables, name)}
    later = [
        [name]
        for name in columns
        if shift.are_later(*times(name)) and _orders_rows(tables, name, times(name)[0])
    ]
    for year in [name for name in columns if columns[name].is_between(1900, 2100).all()]:
        train, test = times(year)
        # A year that both files share shows which column divides it. Otherwise only a name can.
        divided = np.nanmax(train, initial=0) == np.nanmin(test, initial=np.inf)
        for part in (
            name for name in numbers if name != year and (divided or named(name, PERIODS))
        ):
            columns[part] = _both(tables, part, "number")
            train, test = times(year, part)
            within = columns[part].count() and columns[part].is_between(0, 366).all()
            if within and shift.are_later(train, test) and np.nanmax(train) < np.nanmin(test):
                later.append([year, part])

    # A running total or a price may rise too, but only the time parts the two files cleanly.
    def evidence(names: list[str]) -> tuple[bool, bool, int]:
        train, test = times(*names)
        whole = bool(np.nansum(train % 1) == 0)
        return np.nanmax(train) < np.nanmin(test), whole, len(names)

    return max(later, key=evidence, default=[])


def _orders_rows(tables: Tables, name: str, times: Array) -> bool:
    """New patients get higher numbers too. Such an id is a time only if the target drifts by it."""
    if not (names_a_group(name) or names_a(name, IDS)) or named(name, PERIODS):
        return True
    hidden = (tables.train.text(n) for n in tables.train.names if not tables.known_at_test(n))
    return any(shift.drifts(times, target) for target in hidden)


def _both(tables: Tables, name: str, kind: Kind) -> pl.Series:
    """The training rows' values and then the test rows', or nulls if they are not of that kind."""
    train, test = tables.train, tables.test
    assert test is not None
    try:
        return pl.concat(
            [train.typed(name, kind, sibling=test), test.typed(name, kind, sibling=train)]
        )
    except InputError:
        return pl.repeat(None, train.size + test.size, dtype=pl.Float64, eager=True)


def _rises(tables: Tables, name: str) -> bool:
    """A quick look that rules out most columns: whether a few test values are high ones."""
    assert tables.test is not None
    train, test = (
        table[name].gather_every(table.size // 50 + 1).cast(pl.Float64, strict=False).to_numpy()
        for table in (tables.train, tables.test)
    )
    train, test = np.sort(train[~np.isnan(train)]), np.sort(test[~np.isnan(test)])
    if not len(train) or not len(test):
        return False
    return bool(test[len(test) // 5] >= train[2 * len(train) // 3] and test[-1] > train[0])


def find_group(tables: Tables, kinds: dict[str, Kind]) -> Group:
    """Without test rows, groups are taken to be new, so that no score is inflated."""
    ranked: dict[Group, tuple[bool, bool, int]] = {}
    for name, kind in kinds.items():
        by_name = names_a_group(name)
        if kind != "category" and not (kind == "number" and (by_name or names_a(name, IDS))):
            continue
        if not by_name and _mostly_seen(tables, name):
            continue
        groups = tables.train.text(name)
        if not MIN_GROUPS <= groups.n_unique() < groups.count():
            continue
        new = _are_new(groups, tables.test.text(name) if tables.test else None, by_name)
        if new or by_name:  # of nested groups, the largest keep all others together too
            ranked[Group(name, new)] = new, by_name, -groups.n_unique() * new
    return max(ranked, key=ranked.__getitem__, default=Group(None, False))


def _mostly_seen(tables: Tables, name: str) -> bool:
    """A quick look that rules out most columns."""
    if tables.test is None:
        return True
    train, test = (as_text(table[name].head(1000)) for table in (tables.train, tables.test))
    return test.is_in(train.implode()).sum() > len(test) / 2


def _are_new(train: pl.Series, test: pl.Series | None, by_name: bool) -> bool:
    """Whether test rows meet their group in training far less often than training rows do."""
    distinct = train.drop_nulls().unique()
    seen = test.is_in(distinct.implode()).sum() / len(test) if test is not None else 1 - by_name
    if test is not None and len(test) < MIN_GROUPS and not by_name:
        return False
    shared = int(train.drop_nulls().is_duplicated().sum()) / len(train)
    return bool(shared >= MIN_SHARED and seen <= shared * (1 - shift.ALL_NEW))

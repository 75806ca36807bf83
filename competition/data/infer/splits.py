"""Which columns hold the time and the groups by which the host set the test rows apart."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from competition.core import shift
from competition.data.infer.tables import Tables
from competition.data.names import IDS, PERIODS, TIMES, named, names_a, names_a_group
from competition.readers.columns import Kind
from features.arrays import Array
from features.time_parts import as_numbers, as_times
from models.errors import InputError

MAX_SERIAL_STEP = 100
MAX_PARTS = 4  # a year, a month, a day and an hour


@dataclass(frozen=True)
class Group:
    name: str | None  # the column of users or the like
    new: bool  # whether the test rows' groups are not among the training rows'


def find_time(tables: Tables, kinds: dict[str, Kind]) -> list[str]:
    """The column by which the test rows are later, or parts such as a year and its month."""
    if tables.test is None:
        return []
    column = cache(lambda name: _both(tables, name, kinds[name]))
    numbers = [name for name, kind in kinds.items() if kind in ("number", "category")]
    few_rows = tables.test.size < shift.MIN_TEST_ROWS

    def times(names: list[str]) -> list[Array]:
        return np.split(as_times([column(name) for name in names]), [tables.train.size])

    def distance(names: list[str]) -> float:
        """From the last training row to the first test row."""
        train, test = times(names)
        return float(np.nanmin(test, initial=np.inf) - np.nanmax(train, initial=-np.inf))

    def with_a_part(names: list[str]) -> Iterator[list[str]]:
        """A year that both files share shows which column divides it. Otherwise only a name can."""
        shared, is_year = distance(names) == 0, column(names[0]).is_between(1900, 2100).all()
        if len(names) == MAX_PARTS or (few_rows and not named(names[0], TIMES)):
            return
        for part in numbers:
            if part not in names and (shared or (is_year and named(part, PERIODS))):
                within = column(part).count() and column(part).is_between(0, 366).all()
                if within and distance([*names, part]) >= 0 and (shared or len(names) == 1):
                    yield [*names, part]

    def is_time(names: list[str]) -> bool:
        """Serial numbers and new patients' ids rise too. They count only if the target drifts."""
        name, (train, test) = names[0], times(names)
        if not shift.are_later(train, test):
            return False
        is_id = names_a_group(name) or names_a(name, IDS) or is_worded(tables, name)
        is_serial = np.isin(np.diff(np.sort(train)), range(1, MAX_SERIAL_STEP)).all()
        doubtful = few_rows or is_id or is_serial
        if named(name, TIMES) or not doubtful:
            return True
        hidden = (tables.train.text(n) for n in tables.train.names if not tables.known_at_test(n))
        return any(shift.drifts(train, target) for target in hidden)

    def evidence(names: list[str]) -> tuple[bool, bool, int]:
        """A running total or a price may rise too, but only the time separates the files."""
        return distance(names) > 0, bool(np.nansum(times(names)[0] % 1) == 0), len(names)

    for name, kind in kinds.items():
        if kind == "time" and shift.are_later(*times([name])):
            return [name]
    rising = [name for name in numbers if _rises(tables, name) and column(name).count()]
    candidates = (names for name in rising for names in _extended([name], with_a_part))
    return max(filter(is_time, candidates), key=evidence, default=[])


def _extended(
    names: list[str], longer: Callable[[list[str]], Iterator[list[str]]]
) -> Iterator[list[str]]:
    """A closure that called itself would be a reference cycle, and keep the tables in memory."""
    yield names
    for more in longer(names):
        yield from _extended(more, longer)


def find_series(tables: Tables, kinds: dict[str, Kind]) -> tuple[str, str] | None:
    """The time and the series, where each series' test rows follow a cut-off of its own."""
    if tables.test is None or tables.test.size < shift.MIN_TEST_ROWS:
        return None
    times = {
        name: np.split(as_times([_both(tables, name, kind)]), [tables.train.size])
        for name, kind in kinds.items()
        if kind == "time" or (kind == "number" and named(name, TIMES))
    }
    for name in _keys(kinds) if times else ():
        keys = pl.concat(tables.texts(name))
        # Hashes are quicker than exact codes, and a few collisions do not change the answer.
        series = (keys.hash() % (8 * len(keys))).cast(pl.Int64).to_numpy()
        for time, (train, test) in times.items():
            if name != time and shift.since_cut_offs(train, test, series):
                return time, name
    return None


def find_group(tables: Tables, kinds: dict[str, Kind]) -> Group:
    """Without test rows, groups are taken to be new, so that no score is inflated."""
    new, known = {}, []
    for name in _keys(kinds):
        by_name = names_a_group(name)
        if not (tables.test or by_name):
            continue
        groups = tables.train.text(name)
        if tables.test and tables.test.size >= shift.MIN_TEST_ROWS:
            is_new = shift.new_share(groups, tables.test.text(name)) >= shift.ALL_NEW
        else:
            met = tables.test and tables.test.text(name).is_in(groups.implode()).any()
            is_new = by_name and not met and shift.are_groups(groups)
        if is_new:  # of nested groups, the largest keep all others together too
            new[name] = groups.n_unique(), not by_name
        elif by_name and shift.MIN_GROUPS <= groups.n_unique() < groups.count():
            known.append(name)
    if new:
        return Group(min(new, key=new.__getitem__), True)
    return Group(known[0] if known else None, False)


def is_worded(tables: Tables, name: str) -> bool:
    """Whether a time or a part of one is written like March or week_12."""
    return bool(tables.train.text(name).head(100).str.contains(r"^\pL").mean() == 1)


def _keys(kinds: dict[str, Kind]) -> list[str]:
    """The columns that may name a group or a series."""
    return [
        name
        for name, kind in kinds.items()
        if kind == "category" or (kind == "number" and (names_a_group(name) or names_a(name, IDS)))
    ]


def _both(tables: Tables, name: str, kind: Kind) -> pl.Series:
    """The training rows' values and then the test rows', as dates or as numbers."""
    try:
        return pl.concat(tables.typed(name, "time" if kind == "time" else "number"))
    except InputError:
        return as_numbers(pl.concat(tables.texts(name)))


def _rises(tables: Tables, name: str) -> bool:
    """A quick look that rules out most columns: whether a few test values are high ones."""
    assert tables.test is not None
    train, test = (
        as_numbers(table[name].gather_every(table.size // 50 + 1)).to_numpy()
        for table in (tables.train, tables.test)
    )
    train, test = np.sort(train[~np.isnan(train)]), np.sort(test[~np.isnan(test)])
    if not len(train) or not len(test):
        return False
    return bool(test[len(test) // 5] >= train[2 * len(train) // 3] and test[-1] > train[0])

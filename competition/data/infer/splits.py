"""How the organiser set the test rows apart, which the folds should mirror."""

from dataclasses import dataclass

import polars as pl

from competition.data.infer.names import IDS, names_a, names_a_group
from competition.data.infer.tables import Tables
from competition.readers.cells import as_text
from competition.readers.columns import Kind

MIN_GROUPS = 10  # age groups and the like are fewer, and are categories
MIN_TIMES = 6  # forward folds need different times
MIN_SHARED = 0.2  # share of rows that have company in their group, from which groups matter


@dataclass(frozen=True)
class Group:
    name: str | None  # the column of users or the like
    new: bool  # whether the test rows' groups are not among the training rows'


def find_time(tables: Tables, dates: list[str]) -> str | None:
    """The first date by which the test rows are later than the training rows."""
    train, test = tables.train, tables.test
    for name in dates if test else ():
        assert test is not None
        times = train.typed(name, "time", sibling=test)
        if not times.has_nulls() and times.n_unique() >= MIN_TIMES:
            later = test.typed(name, "time", sibling=train) >= times.sort()[len(times) * 9 // 10]
            if later.sum() >= 0.9 * len(later):
                return name
    return None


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
    if seen > 0.25 or (test is not None and len(test) < MIN_GROUPS and not by_name):
        return False
    shared = train.drop_nulls().is_duplicated().sum() / len(train)
    return bool(shared >= MIN_SHARED and seen <= shared / 4)

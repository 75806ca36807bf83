"""Lists that a table holds in numbered columns, such as part_1, amount_1, part_2, amount_2."""

import re
from collections import defaultdict
from collections.abc import Iterable

import polars as pl

MIN_LENGTH = 3  # two numbered columns are rather two roles, such as the teams of a match
MAX_REPEATED, MIN_SHARED = 0.5, 0.1


def numbered(names: Iterable[str]) -> dict[str, dict[int, str]]:
    """By stem and then by number, the columns that may make a list.

    Example:
        >>> numbered(["part_1", "part_2", "part_3", "weight"])
        {'part': {1: 'part_1', 2: 'part_2', 3: 'part_3'}}
    """
    names, families = list(names), defaultdict[str, dict[int, str]](dict)
    for name in names:
        if match := re.fullmatch(r"(.*[^\W\d_])[ _.-]?(\d{1,3})", name):
            families[match[1]][int(match[2])] = name
    return {
        stem: dict(sorted(columns.items()))
        for stem, columns in families.items()
        if len(columns) >= MIN_LENGTH and stem not in names
    }


def draw_on_one_set(columns: pl.DataFrame) -> bool:
    """Whether the first two columns share many values, but seldom have the same one in a row."""
    first, second = (column.cast(pl.String) for column in columns[:, :2])
    values = second.drop_nulls()
    if values.is_empty() or first.n_unique() <= columns.width:
        return False
    shared = values.unique().is_in(first.implode()).sum() >= MIN_SHARED * values.n_unique()
    return shared and (first == second).sum() <= MAX_REPEATED * len(values)


def is_list(columns: pl.DataFrame) -> bool:
    """Whether they are also filled from the left, and some rows end early."""
    filled = columns.select(pl.all().is_not_null()).to_numpy()
    gaps = (filled[:, 1:] > filled[:, :-1]).any(axis=1).mean()
    return bool(gaps < 0.01 and not filled.all() and draw_on_one_set(columns))


def unpivot(
    rows: pl.LazyFrame, stem: str, families: dict[str, dict[int, str]], kept: list[str]
) -> pl.DataFrame:
    """A row for each item of the list, with a column for each family and the `kept` ones."""
    parts = [
        rows.select(*kept, **{name: columns[i] for name, columns in families.items()})
        for i in families[stem]
    ]
    return pl.concat(parts).drop_nulls(stem).collect()

"""A contest's side tables, and the Dataset with their features."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from competition.core.contest import Contest
from competition.core.dataset import Dataset
from competition.core.links import Link
from competition.data.config import LISTS
from competition.data.side_files import SideFiles, compact
from competition.data.sources import link_columns
from competition.data.time_columns import DATE_SUFFIX, MIN_UNIX_TIME, as_dates, with_columns
from competition.readers.archives import table_stem
from competition.readers.columns import Kind
from competition.readers.frames import Frame, NamedFrame
from competition.readers.header import name_key
from competition.readers.ids import parse_ids
from competition.readers.table import TableSource
from competition.tasks import TASKS
from features.arrays import Array
from features.tables.linked import IS_TEST, SideTable, side_features
from features.tables.lists import numbered
from features.tables.times import CUTOFF
from models.errors import InputError

log = logging.getLogger("podium")
# A feature is of no use if far fewer test rows than training rows have it.
MIN_TEST_SHARE, MIN_EXPECTED_ROWS = 0.1, 20
LABEL_TOLERANCE = 0.02  # of the labels' deviation, which allows for rounding


def with_tables(data: Dataset, sources: Mapping[str, TableSource], join: bool = True) -> Dataset:
    """The data with the features of its side tables. Without `join` they are not read."""
    contest = data.contest
    if not contest.tables:
        return data
    keys_alone = [
        name for name in link_columns(contest, data.train.columns) if _no_role(data, name)
    ]
    test = None if data.test is None else data.test.drop(keys_alone)
    main = replace(data, train=data.train.drop(keys_alone), test=test)
    if not join:
        return replace(data, main=main)
    rows = _main_keys(data)
    tables = _children(contest, None, rows.schema, sources)
    features = side_features(rows, tables)
    features = pl.DataFrame([c for c in features if _is_usable(c, len(data.train))])
    if leaks := [column.name for column in features if _is_target_encoding(column, data.labels)]:
        log.warning("Left out %s: it is the mean of the training labels.", ", ".join(leaks))
    features = features.drop(leaks).with_columns(pl.col(pl.String).fill_null(""))
    roles, kinds = contest.roles, {column.name: _kind(column) for column in features}
    text, numbers, categories, dates = (
        (*getattr(roles, role), *(name for name in kinds if kinds[name] == kind))
        for role, kind in LISTS.items()
    )
    roles = replace(roles, text=text, numbers=numbers, categories=categories, dates=dates)
    data = with_columns(data, *features.cast({pl.Categorical: pl.String}))
    every = {table.name: table for top in tables for table in top.family()}
    # A second hop's feature has both tables in its name, and belongs to the last.
    origins = {n: [t for t in n.split(".")[:-1] if t in every][-1] for n in features.columns}
    if idle := [t.name for t in tables if not {s.name for s in t.family()} & {*origins.values()}]:
        log.info("No feature comes from %s.", ", ".join(idle))
    contest = replace(contest, roles=roles)
    if "model" not in contest.keys:
        model = TASKS[contest.task].defaults.model(roles, len(data.classes))
        contest = replace(contest, model=model)
    return replace(data, contest=contest, main=main, tables=every, origins=origins)


def with_side_columns(
    data: Dataset, rows: pl.DataFrame, ids: pl.Series | None, is_test: Array
) -> pl.DataFrame:
    """Extra rows with the features of those side tables whose keys they have."""
    contest, count = data.contest, len(data.every_row)
    keyed = rows.with_columns([] if ids is None else [ids])
    # The contest's rows go with them, since they decide which features there are.
    keys = _main_keys(replace(data, train=pl.concat([data.every_row, keyed]), test=None))
    keys = keys.with_columns(
        pl.Series(IS_TEST, np.append(np.arange(count) >= len(data.train), is_test))
    )
    absent = [column.name for column in keys[count:] if not column.count()]
    links = [link for link in contest.tables if not link.parent]
    unlinked = tuple(f"{link.name}." for link in links if set(link.on) & set(absent))
    features = side_features(keys, [data.tables[link.name] for link in links])
    names = [n for n in data.origins if n in features and not n.startswith(unlinked)]
    features = features.with_columns(pl.col(pl.String).fill_null(""))
    own = data.every_row
    return rows.with_columns(_in_same_terms(features[name], own[name]) for name in names)


def _in_same_terms(column: pl.Series, own: pl.Series) -> pl.Series:
    """The values after the contest's `own`. Categories that are numbered may have new numbers."""
    values = column.cast(own.dtype)
    again, added = values[: len(own)], values[len(own) :]
    if own.dtype != pl.String:
        return added
    first = again.arg_unique()
    return added.replace(again[first], own[first])


def named_frames(tables: "Mapping[str, Frame]") -> dict[str, TableSource]:
    if not isinstance(tables, Mapping):
        raise InputError('Give the side tables by name, as in tables={"shops": frame}.')
    return {str(name): NamedFrame(frame, str(name)) for name, frame in tables.items()}


def _no_role(data: Dataset, name: str) -> bool:
    roles = vars(data.contest.roles).values()
    return not any(name == role or (isinstance(role, tuple) and name in role) for role in roles)


def _main_keys(data: Dataset) -> pl.DataFrame:
    contest, rows = data.contest, data.every_row
    names = link_columns(contest, rows.columns)
    items = {name for family in numbered(names).values() for name in family.values()}

    def typed(name: str) -> pl.Series:  # an id that is a date has a typed copy
        return rows.get_column(name + DATE_SUFFIX, default=rows[name]).alias(name)

    def key(cells: pl.Series) -> pl.Series:
        if cells.dtype.is_temporal():
            return cells
        if cells.dtype.is_float() and (cells != cells.floor()).any():
            raise InputError(f"{cells.name} holds fractions, so it cannot link a table.")
        return compact(parse_ids(cells, empty=True, item=False), "id", cells.name in items)

    linked = link_columns(replace(contest, cutoff=None), rows.columns)
    keys = pl.DataFrame([key(typed(name)) for name in linked])
    if cutoff := contest.cutoff or contest.roles.time:
        keys = keys.with_columns(typed(cutoff).alias(CUTOFF))
    return keys.with_columns((pl.int_range(pl.len()) >= len(data.train)).alias(IS_TEST))


def _children(
    contest: Contest,
    parent: str | None,
    dtypes: Mapping[str, pl.DataType],
    sources: Mapping[str, TableSource],
) -> tuple[SideTable, ...]:
    """`dtypes` tell which of the parent's columns are dates, and whether the cut-off is one."""
    tables = []
    for link in (link for link in contest.tables if link.parent == parent):
        own, tested = (
            tuple(side_source(name, sources) for name in names)
            for names in (link.file, link.test_file)
        )
        files = SideFiles(own, tested, contest.encoding)
        key, time = tuple(map(files.spelling, link.key)), link.time and files.spelling(link.time)
        kinds = _kinds(contest, link, files)
        for name, matched in zip(key, link.on, strict=True):
            kinds[name] = "time" if dtypes.get(matched) == pl.Datetime else "id"
        if time in key:
            raise InputError(f"[tables.{link.name}]: {time!r} is in the key. Remove it from time.")
        kinds |= {time: "time"} if time else {}
        known: dict[str, pl.DataType] = {n: pl.Datetime() for n in kinds if kinds[n] == "time"}
        known |= {CUTOFF: dtypes[CUTOFF]} if CUTOFF in dtypes else {}
        read = partial(_read, replace(files), kinds, key, time, dtypes.get(CUTOFF))
        children = _children(contest, link.name, known, sources)
        tables.append(SideTable(link.name, read, key, link.on, time, children))
    return tuple(tables)


def side_source(name: str, sources: Mapping[str, TableSource]) -> TableSource:
    """A frame may stand in for a file, under the file's name without its ending."""
    if not (source := sources.get(name) or sources.get(table_stem(name))):
        raise InputError(
            f"A [tables] section names {name}, which the data lacks. Correct the name, or remove "
            "the section."
        )
    return source


def declared_kinds(link: Link, files: SideFiles) -> dict[str, Kind]:
    """Those that the link's section lists, under the file's own spelling of each column."""
    return {files.spelling(n): kind for role, kind in LISTS.items() for n in getattr(link, role)}


def _kinds(contest: Contest, link: Link, files: SideFiles) -> dict[str, Kind]:
    """A column that is named like the target would give labels away, so it is never read."""
    left_out = {
        *map(name_key, contest.roles.targets),
        *map(name_key, map(files.spelling, link.ignore)),
    }
    kinds: dict[str, Kind]
    kinds = {n: k for n, k in files.kinds.items() if k != "id" and name_key(n) not in left_out}
    kinds |= declared_kinds(link, files)
    lists = numbered(files.kinds)
    for name in (n for child in contest.tables if child.parent == link.name for n in child.on):
        for column in lists[name].values() if name in lists else [name]:
            if column != files.spelling(column):
                raise InputError(f"Write {column!r} as {files.spelling(column)!r} under on.")
            kinds[column] = "time" if kinds.get(column) == "time" else "id"
    return kinds


def _read(
    files: SideFiles,
    kinds: dict[str, Kind],
    key: tuple[str, ...],
    time: str | None,
    cutoff: pl.DataType | None,
) -> pl.LazyFrame:
    rows = files.read(kinds, [*key, *filter(None, [time])])
    if time and cutoff and rows[time].dtype.is_temporal() != cutoff.is_temporal():
        if not cutoff.is_temporal() or not (rows[time] > MIN_UNIX_TIME).any():
            raise InputError(
                f"{files.sources[0].label}: {time} cannot be compared with the main rows' time, "
                "since only one of them is a date. Write both in the same way."
            )
        rows = rows.with_columns(as_dates(rows[time]))
    return rows.lazy()


def _is_usable(column: pl.Series, count: int) -> bool:
    """Whether it varies in the training rows, and the test rows have it too."""
    if column[:count].n_unique() < 2:
        return False
    has = column.is_not_null() & (column != 0 if column.dtype.is_numeric() else True)
    expected = int(has[:count].sum()) / count * (len(column) - count)
    return expected < MIN_EXPECTED_ROWS or has[count:].sum() >= MIN_TEST_SHARE * expected


def _is_target_encoding(column: pl.Series, labels: pl.Series) -> bool:
    """Whether each value is the mean label of the training rows that have it."""
    if not (column.dtype.is_numeric() and labels.dtype.is_numeric()):
        return False
    rows = pl.DataFrame({"x": column[: len(labels)], "y": labels}).cast(pl.Float64).drop_nulls()
    error, tolerance = pl.col("y") - pl.col("x"), LABEL_TOLERANCE * pl.col("y").std()
    means = error.mean(), error.mean().over("x")  # the first rules most columns out quickly
    return all(rows.select(mean.abs().max() < tolerance).item() for mean in means)


def _kind(column: pl.Series) -> Kind:
    if column.dtype.is_numeric():
        return "number"
    if column.dtype.is_temporal():
        return "time"
    return "text" if column.dtype == pl.String else "category"

"""A contest's tables and catalog, put together as a Dataset."""

import logging
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import polars as pl

from competition.core.contest import CatalogFormat, Contest
from competition.core.dataset import Dataset
from competition.core.submission_format import UNNAMED
from competition.readers.archives import Source, data_folder
from competition.readers.catalog_xml import read_catalog
from competition.readers.categories import respell
from competition.readers.columns import Kind
from competition.readers.delimited import open_table
from competition.readers.frames import sibling_frame
from competition.readers.header import name_key
from competition.readers.table import (
    LINE,
    Column,
    read_header,
    read_table,
    sibling_table,
    type_frame,
)
from competition.tasks import TASKS
from competition.tasks.base import Place
from models.errors import InputError
from models.roles import ROW, Roles

log = logging.getLogger("podium")
# The roles whose cells may be empty, in the order of a Dataset's columns.
KINDS: dict[str, Kind] = {
    "group": "id",
    "category": "category",
    "query": "text",
    "text": "text",
    "numbers": "number",
    "categories": "category",
    "time": "time",
    "query_time": "time",
    "dates": "time",
}


def contest_columns(contest: Contest, target: bool = True) -> list[Column]:
    """The columns of the training file or, without the target, of the test file."""
    roles = contest.roles
    columns = {roles.id: Column(roles.id, "id", unique=True)} if roles.id else {}
    for role, kind in KINDS.items():
        names = getattr(roles, role)
        for name in [names] if isinstance(names, str) else names or ():
            counts = role == "time" and bool(contest.keys) and roles.query is None
            required = name not in contest.optional
            columns.setdefault(name, Column(name, kind, required, empty=True, counts=counts))
    return [*columns.values(), *(target_columns(contest) if target else ())]


def target_columns(contest: Contest) -> list[Column]:
    return [Column(name, TASKS[contest.task].target_kind) for name in contest.roles.targets]


def read_sample(contest: Contest, source: Source) -> pl.DataFrame:
    """The sample submission, as text."""
    names = filter(None, (contest.roles.id, *contest.roles.targets))
    header = read_header(source, [Column(n, "text") for n in names], encoding=contest.encoding)
    columns = [Column(name, "text", empty=True) for name in header]
    sample = read_table(source, columns, encoding=contest.encoding, empty=True)
    # With no other id, an index that the host left unnamed is the id.
    if contest.keys and len(header) == len(contest.roles.targets) and source.has_suffix(".csv"):
        table = open_table(source, columns, contest.encoding)
        if [name.strip() for name in table.header.names] == ["", *header]:
            ids = [fields[0] for _, fields in table.records if "".join(fields).strip()][1:]
            return sample.insert_column(0, pl.Series(UNNAMED, ids, pl.String))
    return sample


def read_dataset(contest: Contest, path: Path) -> Dataset:
    folder, train = data_folder(path, contest.train)
    test, sample = _find(contest, folder, "test"), _find(contest, folder, "sample")
    catalog, encoding = _find_catalog(contest, folder), contest.encoding
    sample_rows = read_sample(contest, sample) if sample else None
    columns = _train_columns(contest, test is not None)
    sibling = sibling_table(test, contest_columns(contest, target=False), encoding)
    rows = read_table(train, columns, encoding=encoding, sibling=sibling, lines=True)
    lines, rows = rows[LINE], rows.drop(LINE)
    data = _labelled(contest, rows, sample_rows, lambda row: f"{train.label}, line {lines[row]}")
    if test:
        wanted = _test_columns(contest, data, rows.columns)
        rows = read_table(
            test, wanted, encoding=encoding, sibling=sibling_table(train, columns, encoding)
        )
        data = _with_test(data, rows, wanted[0], train.label, test.label)
    files = [file.path for source in (train, test, sample) if source for file in source.files()]
    return _finished(replace(data, files=(*data.files, *files), path=path), catalog)


def type_dataset(
    contest: Contest, train: Any, test: Any, sample: Any, catalog: Path | None
) -> Dataset:
    train, sample = (f.collect() if isinstance(f, pl.LazyFrame) else f for f in (train, sample))
    columns = _train_columns(contest, test is not None)
    unlabelled = contest_columns(contest, target=False)
    sibling = None if test is None else sibling_frame(test, unlabelled, "test")
    rows = type_frame(train, columns, "train", sibling)
    if sample is not None:
        names = [str(name) for name in getattr(sample, "columns", ())]
        index = [name for name in getattr(getattr(sample, "index", None), "names", ()) if name]
        header = dict.fromkeys([*index, *names])
        sample = type_frame(sample, [Column(name, "text", empty=True) for name in header], "sample")
    read = {name_key(column.name) for column in columns}
    if unused := [str(name) for name in train.columns if name_key(str(name)) not in read]:
        log.warning("Not used, as the contest does not name them: %s.", ", ".join(unused))
    data = _labelled(contest, rows, sample, lambda row: f"train, row {row}")
    if test is not None:
        wanted = _test_columns(contest, data, rows.columns)
        rows = type_frame(test, wanted, "test", sibling_frame(train, columns, "train"))
        data = _with_test(data, rows, wanted[0], "train", "test")
    return _finished(data, Source.at(catalog) if catalog else None)


def _train_columns(contest: Contest, has_test: bool) -> list[Column]:
    """In a user's contest, the id may be in the test file alone."""
    roles = contest.roles
    optional = (
        has_test
        and "id" in contest.keys
        and roles.id not in (*roles.categories, *roles.dates, roles.time)
    )
    return [
        replace(column, required=False) if optional and column.name == roles.id else column
        for column in contest_columns(contest)
    ]


def _find(contest: Contest, folder: Source, key: str) -> Source | None:
    name = getattr(contest, key)
    found = folder.find(name)
    if found is None and key in contest.keys:
        raise _absent(contest, folder, name, f"{key} file")
    return found


def _find_catalog(contest: Contest, folder: Source) -> Source | None:
    if contest.catalog is None:
        return None
    found = next(filter(None, map(folder.find, contest.catalog.files)), None)
    if found is None and "catalog" in contest.keys:
        raise _absent(contest, folder, contest.catalog.files[0], "catalog")
    return found


def _absent(contest: Contest, folder: Source, name: str, what: str) -> InputError:
    return InputError(
        f"{folder.label} has no {name}, which {contest.path} names as the {what}. "
        "Correct the name, or remove the key."
    )


def _labelled(
    contest: Contest, rows: pl.DataFrame, sample: pl.DataFrame | None, place: Place
) -> Dataset:
    """The training rows, under a contest that requires just the optional columns they fill."""
    rows = rows.drop(n for n in contest.optional if n in rows and rows[n].is_null().all())
    task, targets = TASKS[contest.task], rows.select(map(rows.get_column, contest.roles.targets))
    classes = task.find_classes(targets.to_series(), contest, sample, place)
    y = task.parse_target(targets, contest, classes, place)
    if classes and y.n_unique() < 2:
        raise InputError(
            f"{place(0).rpartition(', ')[0]}: {y.name} is {targets[0, 0]} in every row, so there "
            "is only one class. A model needs rows of two or more."
        )
    present: dict[str, Any] = {
        role: tuple(n for n in names if n in rows) if isinstance(names, tuple) else names
        for role, names in asdict(contest.roles).items()
        if isinstance(names, tuple) or names in rows.columns
    }
    files = (contest.path,) if contest.path else ()
    contest = replace(contest, roles=Roles(**present), optional=frozenset())
    if contest.keys and "model" not in contest.keys:
        contest = replace(contest, model=task.default_model(contest.roles, len(classes)))
    train = _numbered(rows.drop(targets.columns), 0)
    return Dataset(contest, train, y, sample=sample, files=files, classes=classes)


def _test_columns(contest: Contest, data: Dataset, header: Iterable[str]) -> list[Column]:
    """The id first; the columns in use; and, untyped, optional ones that the training file lacks.

    A contest that names no id may still have one, in the test file and the sample alone.
    """
    columns = [
        column if column.name in data.train or column.unique else replace(column, kind="category")
        for column in contest_columns(contest, target=False)
        if column.name in data.train or column.name not in header
    ]
    taken = {name_key(name) for name in (*header, *(column.name for column in columns))}
    if not contest.roles.id and data.sample is not None and data.sample.width > 1:
        key = TASKS[contest.task].submission_format(contest, data.classes, data.sample).id
        if key and name_key(key) not in taken:
            return [Column(key, "id", required=False, unique=True), *columns]
    return columns


def _with_test(data: Dataset, rows: pl.DataFrame, first: Column, train: str, test: str) -> Dataset:
    used = data.train.drop(ROW).columns
    if first.unique and first.name in rows and first.name not in used:
        data, rows = replace(data, test_ids=rows[first.name]), rows.drop(first.name)
    lacking = [(name, test, train) for name in used if name not in rows]
    lacking += [(c.name, train, test) for c in rows if c.name not in used and c.count()]
    if lacking:
        name, without, other = lacking[0]
        raise InputError(
            f"{without}: the column {name!r} is missing, though {other} has it. Add it, or "
            f"remove it from {other} to do without it."
        )
    roles = data.contest.roles
    categories = [name for name in (*roles.categories, roles.category) if name and name != roles.id]
    rows = respell(rows, data.train, categories)
    return replace(data, test=_numbered(rows.select(used), len(data.train)))


def _with_id_as_date(data: Dataset) -> Dataset:
    """An id that is also a date stays text, for the submission, and gets a typed copy."""
    roles, count = data.contest.roles, len(data.train)
    if roles.id is None or roles.id not in (*roles.dates, roles.time):
        return data
    tables, name = [data.train, *([] if data.test is None else [data.test])], f"{roles.id} (date)"
    ids = pl.concat([table[roles.id] for table in tables]).to_frame(name)
    dates = type_frame(ids, [Column(name, "time")], "The ids of train and test").to_series()
    roles = replace(roles, dates=tuple(name if n == roles.id else n for n in roles.dates))
    roles = replace(roles, time=name if roles.time == roles.id else roles.time)
    return replace(
        data,
        contest=replace(data.contest, roles=roles),
        train=data.train.with_columns(dates[:count]),
        test=None if data.test is None else data.test.with_columns(dates[count:]),
    )


def _finished(data: Dataset, source: Source | None) -> Dataset:
    data = _with_id_as_date(data)
    if source is not None:
        catalog = read_catalog(source, data.contest.catalog or CatalogFormat())
        files = (file.path for file in source.files())
        data = replace(data, catalog=catalog, files=(*data.files, *files))
    return replace(data, files=tuple(dict.fromkeys(data.files)))


def _numbered(rows: pl.DataFrame, first: int) -> pl.DataFrame:
    return rows.with_columns(pl.int_range(first, first + len(rows), dtype=pl.Int64).alias(ROW))

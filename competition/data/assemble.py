"""A contest's tables and catalog, put together as a Dataset."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from competition.core.contest import CatalogFormat, Contest
from competition.core.dataset import Dataset
from competition.core.submission_format import UNNAMED
from competition.data.time_columns import has_local_times, with_time_columns
from competition.readers.archives import Source, data_folder
from competition.readers.catalog_xml import read_catalog
from competition.readers.categories import respell, stray_spellings
from competition.readers.columns import Column, Kind, SiblingTable
from competition.readers.csv import open_table
from competition.readers.frames import Frame, raw_frame, type_frame
from competition.readers.header import name_key
from competition.readers.raw import RawTable
from competition.readers.table import read_header, read_raw, read_table
from competition.tasks import TASKS
from competition.tasks.base import Place
from features.roles import ROW, Roles
from models.errors import InputError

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
Reader = Callable[[Sequence[Column]], RawTable]  # of a file or a frame


def contest_columns(contest: Contest, target: bool = True) -> list[Column]:
    """The columns of the training file or, without the target, of the test file."""
    roles = contest.roles
    columns = {roles.id: Column(roles.id, "id", unique=True)} if roles.id else {}
    local = has_local_times(contest)
    for role, kind in KINDS.items():
        names = getattr(roles, role)
        numeric = role in ("time", "query_time") and (local or roles.query is not None)
        for name in [names] if isinstance(names, str) else names or ():
            required = name not in contest.optional
            column = Column(name, kind, required, empty=True, numeric=numeric, local=local)
            columns.setdefault(name, column)
    return [*columns.values(), *(target_columns(contest) if target else ())]


def target_columns(contest: Contest) -> list[Column]:
    return [Column(name, TASKS[contest.task].target.kind) for name in contest.roles.targets]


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
    """The contest's files, from its folder or zip."""
    folder, train = data_folder(path, contest.train)
    test = _find(contest, folder, "test", contest.test)
    sample = _find(contest, folder, "sample", contest.sample)
    catalog = _find(contest, folder, "catalog", *contest.catalog.files) if contest.catalog else None

    def reader(source: Source) -> Reader:
        return partial(read_raw, source, encoding=contest.encoding, extra=False, numbers=True)

    sample_rows = read_sample(contest, sample) if sample else None
    data = _assemble(contest, reader(train), reader(test) if test else None, sample_rows)
    return replace(_with_sources(data, [train, test, sample], catalog), path=path)


def type_dataset(
    contest: Contest,
    train: Frame,
    test: "Frame | None",
    sample: "Frame | None",
    catalog: Path | None,
) -> Dataset:
    """The same from pandas or polars frames."""
    train = train.collect() if isinstance(train, pl.LazyFrame) else train
    if sample is not None:
        header = raw_frame(sample, (), "sample", extra=True).cells.columns
        sample = type_frame(sample, [Column(name, "text", empty=True) for name in header], "sample")
    test_reader = None if test is None else partial(raw_frame, test, name="test")
    data = _assemble(contest, partial(raw_frame, train, name="train"), test_reader, sample)
    read = {name_key(column.name) for column in contest_columns(contest)}
    if unused := [str(name) for name in train.columns if name_key(str(name)) not in read]:
        log.warning("Not used, as the contest does not name them: %s.", ", ".join(unused))
    return _with_sources(data, [], Source.at(catalog) if catalog else None)


def _assemble(
    contest: Contest, read_train: Reader, read_test: Reader | None, sample: pl.DataFrame | None
) -> Dataset:
    columns, roles = contest_columns(contest), contest.roles
    id_is_feature = roles.id in (*roles.categories, *roles.dates, roles.time)
    if read_test and "id" in contest.keys and not id_is_feature:  # it may be in the test file alone
        columns = [replace(c, required=False) if c.name == roles.id else c for c in columns]
    unlabelled = contest_columns(contest, target=False)
    sibling = SiblingTable(lambda: read_test(unlabelled).cells, unlabelled) if read_test else None
    train = read_train(columns)
    train.refuse_empty()
    rows = train.typed(columns, sibling)
    data, tables = _labelled(contest, rows, sample, train.place), [train]
    if read_test:
        wanted = _test_columns(contest, data, set(rows.columns))
        test = read_test(wanted)
        test.refuse_empty()
        rows = test.typed(wanted, train.as_sibling(columns))
        data, tables = _with_test(data, rows, wanted[0], train.label, test.label), [train, test]
    return with_time_columns(_with_usual_spellings(data), tables)


def _find(contest: Contest, folder: Source, key: str, *names: str) -> Source | None:
    """The first of these files that the folder has. One that contest.toml names must be there."""
    source = next(filter(None, map(folder.find, names)), None)
    if source is None and key in contest.keys:
        raise InputError(
            f"{folder.label} has no {names[0]}, which {contest.path} names as the {key} file. "
            "Correct the name, or remove the key."
        )
    return source


def _labelled(
    contest: Contest, rows: pl.DataFrame, sample: pl.DataFrame | None, place: Place
) -> Dataset:
    """The training rows, under a contest that requires just the optional columns they fill."""
    rows = rows.drop(n for n in contest.optional if n in rows and rows[n].is_null().all())
    task, targets = TASKS[contest.task], rows.select(map(rows.get_column, contest.roles.targets))
    y, classes = task.target.read(targets, contest, sample, place)
    if classes and y.n_unique() < 2:
        raise InputError(
            f"{place(0).rpartition(', ')[0]}: {y.name} is {targets[0, 0]} in every row, so there "
            "is only one class. A model needs rows of two or more."
        )
    header = set(rows.columns)
    present: dict[str, Any] = {
        role: tuple(n for n in names if n in header) if isinstance(names, tuple) else names
        for role, names in asdict(contest.roles).items()
        if isinstance(names, tuple) or names in header
    }
    files = (contest.path,) if contest.path else ()
    contest = replace(contest, roles=Roles(**present), optional=frozenset())
    if contest.keys and "model" not in contest.keys:
        contest = replace(contest, model=task.defaults.model(contest.roles, len(classes)))
    train = _numbered(rows.drop(targets.columns), 0)
    return Dataset(contest, train, y, sample=sample, files=files, classes=classes)


def _test_columns(contest: Contest, data: Dataset, header: set[str]) -> list[Column]:
    """The id first; the columns in use; and, untyped, optional ones that the training file lacks.

    A contest that names no id may still have one, in the test file and the sample alone.
    """
    used = set(data.train.columns)
    columns = [
        column if column.name in used or column.unique else replace(column, kind="category")
        for column in contest_columns(contest, target=False)
        if column.name in used or column.name not in header
    ]
    taken = {name_key(name) for name in (*header, *(column.name for column in columns))}
    if not contest.roles.id and data.sample is not None and data.sample.width > 1:
        key = TASKS[contest.task].submissions.format(contest, data.classes, data.sample).id
        if key and name_key(key) not in taken:
            return [Column(key, "id", required=False, unique=True), *columns]
    return columns


def _with_test(data: Dataset, rows: pl.DataFrame, first: Column, train: str, test: str) -> Dataset:
    used = data.train.drop(ROW).columns
    if first.unique and first.name in rows and first.name not in used:
        data, rows = replace(data, test_ids=rows[first.name]), rows.drop(first.name)
    in_train, in_test = set(used), set(rows.columns)
    lacking = [(name, test, train) for name in used if name not in in_test]
    lacking += [(c.name, train, test) for c in rows if c.name not in in_train and c.count()]
    if lacking:
        name, without, other = lacking[0]
        raise InputError(
            f"{without}: the column {name!r} is missing, though {other} has it. Add it, or "
            f"remove it from {other} to do without it."
        )
    return replace(data, test=_numbered(rows.select(used), len(data.train)))


def _with_usual_spellings(data: Dataset) -> Dataset:
    """The test rows take the training rows' spellings, and a rare CABIN joins the usual cabin."""
    roles, train, test = data.contest.roles, data.train, data.test
    names = [name for name in (*roles.categories, roles.category) if name and name != roles.id]
    test = None if test is None else respell(test, train, names)
    for name in (name for name in names if name != roles.group):
        cells = train[name] if test is None else pl.concat([train[name], test[name]])
        if strays := stray_spellings(cells):
            log.warning("%s: %r is read as %r, its usual spelling.", name, *min(strays.items()))
            train = train.with_columns(train[name].replace(strays))
            test = None if test is None else test.with_columns(test[name].replace(strays))
    return replace(data, train=train, test=test)


def _with_sources(data: Dataset, tables: list[Source | None], catalog: Source | None) -> Dataset:
    """With the catalog, and the list of all files that were read."""
    if catalog:
        data = replace(data, catalog=read_catalog(catalog, data.contest.catalog or CatalogFormat()))
    files = [file.path for source in (*tables, catalog) if source for file in source.files()]
    return replace(data, files=tuple(dict.fromkeys([*data.files, *files])))


def _numbered(rows: pl.DataFrame, first: int) -> pl.DataFrame:
    return rows.with_columns(pl.int_range(first, first + len(rows), dtype=pl.Int64).alias(ROW))

"""A contest's tables and catalog, put together as a Dataset."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import polars as pl

from competition.core.contest import CatalogFormat, Contest
from competition.core.dataset import Dataset
from competition.core.submission_format import read_sample
from competition.data.config import FileContest
from competition.readers.archives import Source, data_folder
from competition.readers.catalog_xml import read_catalog
from competition.readers.categories import respell
from competition.readers.columns import Kind
from competition.readers.frames import companion_frame
from competition.readers.table import Column, companion, read_table, type_frame
from models.errors import InputError
from models.roles import ROW, Roles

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
}


def contest_columns(contest: Contest, target: bool = True) -> list[Column]:
    """The columns of the training file or, without the target, of the test file."""
    roles = contest.roles
    columns = {roles.id: Column(roles.id, "id", unique=True)} if roles.id else {}
    for role, kind in KINDS.items():
        names = getattr(roles, role)
        for name in [names] if isinstance(names, str) else names or ():
            columns.setdefault(name, Column(name, kind, name not in contest.optional, empty=True))
    if target:
        columns[roles.target] = Column(
            roles.target, "label" if contest.task == "binary" else "item"
        )
    return list(columns.values())


def read_dataset(contest: Contest, path: Path, encoding: str) -> Dataset:
    folder, train = data_folder(path, contest.train)
    test, sample = _find(contest, folder, "test"), _find(contest, folder, "sample")
    catalog = _find_catalog(contest, folder)
    columns = contest_columns(contest)
    beside = companion(test, contest_columns(contest, target=False), encoding)
    rows = read_table(train, columns, encoding=encoding, beside=beside)
    data = _labelled(contest, rows, train.label)
    if test:
        wanted = _test_columns(contest, data, rows.columns)
        beside = companion(train, columns, encoding)
        rows = read_table(test, wanted, encoding=encoding, beside=beside)
        data = _with_test(data, rows, train.label, test.label)
    if sample:
        data = replace(data, sample=read_sample(contest, sample, encoding))
    files = [file.path for source in (train, test, sample) if source for file in source.files()]
    return _with_catalog(replace(data, files=(*data.files, *files), path=path), catalog)


def type_dataset(contest: Contest, train: Any, test: Any, catalog: Path | None) -> Dataset:
    columns, unlabelled = contest_columns(contest), contest_columns(contest, target=False)
    beside = None if test is None else companion_frame(test, unlabelled, "test")
    rows = type_frame(train, columns, "train", beside)
    data = _labelled(contest, rows, "train")
    if test is not None:
        wanted = _test_columns(contest, data, rows.columns)
        rows = type_frame(test, wanted, "test", companion_frame(train, columns, "train"))
        data = _with_test(data, rows, "train", "test")
    return _with_catalog(data, Source.at(catalog) if catalog else None)


def _find(contest: Contest, folder: Source, key: str) -> Source | None:
    name = getattr(contest, key)
    found = folder.find(name)
    if found is None and isinstance(contest, FileContest) and key in contest.keys:
        raise _absent(contest, folder, name, f"{key} file")
    return found


def _find_catalog(contest: Contest, folder: Source) -> Source | None:
    if contest.catalog is None:
        return None
    found = next(filter(None, map(folder.find, contest.catalog.files)), None)
    if found is None and isinstance(contest, FileContest):
        raise _absent(contest, folder, contest.catalog.files[0], "catalog")
    return found


def _absent(contest: FileContest, folder: Source, name: str, what: str) -> InputError:
    return InputError(
        f"{folder.label} has no {name}, which {contest.path} names as the {what}. "
        "Correct the name, or remove the key."
    )


def _labelled(contest: Contest, rows: pl.DataFrame, name: str) -> Dataset:
    """The training rows, under a contest that requires just the optional columns they fill."""
    rows = rows.drop(n for n in contest.optional if n in rows and rows[n].is_null().all())
    labels = rows[contest.roles.target]
    if contest.task == "binary" and labels.n_unique() < 2:
        raise InputError(
            f"{name}: {labels.name} is {labels[0]} in every row, so there is only one class. "
            "A model needs rows of both."
        )
    present: dict[str, Any] = {
        role: tuple(n for n in names if n in rows) if isinstance(names, tuple) else names
        for role, names in asdict(contest.roles).items()
        if isinstance(names, tuple) or names in rows.columns
    }
    files = (contest.path,) if isinstance(contest, FileContest) else ()
    contest = replace(contest, roles=Roles(**present), optional=frozenset())
    return Dataset(contest, _numbered(rows.drop(labels.name), 0), labels, files=files)


def _test_columns(contest: Contest, data: Dataset, header: Iterable[str]) -> list[Column]:
    """Those in use and, untyped, the optional ones that the training header lacks."""
    return [
        column if column.name in data.train else replace(column, kind="category")
        for column in contest_columns(contest, target=False)
        if column.name in data.train or column.name not in header
    ]


def _with_test(data: Dataset, rows: pl.DataFrame, train: str, test: str) -> Dataset:
    used = data.train.drop(ROW).columns
    lacking = [(name, test, train) for name in used if name not in rows]
    lacking += [(c.name, train, test) for c in rows if c.name not in used and c.count()]
    if lacking:
        name, without, other = lacking[0]
        raise InputError(
            f"{without}: the column {name!r} is missing, though {other} has it. Add it, or "
            f"remove it from {other} to do without it."
        )
    roles = data.contest.roles
    rows = respell(rows, data.train, [*roles.categories, *filter(None, [roles.category])])
    return replace(data, test=_numbered(rows.select(used), len(data.train)))


def _with_catalog(data: Dataset, source: Source | None) -> Dataset:
    if source is not None:
        catalog = read_catalog(source, data.contest.catalog or CatalogFormat())
        files = (file.path for file in source.files())
        data = replace(data, catalog=catalog, files=(*data.files, *files))
    return replace(data, files=tuple(dict.fromkeys(data.files)))


def _numbered(rows: pl.DataFrame, first: int) -> pl.DataFrame:
    return rows.with_columns(pl.int_range(first, first + len(rows), dtype=pl.Int64).alias(ROW))

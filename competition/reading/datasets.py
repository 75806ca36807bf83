"""A contest's tables and catalog, put together as a Dataset."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import polars as pl

from competition.contest import CatalogFormat, Contest
from competition.contest_file import FileContest
from competition.dataset import Dataset
from competition.reading.columns import Kind
from competition.reading.products import read_catalog
from competition.reading.sources import Source, data_folder
from competition.reading.table import Column, read_header, read_table, type_frame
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
    test, sample = folder.find(contest.test), folder.find(contest.sample)
    catalog = _find_catalog(contest, folder)
    rows = read_table(train, contest_columns(contest), encoding=encoding)
    data = _labelled(contest, rows, train.label)
    if test:
        rows = read_table(test, contest_columns(data.contest, target=False), encoding=encoding)
        data = _with_test(data, rows)
    if sample:
        names = filter(None, (contest.roles.id, contest.roles.target))
        header = read_header(sample, [Column(name, "text") for name in names], encoding=encoding)
        data = replace(data, sample_header=tuple(header))
    files = [file.path for source in (train, test, sample) if source for file in source.files()]
    return _with_catalog(replace(data, files=(*data.files, *files), path=path), catalog)


def type_dataset(contest: Contest, train: Any, test: Any, catalog: Path | None) -> Dataset:
    data = _labelled(contest, type_frame(train, contest_columns(contest), "train"), "train")
    if test is not None:
        columns = contest_columns(data.contest, target=False)
        data = _with_test(data, type_frame(test, columns, "test"))
    return _with_catalog(data, Source.at(catalog) if catalog else None)


def _find_catalog(contest: Contest, folder: Source) -> Source | None:
    if contest.catalog is None:
        return None
    found = next(filter(None, map(folder.find, contest.catalog.files)), None)
    if found is None and isinstance(contest, FileContest):
        raise InputError(
            f"{folder.label} has no {contest.catalog.files[0]}, which {contest.path} names as the "
            "catalog. Correct the name, or remove the key."
        )
    return found


def _labelled(contest: Contest, rows: pl.DataFrame, name: str) -> Dataset:
    """The training rows, under a contest that requires just the optional columns they have."""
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


def _with_test(data: Dataset, rows: pl.DataFrame) -> Dataset:
    return replace(data, test=_numbered(rows, len(data.train)))


def _with_catalog(data: Dataset, source: Source | None) -> Dataset:
    if source is not None:
        catalog = read_catalog(source, data.contest.catalog or CatalogFormat())
        files = (file.path for file in source.files())
        data = replace(data, catalog=catalog, files=(*data.files, *files))
    return replace(data, files=tuple(dict.fromkeys(data.files)))


def _numbered(rows: pl.DataFrame, first: int) -> pl.DataFrame:
    return rows.with_columns(pl.int_range(first, first + len(rows), dtype=pl.Int64).alias(ROW))

"""A contest's tables and catalog, put together as a Dataset."""

import logging
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import polars as pl

from competition.core.contest import CatalogFormat, Contest
from competition.core.dataset import Dataset
from competition.data.label_gaps import labelled_rows, report_gaps
from competition.data.labels_file import read_labels
from competition.data.row_ids import match_ids
from competition.data.sources import Sources, contest_columns, read_sample
from competition.data.submission import submission_format
from competition.data.time_columns import DATE_SUFFIX, with_columns, with_time_columns
from competition.data.weights import training_weights, weight_columns
from competition.readers.catalog_xml import read_catalog
from competition.readers.categories import respell, stray_spellings
from competition.readers.cells import as_text
from competition.readers.columns import Column
from competition.readers.header import name_key
from competition.readers.raw import RawTable
from competition.readers.table import TableSource, read_header, read_raw, sibling_table
from competition.tasks import TASKS
from competition.tasks.base import Place
from features.arrays import Array
from features.roles import ROW, Roles
from models.errors import InputError

log = logging.getLogger("podium")


def assemble(contest: Contest, sources: Sources) -> Dataset:
    """Type the training rows, then the test rows to match them, and settle what needs both."""

    def read(source: TableSource, columns: list[Column]) -> RawTable:
        return read_raw(source, columns, contest.encoding, numbers=True)

    sample = read_sample(contest, sources.sample) if sources.sample else None
    columns = _train_columns(contest, sources)
    sibling = sibling_table(sources.test, contest_columns(contest, target=False), contest.encoding)
    labels, apart = None, []
    if sources.labels:
        paired = read_labels(sources.labels, sources.train, contest.roles.targets, contest.encoding)
        log.info("The labels in %s are matched %s.", contest.labels, paired.pairing)
        labels, apart = paired.table, [c for c in columns if c.name in paired.table.cells]
        columns = [column for column in columns if column not in apart]
    for_weights = weight_columns(contest, columns)
    train = read(sources.train, [*columns, *for_weights])
    if (kept := labelled_rows(contest, (labels or train).cells)) is not None:
        report_gaps(contest, train, labels or train)
        train, labels = train.filter(kept), labels and labels.filter(kept)
    rows = train.typed(columns, sibling).drop([c.name for c in for_weights], strict=False)
    if labels:
        rows = rows.hstack(labels.typed(apart).select(column.name for column in apart))
    data, tables = _labelled(contest, rows, sample, (labels or train).place), [train]
    data = _weighted(data, training_weights(contest, train, labels))
    if sources.test:
        wanted = _test_columns(contest, data, set(train.cells.columns))
        test = read(sources.test, wanted)
        rows = test.typed(wanted, sibling_table(sources.train, columns, contest.encoding))
        data, tables = _with_test(data, rows, wanted[0], train.label, test.label), [train, test]
    data = with_time_columns(_with_usual_spellings(data), tables)
    data = replace(data, read_column=partial(_read_column, sources.train, contest.encoding, kept))
    if sources.catalog:
        catalog = read_catalog(sources.catalog, contest.catalog or CatalogFormat())
        data = replace(data, catalog=catalog)
    files = filter(None, (contest.path, *sources.paths()))
    return _settled(replace(data, files=tuple(dict.fromkeys(files))), sources.test)


def _read_column(
    source: TableSource, encoding: str, kept: pl.Series | None, name: str
) -> pl.Series | None:
    """As text, or None if the table has no such column."""
    if name_key(name) not in map(name_key, read_header(source, encoding=encoding)):
        return None
    cells = as_text(read_raw(source, [Column(name, "text")], encoding).cells[name])
    return cells if kept is None else cells.filter(kept)


def _train_columns(contest: Contest, sources: Sources) -> list[Column]:
    """An id that is not a feature may be in the test file alone."""
    columns, roles = contest_columns(contest), contest.roles
    id_is_feature = roles.id in (*roles.categories, *roles.dates, roles.time)
    if sources.test and "id" in contest.keys and not id_is_feature:
        return [replace(c, required=False) if c.name == roles.id else c for c in columns]
    return columns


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
    contest = replace(contest, roles=Roles(**present), optional=frozenset())
    if contest.keys and "model" not in contest.keys:
        contest = replace(contest, model=task.defaults.model(contest.roles, len(classes)))
    train = _numbered(rows.drop(targets.columns), 0)
    return Dataset(contest, train, y, sample=sample, classes=classes)


def _weighted(data: Dataset, weights: Array | None) -> Dataset:
    if weights is not None and data.classes and data.labels.filter(weights > 0).n_unique() < 2:
        raise InputError(
            f"{data.contest.weight!r} is above 0 for only one class, and a model needs two or "
            "more. Correct it, or give --weight none."
        )
    return replace(data, weights=weights)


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
    roles, columns = data.contest.roles, []
    for name in (name for name in (*roles.categories, roles.category) if name and name != roles.id):
        cells = data.train[name]
        if data.test is not None:
            cells = pl.concat([cells, respell(data.test[name], cells)])
        if name != roles.group and (strays := stray_spellings(cells)):
            log.warning("%s: %r is read as %r, its usual spelling.", name, *min(strays.items()))
            cells = cells.replace(strays)
        columns.append(cells)
    return with_columns(data, *columns)


def _settled(data: Dataset, test: TableSource | None) -> Dataset:
    """Settle what needs the labels and the sample: the metric's form, and each test row's id."""
    target, has_test = TASKS[data.contest.task].target, test is not None
    contest = target.settle(data.contest, data.labels, data.classes, data.sample, has_test)
    data = replace(data, contest=contest)
    try:
        format = submission_format(data)
    except InputError:
        return data  # cross-validation needs no sample, and writing a file reports its fault
    contest, metric = data.contest, data.contest.find_metric()
    if format.form == "label" and metric.needs != "label" and not metric.k:
        raise InputError(
            f"{contest.sample} holds labels, and {metric.name} scores probabilities, so the local "
            "score would not be the file's. Name the host's metric with --metric, such as "
            "accuracy or f1. If the host does take probabilities, put them in the sample."
        )
    return _with_sample_ids(data, format.id, test) if format.id and test else data


def _with_sample_ids(data: Dataset, key: str, source: TableSource) -> Dataset:
    """Give each test row its id in the sample, where no column holds it as the sample spells it."""
    sample, test, contest = data.sample, data.test, data.contest
    if sample is None or test is None or len(sample) != len(test):
        return data
    wanted = sample[key].str.strip_chars()
    has_ids = bool(contest.roles.id) or data.test_ids is not None
    if has_ids and wanted.is_in(data.ids(test=True).implode()).any():
        return data
    cells = read_raw(source, (), contest.encoding, extra=True).cells
    dates = test.select(pl.selectors.datetime())
    if contest.roles.id:
        dates = dates.rename({contest.roles.id + DATE_SUFFIX: contest.roles.id}, strict=False)
    match = match_ids(wanted, cells, dates, contest.id_parts)
    if match is None:
        if contest.id_parts:
            raise InputError(
                f"The ids of {contest.sample}, such as {wanted[0]!r}, are not made of "
                f"{', '.join(contest.id_parts)}. Correct --id."
            )
        if not has_ids:
            log.warning(
                "No column of %s gives the ids of %s, so rows are paired with them by position. "
                "Keep both files in their original order.",
                *(contest.test, contest.sample),
            )
        return data
    log.info("The ids of %s are made of %s.", contest.sample, ", ".join(match.columns))
    # A row that the sample does not list has no id, and `submission_rows` then refuses the files.
    return replace(data, test_ids=match.of_rows(wanted))


def _numbered(rows: pl.DataFrame, first: int) -> pl.DataFrame:
    return rows.with_columns(pl.int_range(first, first + len(rows), dtype=pl.Int64).alias(ROW))

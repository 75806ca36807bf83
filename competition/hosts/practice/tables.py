"""The four tables of a practice contest, as text."""

import logging

import numpy as np
import polars as pl

from competition.core.contest import Contest
from competition.core.dataset import Dataset
from competition.core.submission_format import join_ids
from competition.data.answers import TEST_ROW, usage_column
from competition.data.label_gaps import labelled_rows
from competition.data.labels_file import read_labels
from competition.data.side_tables import side_source
from competition.data.sources import Sources, contest_columns, own_id_parts, target_columns
from competition.data.submission import submission_format, submission_frame
from competition.data.weights import spelling
from competition.readers.canonical import plain_cells
from competition.readers.formulas import guarded
from competition.readers.header import name_key
from competition.readers.table import Column, read_header, read_raw, read_text
from competition.tasks import TASKS
from features.arrays import Array
from models.errors import InputError

log = logging.getLogger("podium")


def make_tables(
    contest: Contest, data: Dataset, sources: Sources, rows: Array, public: Array
) -> list[pl.DataFrame]:
    """The training rows, the test rows, the sample and the answers.

    `sources` are the contest's own files, and `rows` the new test rows.
    """
    old_test, encoding = sources.test, data.contest.encoding
    task, targets, format = TASKS[contest.task], contest.roles.targets, submission_format(data)
    cells, columns = _labelled_cells(contest, data, sources)
    if weight := spelling(contest.weight, cells.columns) or contest.weight:
        values = pl.Series(weight, np.ones(len(cells)) if data.weights is None else data.weights)
        if data.weights is not None or weight not in cells:
            cells = cells.with_columns(values.cast(pl.String).str.strip_suffix(".0"))
    training = ~np.isin(np.arange(len(cells)), rows)
    test, key = cells[rows], contest.roles.id or format.id
    parts = format.id_parts and own_id_parts(contest, format.id_parts)
    test, id_columns = _with_id_columns(test, parts or ([key] if key else []))
    answers = test.select(list(dict.fromkeys(filter(None, (*id_columns, *targets, weight)))))
    ids = _ids(test, id_columns, contest.train) if id_columns else len(test)
    usage = usage_column(answers.columns)
    answers = answers.with_columns(pl.Series(usage, np.where(public, "Public", "Private")))
    if not id_columns:  # so that they can be sorted
        answers = answers.with_columns(pl.int_range(1, len(test) + 1).alias(TEST_ROW))
    baseline = task.submissions.baseline(data.labels.filter(training), len(test), data.context())
    sample = submission_frame(task, format, ids, baseline)

    known = read_header(old_test, columns, encoding=encoding) if old_test else []
    known += [*id_columns, *(column.name for column in columns)]
    test = test.drop(targets)
    # A column that is known only with the label, such as a date of sale, would give it away.
    keys = set(map(name_key, known))
    if withheld := [name for name in test.columns if name_key(name) not in keys]:
        log.warning(
            "Left out of the test rows, since they could give the answers away: %s.",
            ", ".join(withheld),
        )
    tables = cells.filter(training), test.drop(withheld), sample, answers
    return list(map(without_formulas, tables))


def _with_id_columns(test: pl.DataFrame, names: list[str]) -> tuple[pl.DataFrame, list[str]]:
    """The rows, numbered where the host numbers its test rows alone, and the id's names in them."""
    spelt = [spelling(name, test.columns) or name for name in names]
    numbers = pl.int_range(1, len(test) + 1).cast(pl.String)
    return test.select(*(numbers.alias(n) for n in spelt if n not in test), pl.all()), spelt


def _ids(test: pl.DataFrame, names: list[str], file: str) -> pl.Series:
    if len(names) == 1:
        return test[names[0]]
    ids = join_ids(test.select(names).fill_null(""), names).to_series()
    if ids.n_unique() < len(ids):
        raise InputError(
            f"{file} has several rows with the same {', '.join(names)}, so those cannot name a "
            "practice contest's test rows. Remove the repeats."
        )
    return ids


def _labelled_cells(
    contest: Contest, data: Dataset, sources: Sources
) -> tuple[pl.DataFrame, list[Column]]:
    """The training rows as text, with their labels beside them, and the columns that are in use."""
    source, encoding, targets = sources.train, data.contest.encoding, target_columns(contest)
    if sources.labels:
        labels = read_labels(sources.labels, source, contest.roles.targets, encoding).table
    else:
        labels = read_raw(source, targets, encoding)
    kept = labelled_rows(contest, labels.cells)
    y = (
        (labels if kept is None else labels.filter(kept))
        .typed(targets)
        .select(contest.roles.targets)
    )
    typed = data.train if sources.labels else data.train.hstack(y)
    columns = [column for column in contest_columns(contest) if column.name in typed]
    cells = plain_cells(source, columns, typed, encoding, kept)
    if not sources.labels:
        return cells, columns
    y = y.with_columns(pl.col(pl.Float64).cast(pl.String).str.strip_suffix(".0"))
    return cells.with_columns(y), columns


def spreadsheet_safe(cells: pl.Series) -> pl.Series:
    """Cells that a spreadsheet will show, and not run. Any number stays as it is."""
    if cells.dtype != pl.String:
        return cells
    number = cells.cast(pl.Float64, strict=False).is_finite().fill_null(False)
    return cells.zip_with(number, guarded(cells))


def without_formulas(table: pl.DataFrame) -> pl.DataFrame:
    names = spreadsheet_safe(pl.Series(table.columns))
    return pl.DataFrame(dict(zip(names, map(spreadsheet_safe, table.get_columns()), strict=True)))


def side_table(contest: Contest, sources: Sources, name: str) -> pl.DataFrame:
    """As text, without the columns that the contest ignores or that are named like the target."""
    source = side_source(name, sources.tables)
    ignored = (column for link in contest.tables if name in link.file for column in link.ignore)
    targets = () if TASKS[contest.task].reads_log else contest.roles.targets  # there, a key
    withheld = set(map(name_key, (*targets, *ignored)))
    cells = read_text(source, (), contest.encoding, extra=True)
    return without_formulas(cells[[n for n in cells.columns if name_key(n) not in withheld]])

"""A table of extra rows, from any source, typed to match a contest's training rows."""

import logging
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from competition.core.dataset import Dataset
from competition.core.submission_format import Cells, SubmissionFormat
from competition.data.sources import contest_columns, target_columns
from competition.data.submission import submission_format
from competition.data.time_columns import DATE_SUFFIX
from competition.readers.categories import BOOLEAN_WORDS, respell
from competition.readers.cells import BadCell, as_text, filled, located, shown, with_value
from competition.readers.header import name_key
from competition.readers.raw import RawTable
from competition.readers.table import TableSource, read_raw
from competition.tasks import TASKS
from features.codes import positions
from features.roles import ROW
from features.tabular.parts import UTC_SUFFIX
from features.tabular.table import FEW_LEVELS
from models.errors import InputError
from models.predictions import ClassProbabilities, Probabilities, Values

log = logging.getLogger("podium")
MAX_LABELS = 5_000  # different ones that are tried one by one


@dataclass(frozen=True)
class ExtraTable:
    rows: pl.DataFrame  # those of the training rows' columns that it has, but for the id
    labels: pl.Series
    ids: pl.Series | None
    predicted: bool  # whether it is a submission, and so its labels are a model's


def read_extra(data: Dataset, source: TableSource) -> ExtraTable:
    """Rows whose label is missing or unknown are left out."""
    format = None
    with suppress(InputError):  # only a submission needs it
        format = submission_format(data)
    raw = read_raw(source, (), data.contest.encoding, extra=True)
    roles, ids = data.contest.roles, None
    wanted = [*data.train.columns, *roles.targets, *(format.header if format else ())]
    raw = replace(raw, cells=raw.cells.rename(_spellings(raw.cells.columns, wanted)))
    raw.check_rows()
    for name in (roles.id, format.id if format else None):
        if name and name in raw.cells:
            ids = filled(as_text(raw.cells[name])).str.replace(r"^([0-9]+)\.0$", "${1}")
            break
    rows = _features(data, raw)
    is_submission = not rows.width
    if is_submission:
        rows = _test_rows(data, raw, ids)
    kept, labels = _labels(data, raw)
    if predicted := labels is None or 2 * kept.sum() < _labelled(data, raw):
        kept, labels = pl.repeat(True, len(rows), eager=True), _drawn(data, raw, format, kept)
    if not kept.all():
        log.warning(
            "%s: the label is missing, or is none of the contest's. Such rows (%s) are left out.",
            *(raw.place((~kept).arg_true()[0]), f"{(~kept).sum():,}"),
        )
    assert labels is not None
    ids = None if ids is None else ids.filter(kept)
    return ExtraTable(rows.filter(kept), labels, ids, predicted or is_submission)


def _spellings(given: list[str], known: list[str]) -> dict[str, str]:
    """The known name of each given one that differs from it only in case and punctuation."""

    def by_key(names: list[str], taken: list[str]) -> dict[str, str]:
        names = [name for name in dict.fromkeys(names) if name not in (*taken, ROW)]
        keys = [re.sub(r"[\W_]+", "", name_key(name)) for name in names]
        return {key: name for key, name in zip(keys, names, strict=True) if keys.count(key) == 1}

    spelt = by_key(known, given)
    return {name: spelt[key] for key, name in by_key(given, known).items() if key in spelt}


def _features(data: Dataset, raw: RawTable) -> pl.DataFrame:
    roles, typed = data.contest.roles, []
    columns = {column.name: column for column in contest_columns(data.contest, target=False)}
    for own in data.train.drop(ROW):
        name = own.name.removesuffix(UTC_SUFFIX).removesuffix(DATE_SUFFIX)
        name = own.name if own.name in raw.cells else name
        if own.name == roles.id or name not in raw.cells or own.name not in columns:
            continue
        local = columns[own.name].local and not own.name.endswith(UTC_SUFFIX)
        column = replace(columns[own.name], name=name, local=local)
        cells = raw.typed([column])[name].alias(own.name)
        if not cells.count():
            continue
        if cells.dtype != own.dtype:
            raise InputError(
                f"{raw.label}: {name} holds dates in one of this table and the training rows, and "
                "plain numbers in the other. Write both in the same way."
            )
        is_category = column.kind == "category" or own.name == roles.group
        typed.append(_levels(cells, data.every_row[own.name], raw.label) if is_category else cells)
    return pl.DataFrame(typed)


def _levels(cells: pl.Series, own: pl.Series, file: str) -> pl.Series:
    """As the contest spells them. NA is a missing value, unless it is a level there."""
    cells, known = respell(cells, own), own.drop_nulls().unique().sort().to_list()
    cells = cells.zip_with(cells.is_in(known), with_value(cells))
    if len(known) > 100 * FEW_LEVELS:  # codes, which mostly differ
        return cells
    given = cells.drop_nulls().unique().sort().to_list()
    spelt = _spellings(given, known) if len(given) <= 100 * FEW_LEVELS else {}
    new = [level for level in given if level not in known and level not in spelt]
    if len(known) > FEW_LEVELS or not new:
        return cells.replace(spelt)
    # Female for F, or 1 for Yes, if each has one match among the levels that are not in use.
    unused = [level for level in known if level not in (*given, *spelt.values())]
    matches = [[level for level in unused if _abbreviates(level, word)] for word in new]
    if all(len(found) == 1 and matches.count(found) == 1 for found in matches):
        return cells.replace(spelt | dict(zip(new, (found[0] for found in matches), strict=True)))
    if cells.is_in(new).sum() > cells.count() / 2:
        log.warning(
            "%s: most values of %s, such as %s, are not among the contest's, such as %s.",
            *(file, cells.name, shown(new[0]), shown(next(iter(known), ""))),
        )
    return cells.replace(spelt)


def _abbreviates(one: str, other: str) -> bool:
    short, long = sorted((one.lower(), other.lower()), key=len)
    same_answer = BOOLEAN_WORDS.get(short, -1) == BOOLEAN_WORDS.get(long)
    return same_answer or (short.isalpha() and long.startswith(short))


def _test_rows(data: Dataset, raw: RawTable, ids: pl.Series | None) -> pl.DataFrame:
    """Those that a submission predicts."""
    test, at = data.test, None
    if test is not None and ids is not None:
        at = positions(ids, data.ids(test=True).cast(pl.String))
    has_ids = data.contest.roles.id or data.test_ids is not None
    if test is not None and len(test) == len(raw.cells) and (ids is None or not has_ids):
        at = np.arange(len(test))
    if test is None or at is None or (at < 0).any():
        raise InputError(
            f"{raw.label} has none of the contest's features, and does not list its test rows as "
            f"a submission does. Name its columns as {data.contest.train} does."
        )
    return test[at].drop(ROW, data.contest.roles.id or ROW)


def _labelled(data: Dataset, raw: RawTable) -> int:
    return with_value(filled(as_text(raw.cells[data.contest.roles.target]))).count()


def _labels(data: Dataset, raw: RawTable) -> tuple[pl.Series, pl.Series | None]:
    """A mask of the rows with a label of the contest's, and those labels. None if there is none."""
    contest, target = data.contest, TASKS[data.contest.task].target
    if not set(contest.roles.targets) <= set(raw.cells.columns):
        return pl.repeat(False, len(raw.cells), eager=True), None
    columns = [replace(column, empty=True) for column in target_columns(contest)]
    cells = raw.typed(columns).select(pl.col(contest.roles.targets))
    kept = cells.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
    if target.empty and cells.width == 1:  # lists of labels, of which one may be empty
        kept = pl.repeat(True, len(cells), eager=True)
    elif data.classes and cells.width == 1:
        given = cells.to_series().drop_nulls().unique(maintain_order=True)[:MAX_LABELS].to_list()
        spelt = _spellings([label for label in given if label[0].isalpha()], list(data.classes))
        cells, known = cells.select(pl.all().replace(spelt)), []
        for label in (spelt.get(label, label) for label in given):
            with suppress(BadCell):
                target.parse(pl.DataFrame({cells.columns[0]: [label]}), contest, data.classes)
                known.append(label)
        kept = cells.to_series().is_in(known).fill_null(False)
    elif data.classes:  # a column of yes or no for each
        kept = pl.select(pl.all_horizontal(as_labels(c).is_not_null() for c in cells)).to_series()
    if not kept.any():
        return kept, None
    with located(lambda row: raw.place(kept.arg_true()[row])):
        return kept, target.parse(cells.filter(kept), contest, data.classes)


def _drawn(
    data: Dataset, raw: RawTable, format: SubmissionFormat | None, known: pl.Series
) -> pl.Series:
    """Labels from a submission's columns.

    A class is drawn by its probability. The likeliest one would make a model overconfident.
    """
    target = data.contest.roles.target
    if format and set(format.columns) <= set(raw.cells.columns):
        path, lines, task = Path(raw.label), raw.lines(), TASKS[data.contest.task]
        cells = [Cells(path, as_text(raw.cells[c]).fill_null(""), lines) for c in format.columns]
        with suppress(InputError, BadCell):
            predicted = task.submissions.read(cells, format, data.labels)
            if isinstance(predicted, Probabilities | ClassProbabilities):
                ends = predicted.by_class().cumsum(axis=-1)[..., :-1]
                drawn = (ends < np.random.default_rng(0).random((*ends.shape[:-1], 1))).sum(axis=-1)
                codes = predicted.most_likely() if format.k > 1 else drawn
                return pl.Series(codes).cast(data.labels.dtype)
            if isinstance(predicted, Values):
                return task.target.parse(predicted.to_frame(), data.contest, data.classes)
    if target not in raw.cells:
        raise InputError(f"{raw.label} has no column {target!r}. Extra rows need their labels.")
    first = (~known).arg_true()[0]
    classes = f" The contest's are {', '.join(data.classes[:10])}." if data.classes else ""
    raise InputError(
        f"{raw.place(first)}: {target} {shown(raw.cells[target][first] or '')} is not a label, "
        f"and nor are most of the others.{classes}"
    )

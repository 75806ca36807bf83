"""A table of extra rows, from any source, typed to match a contest's training rows."""

import logging
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from competition.core.dataset import Dataset
from competition.core.submission_format import Cells, SubmissionFormat
from competition.data.pseudo_labels import labels_from
from competition.data.sources import contest_columns, target_columns
from competition.data.submission import submission_format
from competition.data.time_columns import DATE_SUFFIX
from competition.readers.categories import BOOLEAN_WORDS, respell
from competition.readers.cells import BadCell, as_text, filled, located, refuse, shown, with_value
from competition.readers.columns import Column
from competition.readers.header import name_key
from competition.readers.raw import RawTable
from competition.readers.table import TableSource, read_raw
from competition.tasks import TASKS
from features.arrays import Array
from features.codes import positions
from features.roles import ROW
from features.tabular.parts import UTC_SUFFIX
from features.tabular.table import FEW_LEVELS
from models.errors import InputError

log = logging.getLogger("podium")
MAX_LEVELS = 1_000  # whose spellings are compared
MAX_UNKNOWN_LABELS = 200  # different ones


@dataclass(frozen=True)
class ExtraTable:
    rows: pl.DataFrame  # those of the training rows' columns that it has, but for the id
    labels: pl.Series
    ids: pl.Series | None
    weights: pl.Series | None
    predicted: bool  # whether it is a submission, and so its labels are a model's
    drawn: bool  # whether they were drawn from its probabilities

    def filter(self, kept: Array) -> "ExtraTable":
        ids, weights = (c if c is None else c.filter(kept) for c in (self.ids, self.weights))
        rows, labels = self.rows.filter(kept), self.labels.filter(kept)
        return replace(self, rows=rows, labels=labels, ids=ids, weights=weights)


def read_extra(data: Dataset, source: TableSource) -> ExtraTable:
    """Rows whose label is missing or unknown are left out."""
    format = None
    with suppress(InputError):  # only a submission needs it
        format = submission_format(data)
    raw = read_raw(source, (), data.contest.encoding, extra=True)
    roles, ids = data.contest.roles, None
    wanted = [*data.train.columns, *roles.targets, *(format.header if format else ())]
    wanted += filter(None, [data.contest.weight])
    raw = replace(raw, cells=raw.cells.rename(_spellings(raw.cells.columns, wanted)))
    raw.check_rows()
    for name in (roles.id, format.id if format else None):
        if name and name in raw.cells:
            ids = filled(as_text(raw.cells[name])).str.replace(r"^([0-9]+)\.0$", "${1}")
            break
    test_rows = _test_rows(data, raw, ids)
    rows = _features(data, raw) if test_rows is None else test_rows
    if not rows.width:
        raise InputError(
            f"{raw.label} has none of the contest's features, and does not list its test rows as "
            f"a submission does. Name its columns as {data.contest.train} does."
        )
    found, weights = _labels(data, raw), _weights(data, raw)
    kept, labels = found or (pl.repeat(True, len(rows), eager=True), _drawn(data, raw, format))
    if not kept.all():
        log.warning(
            "%s: the label is missing, or is none of the contest's. Such rows (%s) are left out.",
            *(raw.place((~kept).arg_true()[0]), f"{(~kept).sum():,}"),
        )
    ids, weights = (None if column is None else column.filter(kept) for column in (ids, weights))
    predicted = test_rows is not None or not found
    drawn = not found and format is not None and format.k == 1 and format.form != "label"
    return ExtraTable(rows.filter(kept), labels, ids, weights, predicted, drawn)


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
    if len(known) > MAX_LEVELS:  # codes, which mostly differ
        return cells
    given = cells.drop_nulls().unique().sort().to_list()
    spelt = _spellings(given, known) if len(given) <= MAX_LEVELS else {}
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


def _test_rows(data: Dataset, raw: RawTable, ids: pl.Series | None) -> pl.DataFrame | None:
    """Those that a submission predicts, if the table is one."""
    test, key = data.test, data.contest.roles.id
    if test is None or any(name in raw.cells for name in test.columns if name != key):
        return None
    if ids is not None and (key or data.test_ids is not None):
        at = positions(ids, data.ids(test=True))
        return test[at].drop(ROW, key or ROW) if (at >= 0).all() else None
    return test.drop(ROW, key or ROW) if len(test) == len(raw.cells) else None


def _labels(data: Dataset, raw: RawTable) -> tuple[pl.Series, pl.Series] | None:
    """A mask of the rows with a label of the contest's, and the labels. None if most are others."""
    contest, target = data.contest, TASKS[data.contest.task].target
    if not set(contest.roles.targets) <= set(raw.cells.columns):
        return None
    columns = [replace(column, empty=True) for column in target_columns(contest)]
    cells = raw.typed(columns).select(pl.col(contest.roles.targets))
    kept = cells.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
    if not kept.any():
        return None
    if target.empty and cells.width == 1:
        kept |= True
    if data.classes:
        given = cells.to_series().drop_nulls().unique().sort()
        words = given.filter(given.str.contains(r"^\p{L}"))[:MAX_LEVELS].to_list()
        cells = cells.select(pl.all().replace(_spellings(words, list(data.classes))))
        stated = kept & with_value(cells.to_series()).is_not_null()
        kept &= pl.Series(positions(cells, _known_labels(data, cells.filter(kept))) >= 0)
        if not kept.any() or 2 * kept.sum() < stated.sum():
            return None
    with located(lambda row: raw.place(kept.arg_true()[row])):
        return kept, target.parse(cells.filter(kept), contest, data.classes)


def _known_labels(data: Dataset, cells: pl.DataFrame) -> pl.DataFrame:
    """The distinct rows that the task takes for labels. It refuses them one at a time."""
    distinct = cells.unique(maintain_order=True)
    for _ in range(min(len(distinct), MAX_UNKNOWN_LABELS)):
        try:
            TASKS[data.contest.task].target.parse(distinct, data.contest, data.classes)
            return distinct
        except BadCell as bad:
            distinct = distinct.filter(pl.int_range(pl.len()) != bad.row)
    return distinct.clear()


def _weights(data: Dataset, raw: RawTable) -> pl.Series | None:
    """For a contest with weights. A row without one has the training rows' mean."""
    name = data.contest.weight
    if data.weights is None:
        if name and name in raw.cells:
            log.warning("%s: %s is ignored, as the training rows' are all equal.", raw.label, name)
        return None
    mean = float(data.weights[data.weights > 0].mean())
    if not name or name not in raw.cells:
        return pl.repeat(mean, len(raw.cells), eager=True)
    weights = raw.typed([Column(name, "number", empty=True)])[name].fill_null(mean)
    with located(raw.place):
        refuse(weights, weights < 0, "is negative. A weight is 0 or more.")
    return weights


def _drawn(data: Dataset, raw: RawTable, format: SubmissionFormat | None) -> pl.Series:
    """Labels from a submission's columns. The likeliest class would make a model overconfident."""
    task = TASKS[data.contest.task]
    if format and set(format.columns) <= set(raw.cells.columns):
        path, lines = Path(raw.label), raw.lines()
        cells = [Cells(path, as_text(raw.cells[c]).fill_null(""), lines) for c in format.columns]
        with suppress(InputError, BadCell):
            predicted = task.submissions.read(cells, format, data.labels)
            if (labels := labels_from(predicted, data, draw=format.k == 1)) is not None:
                return labels
    for target in data.contest.roles.targets:
        if target not in raw.cells:
            raise InputError(f"{raw.label} has no column {target!r}. Extra rows need their labels.")
    given = as_text(raw.cells[target]).fill_null("").unique(maintain_order=True)
    classes = f", which are {', '.join(data.classes[:10])}" if data.classes else ""
    raise InputError(
        f"{raw.label}: {target} holds {', '.join(map(shown, given[:5]))}. Most of its rows need "
        f"one of the contest's labels{classes}."
    )

"""Answers that may have a public and a private part, and a file's score on each."""

import hashlib
import json
import logging
import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from competition.core.contest import Contest
from competition.core.submission_format import SubmissionFormat, join_ids, split_ids
from competition.data.answer_weights import answer_weights
from competition.data.load import find_contest
from competition.data.log_files import listed_users
from competition.data.row_ids import match_ids
from competition.data.row_keys import key_positions
from competition.data.sources import own_id_parts, read_sample, target_columns
from competition.data.submission import read_submission
from competition.readers.archives import Source
from competition.readers.cells import BadCell
from competition.readers.columns import text_columns, type_column
from competition.readers.header import name_key
from competition.readers.ids import check_unique
from competition.readers.parts import data_folder, find_table
from competition.readers.table import LINE, Column, read_header, read_raw, read_table
from competition.tasks import TASKS
from features.arrays import Array
from features.weights import take
from models.errors import InputError
from models.predictions import Predictions

log = logging.getLogger("podium")
USAGE = "Usage"  # as in Kaggle's own solution files
TEST_ROW = "TestRow"  # where there is no id: each answer's row in the test file, from 1
USAGES = ("public", "private", "ignored")


@dataclass(frozen=True)
class Answers:
    path: Path
    contest: Contest
    format: SubmissionFormat
    ids: pl.Series | None
    y: pl.Series
    parts: dict[str, Array]  # the rows of "public" and of "private", or else of "all"
    weight: str | None = None  # the column that weighs the rows, unless they weigh the same
    weights: Array | None = None
    lacks: str | None = None  # the contest's column of weights, if no file has it for these rows

    def part(self, private: bool) -> str:
        """The part that is shown: the private one only when it is asked for."""
        if private and "private" not in self.parts:
            raise InputError(
                f"{self.path} has no private part. `podium split` writes answers that have one."
            )
        return "private" if private else next(iter(self.parts))

    def predictions(self, file: Path) -> Predictions:
        """A submission's predictions in the order of the answers."""
        task, expected = TASKS[self.contest.task], len(self.y) if self.ids is None else self.ids
        submitted, _ = read_submission(file, task, self.format, expected, self.y)
        for remark in task.submissions.review_against_answers(submitted, self.y):
            log.warning("%s: %s", file, remark)
        return submitted

    def score(self, predictions: Predictions, part: str) -> dict[str, Any]:
        if self.lacks:
            raise InputError(
                f"{self.path} has no weights in {self.lacks!r}. Add them, or give --weight none "
                "for an unweighted score."
            )
        contest, rows = self.contest, self.parts[part]
        y, predictions = self.y[rows], predictions.take(rows)
        weights = take(self.weights, rows)

        def by(metric: str) -> float:
            return contest.find_metric(metric).score(y, predictions, weights=weights)

        value = by(contest.metric)
        if math.isnan(value):
            where = self.path if part == "all" else f"The {part} part of {self.path}"
            what = "class" if self.format.labels else "value"
            if weights is not None and not weights.any():
                raise InputError(f"{where} has no row whose {self.weight} is above 0.")
            raise InputError(f"{where} holds only one {what}, so {contest.metric} is undefined.")
        others = TASKS[contest.task].secondary_metrics
        return {
            "score": value,
            "metric": contest.metric,
            **({"weight": self.weight} if self.weight else {}),
            "rows": len(rows),
            "part": part,
            "metrics": {name: by(name) for name in others},
        }

    @property
    def fingerprint(self) -> str:
        """Changes with the metric and the content, and not with how the file was saved."""
        keys = self.ids.to_list() if self.ids is not None and self.format.id else None
        labels = TASKS[self.contest.task].target.plain(self.y, self.format)
        if self.weights is not None:
            labels = list(zip(labels, self.weights.tolist(), strict=True))
        content = {
            part: sorted((keys[row] if keys else row, labels[row]) for row in rows.tolist())
            for part, rows in self.parts.items()
        }
        return hashlib.sha256(json.dumps([self.contest.metric, content]).encode()).hexdigest()


def open_answers(contest: str | Path | Contest, path: Path, data: Path | None = None) -> Answers:
    spec = find_contest(contest)
    task, encoding = TASKS[spec.task], spec.encoding
    names = spec.sample, spec.labels or spec.train
    sample, train = (_find(spec, name, path, data) for name in names)
    sample_rows, listed = read_sample(spec, sample) if sample else None, None
    if task.reads_log:  # the answers have the sample's header, and only the users that are scored
        listed = listed_users(spec, _find(spec, spec.test, path, data), sample_rows)
        spec = _as_answered(spec, sample_rows, path)
    roles, targets = spec.roles, target_columns(spec)

    def read(key: str | None) -> tuple[pl.DataFrame, str]:
        columns = [*targets, *([Column(key, "id", bool(roles.id), unique=True)] if key else [])]
        usage = usage_column([key or "", *roles.targets])
        columns.append(Column(usage, "category", required=False, empty=True))
        if not key:
            columns.append(Column(TEST_ROW, "number", required=False))
        table = read_table(path, columns, encoding=encoding, lines=True, extra=True)
        return table.sort(TEST_ROW) if not key and TEST_ROW in table else table, usage

    table, usage = read(roles.id)

    def place(row: int) -> str:
        return (
            f"{path}, line {table[LINE][row]}" if row < len(table) else str(train and train.label)
        )

    labels = table.select(roles.targets)
    # Some classes may be in the training rows alone.
    if train and targets[0].kind == "category":
        labels = pl.concat([labels, read_table(train, targets, encoding=encoding)[labels.columns]])
    y, classes = task.target.read(labels, spec, sample_rows, place)
    y = y[: len(table)]
    spec = task.target.settle(spec, y, classes, sample_rows)
    format = task.submissions.format(spec, classes, sample_rows)
    # The sample may have an id that the contest lacks. Only the classes show which column it is.
    if (key := roles.id or format.id) != roles.id:
        table, usage = read(key)
    ids = table[key] if key and key in table else None
    if format.id_parts and sample_rows is not None and format.id:
        ids = _joined_ids(path, sample_rows[format.id], format.id_parts, spec)
    elif format.id and sample_rows is not None and len(sample_rows) == len(table):
        ids = _sample_ids(sample_rows[format.id], ids, table.drop(LINE, *roles.targets), spec)
    parts = _parts(table[usage], path) if usage in table else {}
    weight, weights = answer_weights(spec, table, path, lambda name: _find(spec, name, path, data))
    parts = parts or {"all": np.arange(len(y))}
    if listed is not None and ids is not None:
        unscored = listed.filter(~listed.is_in(ids.implode()))
        ids, y = pl.concat([ids, unscored]), y.extend_constant([], len(unscored))
    if weights is None:
        return Answers(path, spec, format, ids, y, parts, lacks=weight)
    return Answers(path, spec, format, ids, y, parts, weight, weights)


def _as_answered(contest: Contest, sample: pl.DataFrame | None, answers: Path) -> Contest:
    """With the sample's names for the users and items, if the answers have those."""
    format = TASKS[contest.task].submissions.format(contest, (), sample)
    header = set(map(name_key, read_header(answers, encoding=contest.encoding)))
    if not header.issuperset(map(name_key, format.header)):
        return contest
    return replace(contest, roles=replace(contest.roles, id=format.id, target=format.columns[0]))


def _joined_ids(path: Path, listed: pl.Series, parts: list[str], contest: Contest) -> pl.Series:
    """The answers' ids of several columns. Those that the sample lists take its spelling."""
    header = set(map(name_key, read_header(path, encoding=contest.encoding)))
    names = parts if header.issuperset(map(name_key, parts)) else own_id_parts(contest, parts)
    raw = read_raw(path, text_columns(names), contest.encoding)
    table = raw.typed(text_columns(names)).select(names)
    rows = pl.Series(key_positions(table, split_ids(listed, parts))).replace(-1, None)
    ids = listed.gather(rows).fill_null(join_ids(table, names).to_series())
    check_unique(ids.alias("id"), raw.place)
    return ids


def _sample_ids(
    wanted: pl.Series, ids: pl.Series | None, table: pl.DataFrame, contest: Contest
) -> pl.Series | None:
    """The answers' ids as the sample spells them, if the answers hold only their parts."""
    if ids is not None and wanted.is_in(ids.implode()).any():
        return ids
    dates, roles = {}, contest.roles
    for name in (name for name in table.columns if name in (roles.time, *roles.dates)):
        with suppress(BadCell):
            dates[name] = type_column(table[name], Column(name, "time"))
    match = match_ids(wanted, table, pl.DataFrame(dates), contest.id_parts)
    if match and (match.rows >= 0).all():
        return match.of_rows(wanted)
    if ids is None:
        log.warning("The answers have no %r, so rows are paired by position.", wanted.name)
    return ids


def usage_column(others: Iterable[str]) -> str:
    """The name of the column that marks the parts, beside the id's and the targets'."""
    return f"{USAGE}_" if USAGE.casefold() in map(str.casefold, others) else USAGE


def _parts(usage: pl.Series, path: Path) -> dict[str, Array]:
    usage = usage.cast(pl.String).str.to_lowercase().fill_null("")
    # The data may have a column of that name with another meaning.
    if not usage.is_in(USAGES[:2]).any():
        return {}
    if (strange := ~usage.is_in(USAGES)).any():
        row = int(strange.arg_true()[0])
        raise InputError(
            f"{path}, data row {row + 1}: {USAGE} is {usage[row][:60]!r}. "
            "Write Public, Private or Ignored."
        )
    parts = {name: np.flatnonzero(usage == name) for name in USAGES[:2] if (usage == name).any()}
    if "public" not in parts:
        raise InputError(f"{path} has no Public rows. Mark some, or remove the {USAGE} column.")
    return parts


def _find(contest: Contest, name: str, answers: Path, data: Path | None) -> Source | None:
    """One of the contest's files: in `data`, or else beside the answers or in the contest's own."""
    folders = [data_folder(data, contest.train)[0]] if data else [Source.at(answers.parent)]
    if contest.data and not data:
        with suppress(InputError):  # scoring needs no training file
            folders.append(data_folder(contest.data, contest.train)[0])
    if contest.data:
        folders.append(Source.at(contest.data))
    return next(filter(None, (find_table(folder, name) for folder in folders)), None)

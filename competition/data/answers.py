"""Answers that may have a public and a private part, and a file's score on each."""

import hashlib
import json
import logging
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from competition.core.atomic import as_file
from competition.core.contest import Contest
from competition.core.metrics import find_metric
from competition.core.submission_format import SubmissionFormat, layout_of, read_sample
from competition.data.config import FileContest
from competition.data.load import find_contest
from competition.data.submission import read_submission
from competition.readers.archives import Source, data_folder
from competition.readers.table import Column, read_table
from competition.tasks import TASKS
from models.errors import InputError
from models.predictions import Array, Candidates, Predictions

log = logging.getLogger("podium")
USAGE = "Usage"  # as in Kaggle's own solution files
USAGES = ("public", "private", "ignored")


@dataclass(frozen=True)
class Answers:
    path: Path
    contest: Contest
    layout: SubmissionFormat
    truth: pl.DataFrame
    parts: dict[str, Array]  # the rows of "public" and of "private", or else of "all"

    def part(self, private: bool) -> str:
        """The part that is shown: the private one only when it is asked for."""
        if private and "private" not in self.parts:
            raise InputError(
                f"{self.path} has no private part. `podium split` writes answers that have one."
            )
        return "private" if private else next(iter(self.parts))

    def predictions(self, file: Path) -> Predictions:
        """A submission's predictions in the order of the answers."""
        roles, truth = self.contest.roles, self.truth
        expected = truth[roles.id] if roles.id else len(truth)
        labels = truth[roles.target]
        found, _ = read_submission(file, self.contest, self.layout, expected, labels)
        # Answers hold only some of the ids, so these signs are less sure than in `check`.
        if isinstance(found, Candidates):
            strange = set(found.names) - set(labels)
            if len(strange) == len(found.names):
                log.warning(
                    "None of the ids in %s is among the answers. Is it the right file?", file
                )
            elif short := strange & set(labels.str.strip_chars_start("0")):
                log.warning(
                    "%s: has %r lost its leading zeros? It earns nothing.", file, min(short)
                )
        return found

    def score(self, predictions: Predictions, part: str) -> dict[str, Any]:
        contest, rows = self.contest, self.parts[part]
        labels, predictions = self.truth[contest.roles.target][rows], predictions.take(rows)
        value = find_metric(contest.metric).score(labels, predictions)
        if math.isnan(value):
            where = self.path if part == "all" else f"The {part} part of {self.path}"
            raise InputError(f"{where} holds only one class, so {contest.metric} is undefined.")
        others = TASKS[contest.task].secondary_metrics
        return {
            "score": value,
            "metric": contest.metric,
            "rows": len(rows),
            "part": part,
            "metrics": {name: find_metric(name).score(labels, predictions) for name in others},
        }

    @property
    def fingerprint(self) -> str:
        """Changes with the metric and the content, and not with how the file was saved."""
        roles = self.contest.roles
        keys = self.truth[roles.id].to_list() if roles.id and self.layout.id else None
        labels = self.truth[roles.target].to_list()
        content = {
            part: sorted((keys[row] if keys else row, labels[row]) for row in rows.tolist())
            for part, rows in self.parts.items()
        }
        return hashlib.sha256(json.dumps([self.contest.metric, content]).encode()).hexdigest()


def open_answers(
    contest: str | Path | Contest, path: Path, encoding: str = "utf-8", data: Path | None = None
) -> Answers:
    found = find_contest(contest)
    roles, layout = found.roles, _layout(found, path, data, encoding)
    columns = [
        Column(roles.target, TASKS[found.task].target_kind),
        Column(USAGE, "category", required=False, empty=True),
        *([Column(roles.id, "id", unique=True)] if roles.id else []),
    ]
    truth = read_table(path, columns, encoding=encoding)
    usage = truth.get_column(USAGE, default=pl.Series(dtype=pl.String)).cast(pl.String)
    usage = usage.str.to_lowercase().fill_null("")
    # The data may have a column of that name with another meaning.
    if not usage.is_in(USAGES[:2]).any():
        return Answers(path, found, layout, truth, {"all": np.arange(len(truth))})
    if (strange := ~usage.is_in(USAGES)).any():
        row = int(strange.arg_true()[0])
        raise InputError(
            f"{path}, data row {row + 1}: {USAGE} is {usage[row][:60]!r}. "
            "Write Public, Private or Ignored."
        )
    parts = {name: np.flatnonzero(usage == name) for name in USAGES[:2] if (usage == name).any()}
    if "public" not in parts:
        raise InputError(f"{path} has no Public rows. Mark some, or remove the {USAGE} column.")
    return Answers(path, found, layout, truth, parts)


def _layout(contest: Contest, answers: Path, data: Path | None, encoding: str) -> SubmissionFormat:
    """By the sample submission in the data, or else beside the answers or the contest.toml."""
    folders = [data_folder(data, contest.train)[0]] if data else [Source.at(answers.parent)]
    if isinstance(contest, FileContest):
        folders.append(Source.at(contest.path.parent))
    sample = next(filter(None, (folder.find(contest.sample) for folder in folders)), None)
    return layout_of(contest, read_sample(contest, sample, encoding) if sample else None)


def score(
    contest: str | Path | Contest,
    file: Any,
    answers: Any,
    *,
    private: bool = False,
    encoding: str = "utf-8",
) -> dict[str, Any]:
    """The contest's metric as `score`, and the task's others. Takes paths or frames."""
    with as_file(file) as path, as_file(answers) as answers_path:
        truth = open_answers(contest, answers_path, encoding)
        return truth.score(truth.predictions(path), truth.part(private))

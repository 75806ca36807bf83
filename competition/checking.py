"""Checking a submission against the data, and scoring it against answers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from competition.contest import Contest
from competition.dataset import Dataset
from competition.loading import find_contest
from competition.metrics import find_metric
from competition.reading.records import read_records
from competition.reading.table import Column, read_table
from competition.submission_file import Layout, layout_of, read_submission, test_ids
from competition.tasks import TASKS
from models.errors import InputError
from models.predictions import Predictions


@dataclass(frozen=True)
class Checked:
    rows: int
    remarks: list[str]


def check(data: Dataset, file: str | Path) -> Checked:
    """Raise InputError unless the host would read the whole file as it was meant."""
    contest = data.contest
    layout = layout_of(contest, data.sample_header)
    predictions, cells = read_submission(Path(file), contest, layout, test_ids(data), data.labels)
    return Checked(len(predictions), TASKS[contest.task].review(cells, predictions, data))


def find_layout(contest: str | Path | Contest) -> Layout:
    """The layout without the data: a contest.toml's sample submission lies beside it."""
    found = find_contest(contest)
    if not isinstance(contest, Contest) and found.demo is None:
        folder = Path(contest) if Path(contest).is_dir() else Path(contest).parent
        if (sample := folder / found.sample).is_file():
            return layout_of(found, tuple(next(read_records(sample), (1, []))[1]))
    return layout_of(found)


def read_answers(
    contest: Contest, answers: Path, encoding: str = "utf-8", more: tuple[Column, ...] = ()
) -> pl.DataFrame:
    roles = contest.roles
    columns = [Column(roles.target, TASKS[contest.task].target_kind), *more]
    if roles.id:
        columns.append(Column(roles.id, "id", unique=True))
    return read_table(answers, columns, encoding=encoding)


def predictions_for(
    contest: Contest, layout: Layout, file: Path, truth: pl.DataFrame
) -> Predictions:
    """A submission's predictions in the order of the answers."""
    roles = contest.roles
    expected = truth[roles.id] if roles.id else len(truth)
    return read_submission(file, contest, layout, expected, truth[roles.target])[0]


def score(
    contest: str | Path | Contest, file: str | Path, answers: str | Path, encoding: str = "utf-8"
) -> dict[str, Any]:
    """The contest's metric as `score`, with the task's other metrics beside it."""
    found = find_contest(contest)
    truth = read_answers(found, Path(answers), encoding)
    labels = truth[found.roles.target]
    predictions = predictions_for(found, find_layout(contest), Path(file), truth)
    value = find_metric(found.metric).score(labels, predictions)
    if np.isnan(value):
        raise InputError(f"{answers} holds only one class, so {found.metric} is undefined.")
    others = TASKS[found.task].side_metrics
    return {
        "score": value,
        "metric": found.metric,
        "rows": len(labels),
        "metrics": {name: find_metric(name).score(labels, predictions) for name in others},
    }

"""Checking a submission against the contest's data."""

from dataclasses import dataclass, field
from pathlib import Path

from competition.core.dataset import Dataset
from competition.data.submission import (
    read_columns,
    read_submission,
    submission_format,
    submission_rows,
)
from competition.tasks import TASKS
from models.errors import InputError
from models.predictions import Predictions


@dataclass(frozen=True)
class Checked:
    rows: int
    remarks: list[str]
    predictions: Predictions | None = field(repr=False)  # None for a sample of placeholders


def check(data: Dataset, path: Path) -> Checked:
    """Raise InputError unless the host would read the whole file as it was meant."""
    task, format = TASKS[data.contest.task], submission_format(data)
    ids, order = submission_rows(data, format)
    try:
        predictions, cells = read_submission(path, task, format, ids, data.labels)
        return Checked(len(order), task.submissions.review(cells, predictions, data), predictions)
    except InputError:
        columns = read_columns(path, format, len(order))
        if data.sample is None or not all(c.equals(columns[c.name].text) for c in data.sample):
            raise
    return Checked(len(order), ["This is the host's own sample, which holds placeholders."], None)

"""Checking a submission against the contest's data."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from competition.core.atomic import as_file
from competition.core.dataset import Dataset
from competition.core.submission_format import SubmissionFormat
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


def check(data: Dataset, file: Any) -> Checked:
    """Raise InputError unless the host would read the whole file, or frame, as it was meant."""
    task, format = TASKS[data.contest.task], submission_format(data)
    ids, order = submission_rows(data, format)
    with as_file(file) as path:
        try:
            predictions, cells = read_submission(path, task, format, ids, data.labels)
            return Checked(
                len(order), task.submissions.review(cells, predictions, data), predictions
            )
        except InputError:
            if not _is_the_sample(data, path, format):
                raise
    return Checked(len(order), ["This is the host's own sample, which holds placeholders."], None)


def _is_the_sample(data: Dataset, path: Path, format: SubmissionFormat) -> bool:
    sample = data.sample
    return sample is not None and all(
        cells.text.equals(sample[name]) for name, cells in read_columns(path, format).items()
    )

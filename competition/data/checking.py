"""Checking a submission against the contest's data."""

from dataclasses import dataclass, field
from typing import Any

from competition.core.atomic import as_file
from competition.core.dataset import Dataset
from competition.data.submission import read_submission, test_ids
from competition.tasks import TASKS
from models.predictions import Predictions


@dataclass(frozen=True)
class Checked:
    rows: int
    remarks: list[str]
    predictions: Predictions = field(repr=False)


def check(data: Dataset, file: Any) -> Checked:
    """Raise InputError unless the host would read the whole file, or frame, as it was meant."""
    contest, layout = data.contest, data.layout
    with as_file(file) as path:
        predictions, cells = read_submission(path, contest, layout, test_ids(data), data.labels)
    return Checked(
        len(predictions), TASKS[contest.task].review(cells, predictions, data), predictions
    )

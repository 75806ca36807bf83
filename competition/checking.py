"""Checking a submission against the contest's data."""

from dataclasses import dataclass
from pathlib import Path

from competition.dataset import Dataset
from competition.submission_file import layout_of, read_submission, test_ids
from competition.tasks import TASKS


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

"""From a run's test predictions to a checked file."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from competition.checking import check
from competition.dataset import Dataset
from competition.files import write_file
from competition.runs.run import Run, RunInfo
from competition.runs.store import Store
from competition.runs.trace import record
from competition.submission_file import layout_of, submission_frame, test_ids
from models.errors import InputError


@dataclass(frozen=True)
class Submission:
    file: Path
    rows: int
    remarks: list[str]
    run: Run


def default_path(info: RunInfo) -> Path:
    """The run's id is in the name, so that one submission never replaces a different one."""
    name = re.sub(r"\W+", "-", f"{info.contest}-{info.model}-{info.id}")
    return Path("submissions", f"{'demo-' if info.demo else ''}{name}.csv")


def write_submission(
    data: Dataset, run: Run, out: Path | None = None, store: Store | None = None
) -> Submission:
    """Write the run's test predictions. Only a file that passes `check` takes the name."""
    if run.info.data != data.fingerprint:
        raise InputError(
            f"Run {run.info.id} was made from other data ({run.info.data_path}). "
            "Give that data with --data."
        )
    if run.test is None:
        raise InputError(f"Run {run.info.id} has no test predictions.")
    layout = layout_of(data.contest, data.sample_header)
    text = submission_frame(data.contest, layout, test_ids(data), run.test).write_csv()
    file = out or default_path(run.info)
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, file.name)
        draft.write_bytes(text.encode())
        checked = check(data, draft)
    write_file(file, text, data.files)
    if store:
        record(store, file, run=run.info.id)
    return Submission(file, checked.rows, checked.remarks, run)

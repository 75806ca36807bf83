"""From a run's test predictions to a checked file."""

import logging
import re
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from competition.core.atomic import check_output, write_file
from competition.core.dataset import Dataset
from competition.data.checking import check
from competition.data.submission import submission_frame, test_ids
from competition.runs.provenance import record
from competition.runs.run import Run, RunInfo
from competition.runs.store import Store
from models.errors import InputError

log = logging.getLogger("podium")
OTHER_KINDS = (".py", ".ipynb", ".toml", ".json", ".xml", ".xlsx", ".parquet", ".gz", ".zip")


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


def check_target(file: Path, inputs: Iterable[Path]) -> None:
    """Refuse a name that suggests a slip, since the file under it would be lost."""
    check_output(file, inputs)
    if file.suffix.lower() in OTHER_KINDS:
        raise InputError(
            f"A submission is a plain CSV, so name it {file.stem}.csv, not {file.name}."
        )
    if file.name.lower() == "answers.csv" and file.exists():
        raise InputError(f"{file} holds a contest's answers. Write the output to another file.")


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
    text = submission_frame(data.contest, data.layout, test_ids(data), run.test).write_csv()
    file = out or default_path(run.info)
    check_target(file, data.files)
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, file.name)
        draft.write_bytes(text.encode())
        checked = check(data, draft)
    write_file(file, text)
    if store:
        try:
            record(store, file, run=run.info.id)
        except (InputError, OSError) as error:
            log.warning("The file is written, but cannot be traced to its run: %s", error)
    return Submission(file, checked.rows, checked.remarks, run)

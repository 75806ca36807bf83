"""From a run's test predictions to a checked file."""

import logging
import re
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from competition.core.dataset import Dataset
from competition.core.metrics.formulas import classified, dense
from competition.core.outputs import check_output, write_output
from competition.data.submission import check, submission_format, submission_frame, submission_rows
from competition.data.submission_files import submission_bytes
from competition.runs.provenance import record, trace
from competition.runs.run import Run, RunInfo
from competition.runs.store import Store
from competition.tasks import TASKS
from models.errors import InputError
from models.predictions import Predictions, Probabilities

log = logging.getLogger("podium")
OTHER_KINDS = (".py", ".ipynb", ".toml", ".json", ".xml", ".xlsx", ".gz", ".zip")


@dataclass(frozen=True)
class Submission:
    """A checked file, as `submission` returns it.

    Args:
        file: Where it was written.
        rows: Its number of rows.
        remarks: What is allowed but looks unintended.
        run: The run whose test predictions it holds.

    Example:
        >>> from competition import example, load, submission
        >>> data = load(example("parcels", "regression", rows=200))
        >>> submission(data, "linear").run.info.model
        'linear'
    """

    file: Path
    rows: int
    remarks: list[str]
    run: Run


def default_path(info: RunInfo) -> Path:
    """The run's id is in the name, so that one submission never replaces a different one."""
    name = re.sub(r"\W+", "-", f"{info.contest}-{info.model}-{info.id}")
    return Path("submissions", f"{'demo-' if info.demo else ''}{name}.csv")


def check_target(
    file: Path, inputs: Iterable[Path], force: bool = False, store: Store | None = None
) -> bool:
    """Refuse a path that a submission may not take. Returns the `force` to write it with."""
    if file.suffix.lower() in OTHER_KINDS:
        raise InputError(
            f"A submission is plain CSV or Parquet, so name it {file.stem}.csv, not {file.name}."
        )
    # The store knows its submissions too, and outlasts the cache folder, as on Kaggle.
    known = trace(store, file) if store and file.is_file() else {}
    force = force or ("run" in known and known.get("file") == file.name)
    check_output(file, "submission", inputs, force)
    return force


def decided_test(data: Dataset, run: Run, metric_name: str | None = None) -> Predictions:
    """The run's test predictions, with any threshold tuned on its out-of-fold ones."""
    metric = data.contest.find_metric(metric_name)
    if run.test is None:
        raise InputError(f"Run {run.info.id} has no test predictions.")
    ranks = run.info.kind == "blend" and run.info.parameters["method"] in ("rank", "rrf")
    if ranks and (metric.needs != "ranking" or submission_format(data).form == "label"):
        raise InputError(
            f"Run {run.info.id} is a blend of ranks, and this submission needs probabilities or "
            "labels. Blend with another --method."
        )
    if run.oof is None:  # there was no time for cross-validation
        return metric.decide(run.test, data.labels.clear(), run.test)
    return metric.decide(run.test, run.validation.y, run.oof, run.validation.weights)


def check_submittable(data: Dataset) -> None:
    """Refuse data whose test rows the host would refuse. Call it before slow work."""
    submission_rows(data, submission_format(data))


def write_submission(
    data: Dataset,
    run: Run,
    out: Path | None = None,
    store: Store | None = None,
    force: bool = False,
) -> Submission:
    """Write the run's test predictions. Only a file that passes `check` takes the name."""
    if not run.is_from(data):
        raise InputError(
            f"Run {run.info.id} was made from other data ({run.info.data_path}). "
            "Give that data with --data."
        )
    task, format = TASKS[data.contest.task], submission_format(data)
    ids, order = submission_rows(data, format)
    predictions = decided_test(data, run, format.label_metric)
    if format.label_metric and run.test is not None:  # the file holds the probabilities too
        labels = classified(predictions).most_likely()
        predictions = Probabilities(dense(run.test).values, labels=labels)
    table = submission_frame(task, format, ids, predictions)[order]
    file = out or default_path(run.info)
    content = submission_bytes(table, file, data.sample_types)
    force = check_target(file, data.files, force, store)
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, file.name)
        draft.write_bytes(content)
        checked = check(data, draft)
    write_output(file, content, "submission", data.files, force)
    if store:
        try:
            record(store, file, run=run.info.id)
        except (InputError, OSError) as error:
            log.warning("The file is written, but cannot be traced to its run: %s", error)
    return Submission(file, checked.rows, checked.remarks, run)

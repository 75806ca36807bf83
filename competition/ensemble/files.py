"""A blend of finished submission files. They hold no labelled row, so it has no score."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from competition.core.dataset import Dataset
from competition.core.outputs import write_output
from competition.core.submission_format import is_parquet
from competition.data.submission import (
    read_columns,
    read_submission,
    submission_format,
    submission_frame,
    submission_rows,
)
from competition.data.submission_files import submission_bytes
from competition.ensemble.methods import FIXED, Method, fixed_weights
from competition.ensemble.summary import similarity
from competition.runs.export import check_target
from competition.runs.run import run_id
from competition.tasks import TASKS
from models.errors import InputError

log = logging.getLogger("podium")


@dataclass(frozen=True)
class BlendedFiles:
    file: Path
    rows: int
    weights: list[float]
    likeness: dict[str, object]


def blend_files(
    data: Dataset,
    files: Sequence[Path],
    name: str = "mean",
    given: Sequence[float] | None = None,
    out: Path | None = None,
    force: bool = False,
) -> BlendedFiles:
    """Every file must hold exactly the test rows or, without real data, those of the first."""
    contest, task, inputs = data.contest, TASKS[data.contest.task], [*files, *data.files]
    method = Method(name, task, contest.find_metric())
    if method.learns:
        raise InputError(
            f"{name} needs labelled rows, and submissions have none. Use {', '.join(FIXED)}."
        )
    if len(files) < 2:
        raise InputError("A blend needs two files or more.")
    if out:
        check_target(out, inputs, force)
    weights, format = fixed_weights(given, len(files)), submission_format(data)
    expected, order = submission_rows(data, format)
    parts = []
    if data.demo:
        first = read_columns(files[0], format)[format.id or format.columns[0]].text
        expected, order = first if format.id else len(first), np.arange(len(first))
        log.warning("Without --data, the rows are checked against %s alone.", files[0])
    for file in files:
        predictions, cells = read_submission(file, task, format, expected, data.labels)
        if not data.demo:
            for remark in task.submissions.review(cells, predictions, data):
                log.warning("%s: %s", file, remark)
        parts.append(predictions)
    blended = method.combine(method.prepare(parts), weights)
    table = submission_frame(task, format, expected, blended)[order]
    demo = "demo-" if all(file.name.startswith("demo-") for file in files) else ""
    stem = f"{demo}{contest.name}-blend-of-files-{run_id(table.write_csv())}"
    out = out or Path("submissions", stem + (".parquet" if all(map(is_parquet, files)) else ".csv"))
    write_output(out, submission_bytes(table, out, data.sample_types), "submission", inputs, force)
    return BlendedFiles(out, len(blended), weights.of_members.tolist(), similarity(parts))

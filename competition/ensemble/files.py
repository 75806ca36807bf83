"""A blend of finished submission files. They hold no labelled row, so it has no score."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from competition.core.dataset import Dataset
from competition.core.outputs import write_output
from competition.data.submission import (
    read_columns,
    read_submission,
    submission_frame,
    test_ids,
)
from competition.ensemble.methods import FIXED, find_method, fixed_weights
from competition.ensemble.similarity import Similarity, likeness
from competition.runs.export import check_target
from competition.runs.run import run_id
from competition.tasks import TASKS
from models.errors import InputError


@dataclass(frozen=True)
class BlendedFiles:
    file: Path
    rows: int
    weights: list[float]
    likeness: Similarity
    remarks: list[str]


def blend_files(
    data: Dataset,
    files: Sequence[Path],
    name: str = "mean",
    given: Sequence[float] | None = None,
    out: Path | None = None,
    force: bool = False,
) -> BlendedFiles:
    """Every file must hold exactly the test rows or, without real data, those of the first."""
    contest, method, inputs = data.contest, find_method(name), [*files, *data.files]
    if method.learn:
        raise InputError(f"{name} needs labelled rows, and submissions have none. Use {FIXED}.")
    if len(files) < 2:
        raise InputError("A blend needs two files or more.")
    if out:
        check_target(out, inputs, force)
    weights, layout = fixed_weights(given, len(files)), data.layout
    if data.demo:
        ids, cells = read_columns(files[0], layout)
        expected = len(cells.text) if ids is None else ids
        remarks = [f"Without --data, the rows are checked against {files[0]} alone."]
    else:
        expected, remarks = test_ids(data), []
    parts = []
    for file in files:
        predictions, cells = read_submission(file, contest, layout, expected, data.labels)
        if not data.demo:
            found = TASKS[contest.task].review(cells, predictions, data)
            remarks += [f"{file}: {remark}" for remark in found]
        parts.append(predictions)
    if name != "mean" and contest.metric in ("logloss", "accuracy"):
        raise InputError(f"{name} gives ranks, and {contest.metric} needs probabilities. Use mean.")
    blended = method.combine(method.rescaled(parts), weights)
    text = submission_frame(contest, layout, expected, blended).write_csv()
    demo = "demo-" if all(file.name.startswith("demo-") for file in files) else ""
    out = out or Path("submissions", f"{demo}{contest.name}-blend-of-files-{run_id(text)}.csv")
    write_output(out, text, "submission", inputs, force)
    return BlendedFiles(out, len(blended), weights.tolist(), likeness(parts), remarks)

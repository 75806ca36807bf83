"""New runs from stored ones."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from competition.api.inputs import Data, Inputs, RunsFolder, inputs_of, stored_runs
from competition.core.dataset import Dataset
from competition.ensemble import blend as blending
from competition.ensemble.files import BlendedFiles, blend_files
from competition.ensemble.members import find_members
from competition.results.groups import RunGroup, data_of
from competition.runs.export import Submission, check_target, write_submission
from competition.runs.run import Run
from competition.runs.store import Store
from models.errors import InputError

log = logging.getLogger("podium")
Weights = Sequence[float] | None


@dataclass(frozen=True)
class Blended:
    run: Run
    submission: Submission | None  # None if a member has no test predictions


def blend_submission(
    data: Data,
    members: Sequence[str],
    *,
    method: str | None,
    weights: Weights,
    out: Path | None,
    seed: int,
    runs: RunsFolder,
    force: bool,
) -> Blended | BlendedFiles:
    """Blend stored runs, or submission files, and write the result."""
    inputs, store = inputs_of(data), stored_runs(runs)
    if files := _submission_files(members):
        return blend_files(inputs.dataset, files, method or "mean", weights, out, force)
    dataset, group = _stored_members(inputs, members, store)
    untested = ", ".join(run.info.label for run in group.runs if run.test is None)
    if out:
        check_target(out, dataset.files, force, store)
        if untested:
            raise InputError(f"Cannot write {out}: there are no test predictions of {untested}.")
    run = blending.blend(dataset, group, method, weights, store)
    if untested:
        log.warning("No submission: no test predictions of %s.", untested)
    return Blended(run, None if untested else write_submission(dataset, run, out, store, force))


def _submission_files(names: Sequence[str]) -> list[Path]:
    """The members as files, or none if they name runs."""
    files = [Path(name) for name in names]
    missing = [file for file in files if not file.is_file()]
    suffixes = {file.suffix.lower() for file in files}
    if ".csv" in suffixes and missing:
        raise InputError(f"There is no file {missing[0]}. Blend either files or runs, not both.")
    return [] if missing or ".py" in suffixes else files


def _stored_members(inputs: Inputs, names: Sequence[str], store: Store) -> tuple[Dataset, RunGroup]:
    group = find_members(store, inputs.contest, names, inputs.chosen)
    dataset = inputs.chosen or data_of(inputs.contest, group.info, inputs.encoding)
    if not inputs.chosen and not dataset.demo:
        log.info("Blending the runs on %s. Choose other data with --data.", dataset.path)
    return dataset, group

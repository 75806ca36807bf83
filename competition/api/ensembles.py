"""Ensembles: a blend of runs or files, and `auto`."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from time import monotonic
from typing import Any

from competition.api.inputs import (
    Data,
    Inputs,
    RunsFolder,
    check_counts,
    inputs_of,
    open_store,
    stored_runs,
)
from competition.api.results import names_of
from competition.api.runs import submission_path
from competition.core.dataset import Dataset
from competition.core.parallel import Workers
from competition.ensemble import blend as blending
from competition.ensemble.files import BlendedFiles, blend_files
from competition.ensemble.members import find_members
from competition.results.groups import RunGroup, group_of
from competition.results.origins import data_of
from competition.runs.export import Submission, write_submission
from competition.runs.run import Run
from competition.runs.store import Store
from models.errors import InputError

log = logging.getLogger("podium")
Weights = Sequence[float] | None


@dataclass(frozen=True)
class Blended:
    run: Run
    submission: Submission | None  # None if a member has no test predictions


def blend(
    data: Data,
    runs: Sequence[Run | str] | str | Path | None = None,
    *,
    method: str | None = None,
    weights: Weights = None,
    store: RunsFolder = "",
) -> Run:
    """Blend these runs, given as objects, ids or labels. The default is all comparable ones.

    `store` is the folder of stored runs. A path in place of `runs` means that folder too.
    """
    if isinstance(runs, str | Path):
        runs, store = None, runs
    if isinstance(runs, Run):
        raise InputError("Give the runs as a list: blend(data, [a, b]).")
    inputs, members = inputs_of(data), [] if runs is None else list(runs)
    at_hand = [run for run in members if isinstance(run, Run) and run.info.kind != "blend"]
    if len(members) > 1 and len(at_hand) == len(members):
        dataset, group = inputs.dataset, group_of(at_hand, inputs.contest)
        if group.info.data != dataset.fingerprint:
            raise InputError("The runs were made from other data. Give that data.")
    else:
        dataset, group = _stored_members(inputs, names_of(members), stored_runs(store))
    return blending.blend(dataset, group, method, weights, open_store(store)).with_ids(dataset)


def blend_submission(
    data: Data,
    members: Sequence[str],
    *,
    method: str | None,
    weights: Weights,
    out: Path | None,
    runs: RunsFolder,
    force: bool,
) -> Blended | BlendedFiles:
    """Blend stored runs, or submission files, and write the result."""
    store = stored_runs(runs)
    inputs = inputs_of(data).with_latest_metric(store)
    if files := _submission_files(members):
        return blend_files(inputs.dataset, files, method or "mean", weights, out, force)
    dataset, group = _stored_members(inputs, members, store)
    if untested := ", ".join(run.info.label for run in group.runs if run.test is None):
        if out:
            raise InputError(f"Cannot write {out}: there are no test predictions of {untested}.")
        log.warning("No submission: no test predictions of %s.", untested)
    else:
        submission_path(out, dataset, force, store)
    run = blending.blend(dataset, group, method, weights, store)
    return Blended(run, None if untested else write_submission(dataset, run, out, store, force))


def auto(
    data: Data,
    time: float = 300,
    models: Sequence[object] | str = (),
    *,
    folds: int | None = None,
    split: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    runs: RunsFolder = "",
    started: float | None = None,
) -> Run:
    """Cross-validate, tune and blend models for `time` seconds. `submission` takes the result.

    The time counts from the call, or from the `time.monotonic()` given as `started`.
    """
    started = monotonic() if started is None else started
    from competition.ensemble import auto as search

    check_counts(folds=folds, seed=seed, jobs=1 if jobs is None else jobs)
    if not isinstance(time, Real):
        raise InputError(f"time must be a number of seconds, not {time!r}.")
    dataset, workers = inputs_of(data).dataset, Workers(jobs or search.default_jobs(), scheduler)
    named = models if isinstance(models, list | tuple) else [models]
    run = search.auto(dataset, time, named, open_store(runs), workers, seed, folds, split, started)
    return run.with_ids(dataset)


def auto_submission(
    data: Data,
    time: float,
    models: Sequence[str],
    *,
    out: Path | None,
    force: bool,
    runs: RunsFolder,
    **options: Any,
) -> Blended:
    """`auto`, and its submission if there are test rows."""
    dataset, store = inputs_of(data).dataset, stored_runs(runs)
    if out or dataset.test is not None:
        submission_path(out, dataset, force, store)
    run = auto(dataset, time, models, runs=runs, **options)
    if dataset.test is None:
        log.warning("No submission: the data has no %s.", dataset.contest.test)
        return Blended(run, None)
    return Blended(run, write_submission(dataset, run, out, store, force))


def _submission_files(names: Sequence[str]) -> list[Path]:
    """The members as files, or none if they name runs."""
    files = [Path(name) for name in names]
    missing = [file for file in files if not file.is_file()]
    suffixes = {file.suffix.lower() for file in files}
    if ".csv" in suffixes and missing:
        raise InputError(f"There is no file {missing[0]}. Blend either files or runs, not both.")
    return [] if missing or ".py" in suffixes else files


def _stored_members(inputs: Inputs, names: Sequence[str], store: Store) -> tuple[Dataset, RunGroup]:
    inputs = inputs.with_latest_metric(store)
    group = find_members(store, inputs.contest, names, inputs.given_data)
    dataset = inputs.given_data or data_of(inputs.contest, group.info)
    if not (inputs.given_data or dataset.demo or dataset.path == inputs.contest.data):
        log.info("Blending the runs on %s. Choose other data with --data.", dataset.path)
    return dataset, group

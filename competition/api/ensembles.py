"""Ensembles: a blend of runs or files, and `auto`."""

import logging
from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from time import monotonic

from competition.api.inputs import Data, RunsFolder, check_counts, inputs_of
from competition.api.results import names_of
from competition.api.tracking import check_new_name, named
from competition.core.parallel import Workers
from competition.ensemble import blend as blending
from competition.ensemble.members import find_members
from competition.results.groups import group_of
from competition.runs.export import check_submittable
from competition.runs.folds import make_folds
from competition.runs.run import Run
from models.errors import InputError
from models.pretrained import downloads_within

log = logging.getLogger("podium")
DOWNLOAD_SHARE = 1 / 3  # of the time, for pretrained models


def blend(
    data: Data,
    runs: Sequence[Run | str] | str | Path | None = None,
    *,
    method: str | None = None,
    weights: Sequence[float] | None = None,
    exclude: Sequence[Run | str] | Run | str = (),
    name: str | None = None,
    store: RunsFolder = "",
) -> Run:
    """Blend runs, with cross-validated weights. `submission` takes the result.

    Args:
        data: The result of `load` or `from_frames`, or a contest's name or path.
        runs: The members, as runs, names, ids or labels. By default all comparable stored runs. A
            path here means `store`.
        method: "mean", "rank", "rrf", "greedy" or "stacker". By default what suits the metric.
        weights: For the first three methods, one for each member.
        exclude: Runs to leave out of the default members.
        name: A name for the run, which no other has.
        store: The folder of stored runs: by default the command line's. None stores nothing.

    Example:
        >>> from competition import cv, example, load
        >>> data = load(example("parcels", "regression", rows=200))
        >>> members = cv(data, ["linear", "baseline"], folds=3)
        >>> blend(data, members).score < members[1].score
        True
    """
    if isinstance(runs, str | Path):
        runs, store = None, runs
    if isinstance(runs, Run):
        raise InputError("Give the runs as a list: blend(data, [a, b]).")
    inputs, members = inputs_of(data, store), [] if runs is None else list(runs)
    at_hand = [run for run in members if isinstance(run, Run) and run.info.kind != "blend"]
    excluded = names_of([exclude] if isinstance(exclude, Run | str) else exclude)
    if len(members) > 1 and len(at_hand) == len(members) and not excluded:
        dataset, group = inputs.dataset, group_of(at_hand, inputs.contest)
        if group.info.data != dataset.fingerprint:
            raise InputError("The runs were made from other data. Give that data.")
    else:
        names = names_of(members)
        group = find_members(inputs.stored_runs, inputs.contest, names, inputs.given_data, excluded)
        dataset = inputs.data_of(group.info)
        if not (inputs.given_data or dataset.demo or dataset.path == inputs.contest.data):
            log.info("Blending the runs on %s. Choose other data with --data.", dataset.path)
    check_new_name(inputs, name, lambda info: info.members == [run.info.id for run in group.runs])
    run = blending.blend(dataset, group, method, weights, inputs.store)
    return named(inputs, run, name).with_ids(dataset)


def auto(
    data: Data,
    time: float = 300,
    models: Sequence[object] | str = (),
    *,
    folds: int | None = None,
    split: object = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    text_model: str | Path | None = None,
    name: str | None = None,
    runs: RunsFolder = "",
    started: float | None = None,
) -> Run:
    """Cross-validate, tune and blend models within a time limit. `submission` takes the result.

    Args:
        data: The result of `load` or `from_frames`, or a contest's name or path.
        time: The limit in seconds.
        models: The only models to try and tune. By default a portfolio that suits the task.
        folds: The number of folds. By default 5, or as many windows as the history holds.
        split: "random", "group", "time" or "matched", or your own folds: a column, a file, an
            array or a scikit-learn splitter. By default it mirrors the test rows.
        seed: The seed of the folds and of any model.
        jobs: The number of processes to spread the fits over. By default as cores and memory allow.
        scheduler: The address of a Dask cluster to send the fits to.
        text_model: A pretrained model for the texts, in place of podium's choice: a folder, or a
            name at Hugging Face.
        name: A name for the run. It may be that of an earlier `auto`, which gives it up.
        runs: The folder of stored runs: by default the command line's. None stores nothing.
        started: The `time.monotonic()` from which the limit counts. By default the call.

    Example:
        >>> from competition import example, load
        >>> data = load(example("parcels", "regression", rows=200))
        >>> auto(data, time=2, models="linear", jobs=1).info.metric
        'rmse'
    """
    started = monotonic() if started is None else started
    from competition.ensemble.auto import session

    check_counts(folds=folds, seed=seed, jobs=1 if jobs is None else jobs)
    if not (isinstance(time, Real) and 0 < time < float("inf")):
        raise InputError(f"The time must be a number of seconds above 0, not {time!r}.")
    inputs = inputs_of(data, runs)
    dataset, workers = inputs.dataset, Workers(jobs or 1, scheduler) if jobs or scheduler else None
    check_new_name(inputs, name, lambda _: False, by_auto=True)
    parts = make_folds(dataset, folds, split, seed)
    inputs.remember()
    if dataset.test is not None:
        check_submittable(dataset)
    chosen = models if isinstance(models, list | tuple) else [models]
    pretrained = str(text_model or "")
    with downloads_within(DOWNLOAD_SHARE * (started + time - monotonic())):
        run = session.auto(
            dataset, parts, workers, started, time, chosen, inputs.store, seed, pretrained
        )
    return named(inputs, run, name, by_auto=True).with_ids(dataset)

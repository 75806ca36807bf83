"""One call of `auto`, from the first fit to the blend."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pkgutil import resolve_name
from statistics import median
from time import monotonic

from competition.core.dataset import Dataset
from competition.core.parallel import Workers, cores
from competition.ensemble.auto.fallback import fallback
from competition.ensemble.auto.members import Members
from competition.ensemble.auto.scheduler import Scheduler
from competition.ensemble.auto.search import start_search
from competition.ensemble.blend import blend
from competition.ensemble.members import in_fixed_order, leave_out, without_leaks
from competition.ensemble.weighting import MAX_DENSE_SCORES, MAX_ROWS
from competition.results.groups import runs_on
from competition.runs.cross_validation import CrossValidation
from competition.runs.export import check_submittable
from competition.runs.folds import Folds, make_folds
from competition.runs.leak_warnings import marked
from competition.runs.model_spec import make_spec
from competition.runs.run import Run
from competition.runs.staleness import stale_runs
from competition.runs.store import Store
from competition.tasks import TASKS
from models.errors import InputError
from models.registry import models_for

log = logging.getLogger("podium")
MAX_DEFAULT_JOBS = 5  # each holds a copy of the data
MAX_MEMBERS = 40
MAX_OVERESTIMATE = 4  # a fit may take this many times less than its model estimates


def default_jobs() -> int:
    return min(cores(), MAX_DEFAULT_JOBS)


def auto(
    data: Dataset,
    seconds: float,
    models: Sequence[object] = (),
    store: Store | None = None,
    workers: Workers | None = None,
    seed: int = 0,
    folds: int | None = None,
    split: str | None = None,
    started: float | None = None,
) -> Run:
    """The best run that can be had by `seconds` after `started`, with time left to write it."""
    started = monotonic() if started is None else started
    if not 0 < seconds < float("inf"):
        raise InputError(f"The time must be a number of seconds above 0, not {seconds}.")
    if data.test is not None:
        check_submittable(data)
    default, jobs = _portfolio(data, make_folds(data, folds, split, seed), seed, models)
    members = _stored_members(store, jobs, started, confined=bool(models))

    def deadline() -> float:
        return started + seconds - _seconds_to_finish(members, default)

    with (workers or Workers(default_jobs())).pool(data) as pool:
        scheduler = Scheduler(pool, deadline)
        _queue_portfolio(members, scheduler, default, jobs)
        scheduler.run()
        unfinished = [j for j in jobs if not members.find(j) and j.info.id not in scheduler.failed]
        _drop_leaks(members, data, models)
        if default not in unfinished:
            start_search(members, scheduler)
            scheduler.run()
            _drop_leaks(members, data, models)
    is_short = default in unfinished or not members.runs
    if is_short and (run := fallback(members, default, unfinished)):
        return run
    if unfinished:
        log.info(
            "%d of the %d models did not finish. Call auto again to go on from here.",
            *(len(unfinished), len(jobs)),
        )
    runs = members.ranked()[:MAX_MEMBERS]
    if len(runs) == 1:
        return runs[0]
    return blend(data, in_fixed_order(runs, members.metric), store=store)


def _portfolio(
    data: Dataset, folds: Folds, seed: int, models: Sequence[object]
) -> tuple[CrossValidation, list[CrossValidation]]:
    """The default model's job, or the first named one's, and all the jobs in order."""
    contest, task = data.contest, TASKS[data.contest.task]
    portfolio = resolve_name(contest.portfolio or task.defaults.portfolio)
    listed = portfolio(data.train, data.labels, data.context(split=folds.split))
    wanted = models or list(models_for(contest.task))
    specs = [make_spec(contest, name, params) for name, params in listed if name in wanted]
    named = [make_spec(contest, model) for model in models or [None]]
    # Forward in time, the early folds' models are too old to predict the test rows.
    bagging = not folds.forward and task.defaults.bagging(data)
    first, rest = (
        [CrossValidation(data, s, folds, seed, bagged=bagging and s.model.reusable) for s in some]
        for some in (named, specs)
    )
    listed_ids = [job.info.id for job in rest]
    jobs = [*(job for job in first if models or job.info.id not in listed_ids), *rest]
    if data.base and not models:  # the reference for finding a leak in the user's features
        jobs.insert(1, replace(first[0], data=data.base))
    by_id = {job.info.id: job for job in jobs}
    return by_id[first[0].info.id], list(by_id.values())


def _stored_members(
    store: Store | None, jobs: list[CrossValidation], started: float, confined: bool
) -> Members:
    """Start from the runs of earlier calls, and the user's own and imported ones."""
    data, info = jobs[0].data, jobs[0].info
    runs = runs_on(store, data.contest, info) if store else []
    members = Members(data.contest.find_metric(), store, started, {r.info.fit: r for r in runs})
    if store and runs:
        current = {name: version for job in jobs for name, version in job.info.user_code.items()}
        reasons = stale_runs(store.infos(info.contest, info.data), data.contest, current)
        for other in (run.info for run in runs if run.info.features not in (None, data.features)):
            reasons[other.id] = f"made with the features {other.features}, which are not in use"
        names = {job.spec.name for job in jobs}
        runs = [run for run in runs if run.info.model in names or not confined]
        runs = [run for run in runs if run.test is not None or data.test is None]
        members.runs = {run.info.id: run for run in leave_out(runs, reasons)}
    return members


def _queue_portfolio(
    members: Members, scheduler: Scheduler, default: CrossValidation, jobs: list[CrossValidation]
) -> None:
    """The fit that `submission` makes goes first, so that there is always as good a file."""
    in_reach = default.cost < MAX_OVERESTIMATE * scheduler.time_left()
    early = []
    if default.data.test is not None and not members.find(default):
        if jobs[0].cost < default.cost / 5:  # a quick fallback, should that fit not finish
            early.append(jobs[0])
        if in_reach:
            early.append(default)
    for job in early:
        members.request(scheduler, job, [job.whole], insist=True)
    for job in jobs:
        keys = [key for key in job.keys if key != job.whole or job not in early]
        # Even some of the default model's folds are of use: they give the file a score.
        members.request(scheduler, job, keys, insist=job is default and in_reach)
    if not in_reach and default.data.test is not None and not members.find(default):
        members.request(scheduler, default, [default.whole], insist=True)


def _drop_leaks(members: Members, data: Dataset, named: Sequence[object]) -> None:
    """Mark the runs that are too good to be true. Only those of named models stay."""
    others = [run for run in members.stored.values() if run.info.id not in members.runs]
    runs = marked([*others, *members.runs.values()], data.contest)[len(others) :]
    members.runs = {run.info.id: run for run in (runs if named else without_leaks(runs))}


def _seconds_to_finish(members: Members, default: CrossValidation) -> float:
    """For one more run, the blend and the file. Scoring a run shows how quick the metric is."""
    data, columns = default.data, max(len(default.data.classes), 2)
    scoring = median(members.scoring_seconds or [len(data.train) * (1e-5 + 1e-7 * columns)])
    seconds = 0.3 + 1.5e-6 * columns * (0 if data.test is None else len(data.test))
    if members.runs or any(members.results.values()):  # until then, there is nothing to score
        seconds += 0.2 + scoring
    if members.runs:
        count = min(len(members.runs), MAX_MEMBERS) + 1
        scores = min(min(len(data.train), MAX_ROWS) * columns, MAX_DENSE_SCORES)
        seconds += scoring * (3 + 0.8 * count) + 2e-7 * scores * count * (default.folds.count + 1)
    return seconds

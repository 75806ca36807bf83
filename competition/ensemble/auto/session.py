"""One call of `auto`, from the first fit to the blend.

1. Fit the default model on all rows, as `submission` does, if time may be short.
2. Cross-validate the portfolio's models.
3. Tune the best of them, and add seeds.
4. Blend the runs or, if the default model's did not finish, fall back on a part of it.

The scheduler stops steps 1 to 3 early enough to leave time for step 4.
"""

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
from competition.ensemble.auto.scheduler import Batch, Plan, Scheduler
from competition.ensemble.auto.search import search_plans
from competition.ensemble.blend import blend
from competition.ensemble.members import in_fixed_order
from competition.ensemble.weighting import MAX_DENSE_SCORES, MAX_ROWS
from competition.runs.cross_validation import CrossValidation
from competition.runs.export import check_submittable
from competition.runs.folds import make_folds
from competition.runs.model_spec import make_spec
from competition.runs.run import Run
from competition.runs.store import Store
from competition.tasks import TASKS
from features.splitters import Folds
from models.errors import InputError
from models.registry import models_for

log = logging.getLogger("podium")
MAX_DEFAULT_JOBS = 5  # each holds a copy of the data
MAX_MEMBERS = 40
WORKER_START_SECONDS = 2
COST_ERROR = 4  # a fit may be this many times quicker or slower than its model estimates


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
    workers = workers or Workers(default_jobs())
    default, jobs = _portfolio(data, make_folds(data, folds, split, seed), seed, models)
    named = {make_spec(data.contest, model).name for model in models}
    members = Members(jobs, store, started)

    def time_left() -> float:
        """For fits. Until the default model's run is complete, none is kept for a blend."""
        blending = 0 if members.unfinished([default]) else _seconds_to_blend(members, default)
        return started + seconds - monotonic() - _seconds_to_write(members, data) - blending

    def time_left_with_grace() -> float:
        """The first fit may overrun by a worker's start-up, which `submission` does not pay."""
        if members.unfinished([default]) and default.whole not in members.results.of(default):
            return started + seconds + WORKER_START_SECONDS - monotonic()
        return time_left()

    # With ample time for the folds, the mean of their models serves in place of that fit.
    ample = COST_ERROR * default.cost * default.folds.count / workers.jobs < time_left()
    whole_fits = [] if default.bagged and ample else _whole_fits(members, default, quick=jobs[0])
    hopeless = default.cost > COST_ERROR * time_left()
    scheduler = Scheduler(
        members.results, time_left_with_grace if whole_fits and not hopeless else time_left
    )
    if hopeless:  # so others go first
        plans = [*map(members.make_run, jobs), *whole_fits]
    else:
        # Even some folds of these two are of use: they give a score, and show up a leak.
        insisted = (default, jobs[0])
        plans = [*whole_fits, *(members.make_run(job, job in insisted) for job in jobs)]
        if workers.jobs > 1 and COST_ERROR * default.cost > time_left():
            # There may be time for no more, so these get all the cores, as in `submission`.
            with workers.combined().pool(data) as pool:
                scheduler.run(pool, whole_fits)
    with workers.pool(data) as pool:
        in_time = scheduler.run(pool, plans)
        unfinished = members.unfinished(job for job in jobs if job.spec.name in named or not named)
        members.screen(named)
        if in_time and default not in unfinished and time_left() > 0:
            scheduler.run(pool, search_plans(members, jobs))
            members.screen(named)
    is_short = default in unfinished or not members.runs
    if is_short and (run := fallback(members, default, unfinished)):
        return run
    if unfinished:
        log.info(
            "%d of the %d models did not finish. Call auto again to go on from here.",
            *(len(unfinished), len(jobs)),
        )
    runs = members.ranked()[:MAX_MEMBERS]
    if len(runs) == 1 or started + seconds - monotonic() < _seconds_to_blend(members, default) / 2:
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
    if data.base and not models:  # what is left to submit if the user's features leak
        jobs.insert(1, replace(first[0], data=data.base))
    # A leak in the user's code shows only against a run without it, so a quick one goes first.
    reference = next(filter(None, (job.reference() for job in first)), None)
    if reference and reference.info.label not in {job.info.label for job in jobs}:
        jobs.insert(0, reference)
    by_id = {job.info.id: job for job in jobs}
    return by_id[first[0].info.id], list(by_id.values())


def _whole_fits(members: Members, default: CrossValidation, quick: CrossValidation) -> list[Plan]:
    """The fit that `submission` makes, after that of a far quicker model in case it is too slow."""
    if default.data.test is None or members.find(default):
        return []
    jobs = [quick, default] if quick.cost < default.cost / 5 else [default]
    return [iter([Batch([(job, job.whole)], insist=True)]) for job in jobs if not members.find(job)]


def _seconds_to_score(members: Members, data: Dataset) -> float:
    """For one run. Those that were scored show how quick the metric is."""
    estimate = len(data.train) * (1e-5 + 1e-7 * max(len(data.classes), 2))
    return median(members.scoring_seconds or [estimate])


def _seconds_to_write(members: Members, data: Dataset) -> float:
    """For the file and, once any fit is in, for scoring a last run and a partial one."""
    test_rows = 0 if data.test is None else len(data.test)
    seconds = 0.3 + 1.5e-6 * test_rows * max(len(data.classes), 2)
    if members.runs or not members.results.is_empty():
        seconds += 0.2 + 2 * _seconds_to_score(members, data)
    return seconds


def _seconds_to_blend(members: Members, default: CrossValidation) -> float:
    """For the members and one more: scoring them, and choosing weights for each fold."""
    data, count = default.data, min(len(members.runs), MAX_MEMBERS) + 1
    scores = min(min(len(data.train), MAX_ROWS) * max(len(data.classes), 2), MAX_DENSE_SCORES)
    choosing = 2e-7 * scores * count * (default.folds.count + 1)
    return _seconds_to_score(members, data) * (1 + 0.7 * count) + choosing

"""One call of `auto`, from the first fit to the blend."""

import logging
import statistics
import time
from collections.abc import Sequence
from pkgutil import resolve_name

from competition.core.dataset import Dataset
from competition.core.parallel import Workers, cores
from competition.ensemble.auto.members import Members
from competition.ensemble.auto.scheduler import Scheduler
from competition.ensemble.auto.search import Search
from competition.ensemble.blend import blend
from competition.ensemble.members import in_fixed_order
from competition.ensemble.weighting import MAX_ROWS
from competition.results.groups import find_groups
from competition.runs.export import check_submittable
from competition.runs.fits import fit_and_predict
from competition.runs.folds import make_folds
from competition.runs.model_spec import ModelSpec, make_spec
from competition.runs.run import Run
from competition.runs.store import Store
from competition.tasks import TASKS
from models.errors import InputError

log = logging.getLogger("podium")
MAX_DEFAULT_JOBS = 5  # each holds a copy of the data
MAX_MEMBERS = 40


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
    started = time.monotonic() if started is None else started
    if not 0 < seconds < float("inf"):
        raise InputError(f"The time must be a number of seconds above 0, not {seconds}.")
    if data.test is not None:
        check_submittable(data)
    members = Members(data, make_folds(data, folds, split, seed), seed, store, started)
    specs = _portfolio(members, models)
    _join_stored(members, specs, bool(models))

    def deadline() -> float:
        return started + seconds - _seconds_to_finish(members)

    with (workers or Workers(default_jobs())).pool(data) as pool:
        scheduler = Scheduler(pool, deadline)
        in_time = scheduler.run(members.member(members.job(spec)) for spec in specs)
        if in_time and not members.specs and members.too_slow:  # the estimates may be wrong
            cheapest = min(members.too_slow, key=lambda job: members.cost(job.spec))
            in_time = scheduler.run([members.member(cheapest, insist=True)])
        if in_time:
            scheduler.run(Search(members).plans())
    baseline = TASKS[data.contest.task].baseline_model
    if all(run.info.model == baseline for run in members.runs.values()) and not members.specs:
        return _best_effort(members)
    left_out = [spec for spec in specs if spec not in members.specs.values()]
    if left_out and members.too_slow:
        log.info(
            "%d of the %d models did not finish. Call auto again to go on from here.",
            len(left_out),
            len(specs),
        )
    runs = sorted(members.runs.values(), key=lambda run: -members.metric.sign * run.score)
    if len(runs) == 1:
        return runs[0]
    return blend(data, in_fixed_order(runs[:MAX_MEMBERS], members.metric), store=store)


def _portfolio(members: Members, models: Sequence[object]) -> list[ModelSpec]:
    """The contest's models in order or, if some are named, those and their variants in it."""
    data, contest = members.data, members.data.contest
    named = [make_spec(contest, model) for model in models]
    portfolio = resolve_name(contest.portfolio or TASKS[contest.task].portfolio)
    listed = portfolio(data.train, data.labels, data.context(split=members.folds.split))
    wanted = [(name, params) for name, params in listed if not models or name in models]
    specs = [*named, *(make_spec(contest, name, params) for name, params in wanted)]
    return list({members.job(spec).info.id: spec for spec in specs}.values())


def _join_stored(members: Members, specs: list[ModelSpec], confined: bool) -> None:
    """Take in the runs of earlier calls, and the user's own and imported ones."""
    data, store = members.data, members.store
    setting = (data.fingerprint, members.folds.fingerprint, members.metric.name)
    # A user's model that is named is fitted anew, so its earlier runs may be stale.
    wanted = {spec.name for spec in specs if spec.model.reusable}
    for group in find_groups(store, data.contest) if store else ():
        if (group.info.data, group.info.folds, group.info.metric) == setting:
            for run in group.runs:
                usable = run.info.kind != "blend" and (run.test is not None or data.test is None)
                if usable and (run.info.model in wanted or not confined):
                    members.runs[run.info.id] = run


def _seconds_to_finish(members: Members) -> float:
    """For the blend and the file. Scoring one run shows how quick this machine and metric are."""
    data, count = members.data, min(len(members.runs), MAX_MEMBERS) + 1
    scoring = statistics.median(members.scoring_seconds or [len(data.train) * 1e-5])
    cells = (0 if data.test is None else len(data.test)) * max(len(data.classes), 2)
    weighting = 2 * min(1, MAX_ROWS / len(data.train))
    return 0.5 + scoring * (2 + weighting + 0.8 * count) + cells * 2e-6


def _best_effort(members: Members) -> Run:
    """No run is whole: the folds that did finish, or else the baseline."""
    if not members.too_slow:
        raise InputError("Every model failed, so there is nothing to submit. See the causes above.")
    begun = [(job, results) for job, results in members.unfinished if results and job.bagged]
    if begun:
        job, results = max(begun, key=lambda pair: len(pair[1]))
        log.warning(
            "The time was too short to finish a model. This is %s from %d of %d folds. "
            "Give more --time, or call auto again to go on from here.",
            *(job.info.label, len(results), job.folds.count),
        )
        return job.partial(results)
    log.warning(
        "The time was too short for any model, so this is only the baseline. Give more --time."
    )
    data = members.data
    spec = make_spec(data.contest, TASKS[data.contest.task].baseline_model)
    job = members.job(spec)
    return members.finish(job, [fit_and_predict(data, fit, 1) for fit in job.fits()])

"""One call of `auto`, from the first fit to the blend.

1. Fit the default model on all rows, as `submission` does, if time may be short.
2. Cross-validate the portfolio's models. With extra rows, the default one first tries their uses.
3. Tune the best of them, and add seeds.
4. Blend the runs or, if the default model's did not finish, fall back on a part of it.

Steps 1 to 3 are plans for the `Scheduler`. The `Budget` stops them in time for step 4.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import ceil
from pkgutil import resolve_name

from competition.core.dataset import Dataset, ExtraUse
from competition.core.parallel import Workers
from competition.ensemble.auto.budget import Budget
from competition.ensemble.auto.extra_use import best_use, uses_to_try
from competition.ensemble.auto.fallback import fallback
from competition.ensemble.auto.jobs import default_jobs
from competition.ensemble.auto.members import Members
from competition.ensemble.auto.scheduler import Batch, Plan, Scheduler
from competition.ensemble.auto.search import SpareStudies, search_plans
from competition.ensemble.blend import blend
from competition.ensemble.members import in_fixed_order
from competition.runs.cross_validation import CrossValidation
from competition.runs.kept_features import keep_features
from competition.runs.model_spec import ModelSpec, make_spec
from competition.runs.run import Run
from competition.runs.store import Store
from competition.tasks import TASKS
from features.splitters import Folds
from models.errors import InputError
from models.registry import models_for

log = logging.getLogger("podium")
COST_ERROR = 4  # a fit may be this many times quicker or slower than its model estimates
QUICK_JOBS = 3  # so that these finish soon, they go without a refit beside their folds


def auto(
    data: Dataset,
    folds: Folds,
    workers: Workers | None,
    started: float,
    seconds: float,
    models: Sequence[object] = (),
    store: Store | None = None,
    seed: int = 0,
    text_model: str = "",
) -> Run:
    """The best run that can be had by `seconds` after `started`, with time left to write it."""
    portfolio = partial(_portfolio, data, folds, seed, models, seconds, text_model)
    default, jobs = portfolio()
    workers = workers or Workers(default_jobs(jobs, seconds))
    named = {make_spec(data.contest, model).name for model in models}
    keep_features(store, data, folds.split)
    members = Members(jobs, store, started)
    budget, scheduler = Budget(started + seconds, members, default), Scheduler(members.results)

    # The mean of the folds' models serves in place of the first fit, even if only some finish.
    seconds_left, time_left = budget.for_portfolio(), budget.for_portfolio
    in_reach = default.cost * folds.count / workers.jobs < seconds_left
    whole_fits = [] if default.bagged and in_reach else _whole_fits(members, default, quick=jobs[0])
    trials = []
    if default.cost > COST_ERROR * seconds_left:  # it is hopeless, so the others go first
        plans = [*map(members.make_run, jobs), *whole_fits]
    else:
        # Even some folds of these two are of use: they give a score, and show up a leak.
        first = [job for job in jobs if job in (default, jobs[0])]
        trials = [portfolio(use)[0] for use in uses_to_try(data, folds)]
        opening = [*first, *(job for job in trials if job.extra_use != "rows")] if trials else jobs
        plans = [*whole_fits, *(members.make_run(job, job in first) for job in opening)]
        if whole_fits:
            time_left = budget.with_grace
        if workers.jobs > 1 and COST_ERROR * default.cost > seconds_left:
            # There may be time for no more, so these get all the cores, as in `submission`.
            with workers.combined().pool(data) as pool:
                scheduler.run(pool, whole_fits, time_left)

    with workers.pool(data) as pool:
        spare = SpareStudies(members, [] if trials else _only(named, jobs))
        in_time = scheduler.run(pool, plans, time_left, spare)
        if trials and in_time:
            if (use := best_use(members, trials)) != "rows":
                _, jobs = portfolio(use)
            rest = map(members.make_run, members.unfinished(jobs))
            spare = SpareStudies(members, _only(named, jobs))
            in_time = scheduler.run(pool, rest, time_left, spare)
        unfinished = members.unfinished(_only(named, jobs))
        members.screen(named)
        if in_time and default not in unfinished and budget.for_search() > 0:
            scheduler.run(pool, search_plans(members, jobs), budget.for_search, spare, last=True)
            members.screen(named)

    is_short = default in unfinished or not members.runs
    if is_short and (run := fallback(members, default, unfinished)):
        return run
    if unfinished:
        log.info(
            "%d of the %d models did not finish. Call auto again to go on from here.",
            *(len(unfinished), len(jobs)),
        )
        _name_time_needed(members, unfinished, pool.slots)
    runs = members.ranked()
    if len(runs) > 1 and budget.allows_blend():
        return blend(data, in_fixed_order(runs, members.metric), store=store)
    if len(runs) > 1:
        log.warning(
            "No time was left to blend, so the file is from the best of %d runs, whose score may "
            "be a little high. Run `podium blend`, or give more --time.",
            len(runs),
        )
    return runs[0]


def _only(named: set[str], jobs: list[CrossValidation]) -> list[CrossValidation]:
    """Those of the named models, if there are any, and so not the reference for leaks."""
    return [job for job in jobs if job.spec.name in named or not named]


def _portfolio(
    data: Dataset,
    folds: Folds,
    seed: int,
    models: Sequence[object],
    seconds: float,
    text_model: str,
    use: ExtraUse | None = "rows",
) -> tuple[CrossValidation, list[CrossValidation]]:
    """The default model's job, or the first named one's, and all the jobs in order."""
    contest, task = data.contest, TASKS[data.contest.task]
    portfolio = resolve_name(contest.portfolio or task.defaults.portfolio)
    names = tuple(make_spec(contest, model).name for model in models)
    context = data.context(split=folds.split)
    context = replace(context, time_limit=seconds, text_model=text_model, only_models=names)
    listed = portfolio(data.train, data.labels, context)
    given = [member for member in listed if text_model and text_model in member[1].values()]
    if text_model and not given:
        raise InputError(
            f"No model can use {text_model!r}. Correct --text-model, or leave it out. It needs a "
            "table with text, and either the extra `text` and lightgbm, mlp or linear, or the "
            "extra `finetune` and transformer."
        )
    wanted = models or list(models_for(contest.task))
    specs = [make_spec(contest, name, params) for name, params in listed if name in wanted]
    # Where the given model took the place of a default one, that default is not to be downloaded.
    replaced = {name: params for name, params in reversed(given) if (name, {}) not in listed}
    named = [make_spec(contest, m, replaced.get(n)) for m, n in zip(models, names, strict=True)]
    named = named or [make_spec(contest)]
    # Forward in time, the early folds' models are too old to predict the test rows.
    bagging = not folds.forward and task.defaults.bagging(data)
    if data.extra and use == "rows" and not data.extra.added.in_any_fold(folds).all():
        bagging = False  # only a fit on all rows uses them all

    def new_job(spec: ModelSpec) -> CrossValidation:
        bagged = bagging and spec.model.reusable
        return CrossValidation(data, spec, folds, seed, bagged=bagged, extra_use=use)

    first, rest = list(map(new_job, named)), list(map(new_job, specs))
    listed_ids = [job.info.id for job in rest]
    jobs = [*(job for job in first if models or job.info.id not in listed_ids), *rest]
    if data.base and not models:  # what is left to submit if the user's features leak
        jobs.insert(1, replace(first[0], data=data.base))
    # A leak in the user's code shows only against a run without it, so a quick one goes first.
    reference = next(filter(None, (job.reference() for job in first)), None)
    if reference and reference.info.label not in {job.info.label for job in jobs}:
        jobs.insert(0, reference)
    by_id = {job.info.id: job for job in jobs}
    for id in list(by_id)[QUICK_JOBS:]:
        by_id[id] = replace(by_id[id], refit=id != first[0].info.id)
    return by_id[first[0].info.id], list(by_id.values())


def _name_time_needed(members: Members, unfinished: list[CrossValidation], slots: int) -> None:
    """Of the quickest model whose estimate can be trusted. The same limit may never start it."""
    needs = {
        job.info.label: job.cost * ceil((len(job.keys) - len(members.results.of(job))) / slots)
        for job in unfinished
        if job.spec.model.timed_cost
    }
    if needs:
        label = min(needs, key=needs.__getitem__)
        log.info("Of those, %s alone would take about %.0f s more.", label, needs[label])


def _whole_fits(members: Members, default: CrossValidation, quick: CrossValidation) -> list[Plan]:
    """The fit that `submission` makes, after that of a far quicker model in case it is too slow."""
    if default.data.test is None or members.find(default):
        return []
    jobs = [quick, default] if quick.cost < default.cost / 5 else [default]
    return [iter([Batch([(job, job.whole)], insist=True)]) for job in jobs if not members.find(job)]

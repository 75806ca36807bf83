"""Spending spare time on the best models: Optuna over their parameters, and more seeds.

Every choice here looks only at the first folds, which under the time split are the earliest. The
runs record those folds, and a blend scores them without these runs.
"""

from dataclasses import dataclass, fields, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from competition.core import cache
from competition.ensemble.auto.members import Members
from competition.ensemble.auto.scheduler import Batch, Scheduler
from competition.runs.cross_validation import CrossValidation, Result
from competition.runs.model_spec import make_spec
from competition.runs.run import Run
from competition.tasks import TASKS
from models.base import Model
from models.predictions import Predictions

if TYPE_CHECKING:
    import optuna

TUNED_MODELS, EXTRA_SEEDS, MAX_TRIALS = 3, 2, 150
ROUND = 2  # trials asked for at a time; fixed, so that they do not depend on the number of jobs
TUNING_SHARE = 0.4  # of the folds


def start_search(members: Members, scheduler: Scheduler) -> None:
    """Queue tuning and seeds for the best run of each of the best few models."""
    candidates = []
    for run in members.ranked():
        job = members.jobs.get(run.info.id)
        if (
            job
            and job.spec.model.reusable
            and job.spec.name != TASKS[run.info.task].defaults.baseline_model
        ):
            tuning_folds = range(max(int(TUNING_SHARE * job.folds.count), 1))
            candidates.append(Search(members, scheduler, replace(job, tuned_on=tuning_folds), run))
    best: dict[str, Search] = {}
    for search in sorted(candidates, key=lambda one: (-np.mean(one.scores), one.job.info.label)):
        best.setdefault(search.job.spec.name, search)
    for search in list(best.values())[:TUNED_MODELS]:
        search.tune()
        search.reseed(search.job.seed + 1)


@dataclass(frozen=True)
class Trial:
    asked: "optuna.Trial"
    job: CrossValidation
    scores: list[float]  # on the tuning folds so far
    results: dict[int, Result]


class Search:
    """Variants of one run. Each step queues a batch, whose `on_done` takes the next step."""

    def __init__(self, members: Members, scheduler: Scheduler, job: CrossValidation, run: Run):
        assert run.oof is not None
        self.members, self.scheduler, self.job = members, scheduler, job
        rows = [np.flatnonzero(run.validation.fold == fold) for fold in job.tuned_on]
        self.scores = [self._score(fold, run.oof.take(at)) for fold, at in enumerate(rows)]
        self.best = float(np.mean(self.scores))
        self.trials: list[Trial] = []  # those of this round that are not pruned
        self.fold = 0  # the one that they are at
        # With the scores of earlier calls, the same trials replay at once and the search goes on.
        self.cache_key = ("trials", members.store and members.store.folder.resolve(), job.info.id)
        self.history: dict[str, list[float]] = {}

    def reseed(self, seed: int) -> None:
        """Make runs with this seed and the next ones, unless the seed hardly matters."""
        if seed > self.job.seed + EXTRA_SEEDS:
            return
        spec = replace(self.job.spec, changed=self.job.spec.changed | {"seed": seed})
        job = replace(self.job, spec=spec, seed=seed)

        def go_on(results: dict[int, Result]) -> None:
            if not np.isclose(self._score(0, results[0].predictions), self.scores[0], rtol=1e-5):
                self._make_run(job, results)
                self.reseed(seed + 1)

        if self.members.reuse(job):
            self.reseed(seed + 1)
        else:
            self.scheduler.add(Batch(job, {0: job.fit(0)}, go_on))

    def tune(self) -> None:
        """A trial stops after a poor fold. Only one that beats all before it becomes a run."""
        if self.scheduler.time_left() <= 0 or not (space := _search_space(self.job.spec.model)):
            return
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(seed=self.job.seed, n_startup_trials=6)
        pruner = optuna.pruners.MedianPruner(n_startup_trials=2)
        self.study = optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner)
        self.space, self.trials_left = space, MAX_TRIALS
        self.history = (self.members.store and cache.read(self.cache_key)) or {}
        self._next_batch()

    def _next_batch(self) -> None:
        """Go through rounds and folds until some trial needs a fit."""
        while (self.trials or self.trials_left > 0) and self.scheduler.time_left() > 0:
            if not self.trials:
                self.trials, self.fold = [self._ask() for _ in range(ROUND)], 0
                self.trials_left -= ROUND
            if new := [trial for trial in self.trials if len(trial.scores) == self.fold]:
                # Most trials lose, so none spends time on the test rows.
                fits = [replace(trial.job, bagged=False).fit(self.fold) for trial in new]
                slowest = max((trial.job for trial in new), key=lambda job: job.cost)
                self.scheduler.add(
                    Batch(slowest, dict(enumerate(fits)), partial(self._record, new))
                )
                return
            self._end_fold()

    def _ask(self) -> Trial:
        asked, spec = self.study.ask(self.space), self.job.spec
        # Two digits are as good as any, and make a label that can be read and typed.
        rounded = {k: float(f"{v:.2g}") for k, v in asked.params.items() if isinstance(v, float)}
        params = asked.params | rounded
        spec = make_spec(self.job.data.contest, spec.name, spec.changed | params)
        scores = self.history.setdefault(repr(sorted(params.items())), [])
        return Trial(asked, replace(self.job, spec=spec), scores, {})

    def _record(self, trials: list[Trial], results: dict[int, Result]) -> None:
        for at, trial in enumerate(trials):
            trial.results[self.fold] = results[at]
            trial.scores[self.fold :] = [self._score(self.fold, results[at].predictions)]
        if self.members.store:
            cache.write(self.cache_key, self.history)
        self._next_batch()

    def _end_fold(self) -> None:
        """Prune the poor trials or, after the last tuning fold, end the round."""
        from optuna.trial import TrialState

        last, alive = self.fold == self.job.tuned_on[-1], []
        for trial in self.trials:
            score = float(np.mean(trial.scores[: self.fold + 1]))
            trial.asked.report(score, self.fold)
            if np.isinf(score) or (not last and trial.asked.should_prune()):
                self.study.tell(trial.asked, state=TrialState.PRUNED)
                continue
            alive.append(trial)
            if last:
                self.study.tell(trial.asked, score)
        self.trials, self.fold = [] if last else alive, self.fold + 1
        if last and alive:
            winner = max(alive, key=lambda trial: np.mean(trial.scores))
            if (score := float(np.mean(winner.scores))) > self.best:
                self.best = score
                # A bagged run needs each fold's test predictions, which its trial left out.
                self._make_run(winner.job, {} if winner.job.bagged else winner.results)

    def _make_run(self, job: CrossValidation, known: dict[int, Result]) -> None:
        self.members.results[job.info.id].update(known)
        self.members.request(self.scheduler, job, job.keys)

    def _score(self, fold: int, predictions: Predictions) -> float:
        """More is better, and an undefined score is the worst."""
        data = self.job.data
        y = data.labels.filter(self.job.folds.held_out(fold))
        metric = TASKS[data.contest.task].diagnostics.smooth_metric(self.members.metric)
        score = metric.score(y, predictions.take(np.arange(len(y))))
        return -np.inf if np.isnan(score) else metric.sign * score


def _search_space(model: Model) -> "dict[str, optuna.distributions.BaseDistribution]":
    """Optuna's distributions, from the ranges that the parameters declare."""
    from optuna import distributions

    space: dict[str, distributions.BaseDistribution] = {}
    for declared in fields(model):
        rule, kind = declared.metadata["rule"], type(declared.default)
        if len(rule.search) == 2 and kind in (int, float):
            numbers = (
                distributions.IntDistribution if kind is int else distributions.FloatDistribution
            )
            space[declared.name] = numbers(rule.search[0], rule.search[1], log=rule.log)
        elif rule.search:
            space[declared.name] = distributions.CategoricalDistribution(rule.search)
    return space

"""Spending spare time on the best models: Optuna over their parameters, and more seeds.

Every choice here looks only at the first folds, which under the time split are the earliest. The
runs record those folds, and a blend scores them without these runs.
"""

import logging
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from competition.core import cache
from competition.ensemble.auto.members import Members
from competition.ensemble.auto.scheduler import Batch, Plan
from competition.runs.cross_validation import CrossValidation
from competition.runs.leak_warnings import BASELINES
from competition.runs.run import Run
from competition.tasks import TASKS
from features.weights import take
from models.base import Model
from models.errors import InputError
from models.predictions import Predictions

if TYPE_CHECKING:
    import optuna

log = logging.getLogger("podium")
TUNED_MODELS, EXTRA_SEEDS, MAX_TRIALS = 3, 6, 150
ROUND = 2  # trials asked for at a time; fixed, so that they do not depend on the number of jobs
SPARE_STUDIES = 64  # in all, for workers that would otherwise be idle
TUNING_SHARE = 0.4  # of the folds


def search_plans(members: Members, jobs: Sequence[CrossValidation]) -> list[Plan]:
    """Seeds for the best few runs, and tuning for the best run of each of the best few models.

    Seeds go first. They add more to a blend, above all where they draw new features.
    """
    for spec in (job.spec for job in jobs if job.spec.code and not job.spec.model.search_space()):
        log.info("%s is not tuned, since it declares no search_space.", spec.name)
    searches, best = sorted(_searches(members, jobs), key=_best_first), dict[str, Search]()
    for search in searches:
        best.setdefault(search.job.spec.name, search)
    seeds = [search.reseed() for search in searches[: 2 * TUNED_MODELS]]
    return [*seeds, *(search.tune() for search in list(best.values())[:TUNED_MODELS])]


class SpareStudies:
    """Each call gives one more study of a finished job, the better jobs' more often.

    Which studies there are does not depend on the workers, but only how many of them get to run.
    """

    def __init__(self, members: Members, jobs: Sequence[CrossValidation]) -> None:
        self.members, self.jobs = members, jobs
        self.searches: dict[str, Search] = {}
        self.begun: Counter[Search] = Counter()

    def __call__(self) -> Plan | None:
        for job in self.jobs:
            if job.info.id not in self.searches and (new := _searches(self.members, [job])):
                self.searches[job.info.id] = new[0]
        turns = {
            search: place * (self.begun[search] + 1)
            for place, search in enumerate(sorted(self.searches.values(), key=_best_first), 1)
            if self.begun[search] < ceil(SPARE_STUDIES / len(self.jobs))
            and self.members.find(search.job)
        }
        if not turns:
            return None
        self.begun[search := min(turns, key=turns.__getitem__)] += 1
        return search.tune(self.begun[search])


def _searches(members: Members, jobs: Sequence[CrossValidation]) -> "list[Search]":
    return [
        Search(members, job, run)
        for job in jobs
        if (job.spec.model.reusable or job.spec.model.search_space())
        and job.spec.name not in BASELINES
        and (run := members.find(job))
    ]


def _best_first(search: "Search") -> tuple[float, str]:
    return -float(np.mean(search.scores)), search.job.info.label


class Trial(NamedTuple):
    asked: "optuna.Trial"
    job: CrossValidation
    scores: list[float]  # on the tuning folds so far


class Search:
    """Variants of one run."""

    def __init__(self, members: Members, job: CrossValidation, run: Run) -> None:
        assert run.oof is not None
        self.members, self.results = members, members.results
        tuned_on = range(max(int(TUNING_SHARE * job.folds.count), 1))
        self.job = replace(job, tuned_on=tuned_on, refit=True)
        rows = [np.flatnonzero(run.validation.fold == fold) for fold in self.job.tuned_on]
        self.scores = [self._score(fold, run.oof.take(at)) for fold, at in enumerate(rows)]

    def reseed(self) -> Plan:
        """Make runs with the next seeds, unless the first fold shows that seeds hardly matter."""
        for seed in range(self.job.seed + 1, self.job.seed + 1 + EXTRA_SEEDS):
            spec = replace(self.job.spec, changed=self.job.spec.changed | {"seed": seed})
            job = replace(self.job, spec=spec, seed=seed)
            if not self.members.is_stored(job):
                yield Batch([(job, 0)])
                if np.isclose(self._score_fit(job, 0), self.scores[0], rtol=1e-5):
                    return
            yield from self.members.make_run(job)

    def tune(self, number: int = 0) -> Plan:
        """A trial stops after a poor fold. Only one that beats all before it becomes a run."""
        if not (space := _search_space(self.job.spec.model)):
            return
        study, best = _new_study(self.job.seed + number), np.mean(self.scores)
        # With the scores of earlier calls, the same trials replay at once and the search goes on.
        cache_key = ("trials", self.results.folder, self.job.info.id, number)
        history: dict[str, list[float]] = cache.read(cache_key) or {}
        for _ in range(MAX_TRIALS // ROUND):
            made = [self._trial(study, study.ask(space), history) for _ in range(ROUND)]
            trials = alive = [trial for trial in made if trial]
            for fold in self.job.tuned_on:
                new = [trial for trial in alive if len(trial.scores) == fold]
                yield Batch([(trial.job, fold) for trial in new])
                for trial in new:
                    trial.scores[fold:] = [self._score_fit(trial.job, fold)]
                if new and self.results.folder and self.job.spec.model.reusable:
                    cache.write(cache_key, history)
                alive = [trial for trial in alive if self._survives(study, trial, fold)]
            winner = max(alive, key=lambda trial: np.mean(trial.scores), default=None)
            if winner and np.mean(winner.scores) > best:
                yield from self.members.make_run(replace(winner.job, bagged=self.job.bagged))
                if not self.results.is_lost_trial(winner.job):
                    best = np.mean(winner.scores)
            for trial in trials:
                self.results.forget(trial.job)

    def _trial(
        self, study: "optuna.Study", asked: "optuna.Trial", history: dict[str, list[float]]
    ) -> Trial | None:
        """None if the constructor of a user's model refuses the values."""
        from optuna.trial import TrialState

        # Two digits are as good as any, and make a label that can be read and typed.
        rounded = {k: float(f"{v:.2g}") for k, v in asked.params.items() if isinstance(v, float)}
        params, spec = asked.params | rounded, self.job.spec
        try:
            spec = spec.with_params(self.job.data.contest, params)
        except InputError as error:
            if not spec.code:
                raise
            self.results.warn_of_trial(spec.name, params, error)
            study.tell(asked, state=TrialState.PRUNED)
            return None
        # Most trials lose, so none spends time on the test rows, as a bagged fold does.
        job = replace(self.job, spec=spec, bagged=False)
        return Trial(asked, job, history.setdefault(repr(sorted(params.items())), []))

    def _survives(self, study: "optuna.Study", trial: Trial, fold: int) -> bool:
        """Tell Optuna the trial's score up to this fold. False if it is pruned."""
        from optuna.trial import TrialState

        score, is_last = float(np.mean(trial.scores[: fold + 1])), fold == self.job.tuned_on[-1]
        trial.asked.report(score, fold)
        if np.isinf(score) or (not is_last and trial.asked.should_prune()):
            study.tell(trial.asked, state=TrialState.PRUNED)
            return False
        if is_last:
            study.tell(trial.asked, score)
        return True

    def _score_fit(self, job: CrossValidation, fold: int) -> float:
        if self.results.is_lost_trial(job):
            return -np.inf
        return self._score(fold, self.results.of(job)[fold].predictions)

    def _score(self, fold: int, predictions: Predictions) -> float:
        """More is better, and an undefined score is the worst."""
        data, scored = self.job.data, self.job.folds.valid_mask(fold)
        y, weights = data.labels.filter(scored), take(data.weights, scored)
        metric = TASKS[data.contest.task].diagnostics.smooth_metric(self.members.metric)
        score = metric.score(y, predictions.take(np.arange(len(y))), weights=weights)
        return -np.inf if np.isnan(score) else metric.sign * score


def _new_study(seed: int) -> "optuna.Study":
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=6)
    pruner = optuna.pruners.MedianPruner(n_startup_trials=2)
    return optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner)


def _search_space(model: Model) -> "dict[str, optuna.distributions.BaseDistribution]":
    """Optuna's distributions, from the ranges that the model declares."""
    with warnings.catch_warnings():  # Optuna's own bar, which is not shown, asks for ipywidgets
        warnings.filterwarnings("ignore", "IProgress not found")
        from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    space: dict[str, optuna.distributions.BaseDistribution] = {}
    for name, values in model.search_space().items():
        if isinstance(values, list):
            space[name] = CategoricalDistribution(values)
        elif isinstance(values.low, int) and isinstance(values.high, int):
            space[name] = IntDistribution(values.low, values.high, log=values.log)
        else:
            space[name] = FloatDistribution(values.low, values.high, log=values.log)
    return space

"""Spending spare time on the best models: Optuna over their parameters, and more seeds.

Every choice here looks at the first folds alone. The runs record that, and a blend scores those
folds without them, so the choice is paid for on rows that did not make it.
"""

import logging
from collections.abc import Generator, Iterator
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from competition.core import cache
from competition.ensemble.auto.members import Members
from competition.ensemble.auto.scheduler import Batch, OutOfTime, Plan
from competition.runs.cross_validation import CrossValidation, Result
from competition.runs.fits import Fit
from competition.runs.model_spec import ModelSpec, make_spec
from competition.runs.run import Run
from competition.tasks import TASKS
from models.base import Model
from models.predictions import Predictions

log = logging.getLogger("podium")
TUNED_MODELS, EXTRA_SEEDS, MAX_TRIALS = 3, 2, 150
ROUND = 2  # trials asked for at a time; fixed, so that they do not depend on the number of jobs
TUNING_SHARE = 0.4  # of the folds


@dataclass
class Trial:
    job: CrossValidation
    results: dict[int, Result]
    scores: list[float]  # on the tuning folds so far; more is better


@dataclass(frozen=True)
class Search:
    members: Members

    @property
    def folds(self) -> tuple[int, ...]:
        return tuple(range(max(int(TUNING_SHARE * self.members.folds.count), 1)))

    def plans(self) -> Iterator[Plan]:
        """For the best run of each of the best few models."""
        specs, baseline = self.members.specs, TASKS[self.members.data.contest.task].baseline_model
        runs = (self.members.runs[id] for id, spec in specs.items() if spec.model.reusable)
        best: dict[str, Run] = {}
        for run in sorted(runs, key=self._run_score, reverse=True):
            if run.info.model != baseline:
                best.setdefault(run.info.model, run)
        for run in list(best.values())[:TUNED_MODELS]:
            yield self._tune(run)
            yield self._reseed(run)

    def _score(self, fold: int, predictions: Predictions) -> float:
        data, held_out = self.members.data, self.members.folds.held_out(fold)
        metric = TASKS[data.contest.task].smooth_metric(self.members.metric)
        score = metric.score(
            data.labels.filter(held_out), predictions.take(np.arange(held_out.sum()))
        )
        return 0.0 if np.isnan(score) else metric.sign * score

    def _run_score(self, run: Run) -> float:
        assert run.oof is not None
        rows = {fold: np.flatnonzero(run.validation.fold == fold) for fold in self.folds}
        return float(np.mean([self._score(fold, run.oof.take(at)) for fold, at in rows.items()]))

    def _job(self, spec: ModelSpec, seed: int | None = None) -> CrossValidation:
        return replace(self.members.job(spec, seed), tuned_on=self.folds)

    def _reseed(self, run: Run) -> Plan:
        members, spec = self.members, self.members.specs[run.info.id]
        assert run.oof is not None
        first_fold = run.oof.take(np.flatnonzero(run.validation.fold == 0))
        for seed in range(members.seed + 1, members.seed + 1 + EXTRA_SEEDS):
            job, known = self._job(replace(spec, changed=spec.changed | {"seed": seed}), seed), {}
            if not job.stored(members.store):
                [known[0]] = yield from self._fit(job, [job.fits()[0]])
                if np.isclose(self._score(0, known[0][0]), self._score(0, first_fold), rtol=1e-5):
                    return  # the seed hardly matters to this model
            yield from members.cross_validate(job, known)

    def _fit(
        self, job: CrossValidation, fits: list[Fit]
    ) -> Generator[Batch, list[Result], list[Result]]:
        """Some single fits. If one fails, this line of work ends."""
        try:
            return (yield Batch(fits, self.members.cost(job.spec)))
        except OutOfTime:
            raise
        except Exception as error:
            log.warning("Stopped tuning %s, which failed: %s", job.info.label, error)
            raise OutOfTime from error

    def _tune(self, run: Run) -> Plan:
        """A trial stops after a poor fold. Only one that beats all before it becomes a run."""
        members, base = self.members, self.members.specs[run.info.id]
        if not (space := _search_space(base.model)):
            return
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(seed=members.seed, n_startup_trials=6)
        pruner = optuna.pruners.MedianPruner(n_startup_trials=2)
        study = optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner)
        # With the scores of earlier calls, the same trials replay at once and the search goes on.
        key = ("trials", members.store and members.store.folder.resolve(), run.info.id)
        history: dict[str, list[float]] = (members.store and cache.read(key)) or {}
        best = self._run_score(run)
        for _ in range(MAX_TRIALS // ROUND):
            asked = [study.ask(space) for _ in range(ROUND)]
            trials = [self._trial(base, one.params, history) for one in asked]
            scores = yield from self._try(trials, asked)
            if members.store:
                cache.write(key, history)
            for at, one in enumerate(asked):
                pruned = None if at in scores else optuna.trial.TrialState.PRUNED
                study.tell(one, scores.get(at), pruned)
            if scores and max(scores.values()) > best:
                winner = max(scores, key=scores.__getitem__)
                best = scores[winner]
                yield from members.cross_validate(trials[winner].job, trials[winner].results)

    def _try(
        self, trials: list[Trial], asked: list[Any]
    ) -> Generator[Batch, list[Result], dict[int, float]]:
        """Fit the trials fold by fold. Gives the scores of those that were not pruned."""
        alive = list(range(len(trials)))
        for fold in self.folds:
            if new := [trials[at] for at in alive if len(trials[at].scores) == fold]:
                slowest = max((one.job for one in new), key=lambda job: self.members.cost(job.spec))
                results = yield from self._fit(slowest, [one.job.fits()[fold] for one in new])
                for trial, result in zip(new, results, strict=True):
                    trial.results[fold] = result
                    trial.scores[fold:] = [self._score(fold, result[0])]
            for at in alive:
                asked[at].report(float(np.mean(trials[at].scores[: fold + 1])), fold)
            if fold != self.folds[-1]:
                alive = [at for at in alive if not asked[at].should_prune()]
        return {at: float(np.mean(trials[at].scores)) for at in alive}

    def _trial(
        self, base: ModelSpec, params: dict[str, Any], history: dict[str, list[float]]
    ) -> Trial:
        # Two digits are as good as any, and make a label that can be read and typed.
        short = {k: float(f"{v:.2g}") if isinstance(v, float) else v for k, v in params.items()}
        spec = make_spec(self.members.data.contest, base.name, base.changed | short)
        return Trial(self._job(spec), {}, history.setdefault(repr(sorted(short.items())), []))


def _search_space(model: Model) -> dict[str, Any]:
    """Optuna's distributions, from the ranges that the parameters declare."""
    space: dict[str, Any] = {}
    for declared in fields(model):
        if (rule := declared.metadata.get("rule")) and rule.search:
            from optuna import distributions

            kind = {int: distributions.IntDistribution, float: distributions.FloatDistribution}
            numeric = kind.get(type(declared.default)) if len(rule.search) == 2 else None
            space[declared.name] = (
                numeric(rule.search[0], rule.search[1], log=rule.log)
                if numeric
                else distributions.CategoricalDistribution(rule.search)
            )
    return space

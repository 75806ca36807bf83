"""Making the runs that `auto` blends, and saying how it goes."""

import logging
import time
from collections.abc import Generator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from competition.core import cache
from competition.core.dataset import Dataset
from competition.core.figures import figure
from competition.core.metrics import Metric
from competition.ensemble.auto.scheduler import Batch, OutOfTime, Plan
from competition.runs.cross_validation import CrossValidation, Result
from competition.runs.folds import Folds
from competition.runs.model_spec import ModelSpec
from competition.runs.run import Run
from competition.runs.store import Store
from competition.tasks import TASKS
from models.errors import InputError

log = logging.getLogger("podium")
SLOW_FIT = 1.0  # seconds from which a finished fit is worth saving until its run is whole


@dataclass
class Members:
    data: Dataset
    folds: Folds
    seed: int
    store: Store | None
    started: float
    runs: dict[str, Run] = field(default_factory=dict)
    specs: dict[str, ModelSpec] = field(default_factory=dict)  # of the runs made from one
    too_slow: list[CrossValidation] = field(default_factory=list)
    unfinished: list[tuple[CrossValidation, dict[int, Result]]] = field(default_factory=list)
    scoring_seconds: list[float] = field(default_factory=list)

    @property
    def metric(self) -> Metric:
        return self.data.contest.find_metric()

    @cached_property
    def bagging(self) -> bool:
        """Forward in time, the early folds' models are too old to predict the test rows."""
        return self.folds.split != "time" and TASKS[self.data.contest.task].bagging(self.data)

    def job(self, spec: ModelSpec, seed: int | None = None) -> CrossValidation:
        bagged = self.bagging and spec.model.reusable  # a user's model makes the run of `cv`
        seed = self.seed if seed is None else seed
        return CrossValidation(self.data, spec, self.folds, seed, bagged=bagged)

    def cost(self, spec: ModelSpec) -> float:
        """The model's estimate for one fold."""
        data, training = self.data, self.folds.training(self.folds.count - 1)
        whole = spec.model.cost(data.train, data.labels, data.context(split=self.folds.split))
        return max(whole * float(np.mean(training)), 0.01)

    def member(self, job: CrossValidation, insist: bool = False) -> Plan:
        try:
            yield from self.cross_validate(job, insist=insist)
        except OutOfTime:
            self.too_slow.append(job)

    def cross_validate(
        self, job: CrossValidation, known: dict[int, Result] | None = None, insist: bool = False
    ) -> Generator[Batch, list[Result], Run | None]:
        """The job's run, stored or new. None if the model fails. `known` holds finished fits."""
        if run := job.stored(self.store) or replace(job, bagged=False).stored(self.store):
            self.add(run, job.spec)
            return run
        fits, saving = job.fits(), self.store is not None and job.spec.model.reusable
        keys = [
            (self.store and self.store.folder.resolve(), job.info.id, at) for at in range(len(fits))
        ]
        results = {
            at: found for at, key in enumerate(keys) if saving and (found := cache.read(key))
        }
        results |= known or {}
        wanted = [at for at in range(len(fits)) if at not in results]

        def on_result(at: int, result: Result) -> None:
            results[wanted[at]] = result
            if saving and result[1] > SLOW_FIT:
                cache.write(keys[wanted[at]], result)

        try:
            job.spec.model.check_size(self.data.train, self.data.labels)
            if wanted:
                yield Batch([fits[at] for at in wanted], self.cost(job.spec), on_result, insist)
        except OutOfTime:
            self.unfinished.append((job, results))
            raise
        except Exception as error:
            cause = error if isinstance(error, InputError) else repr(error)
            log.warning("Skipped %s, which failed: %s", job.info.label, cause)
            return None
        run = self.finish(job, [results[at] for at in range(len(fits))])
        for key in keys:
            cache.forget(key)
        return run

    def finish(self, job: CrossValidation, results: list[Result]) -> Run:
        start = time.monotonic()
        run = job.finish(results)
        self.scoring_seconds.append(time.monotonic() - start)
        if self.store:
            self.store.save(run)
        self.add(run, job.spec)
        best = max(self.runs.values(), key=lambda one: self.metric.sign * one.score)
        log.info(
            "%4.0f s  %s %s  (best so far %s)  %s",
            time.monotonic() - self.started,
            self.metric.name,
            figure(run.score),
            figure(best.score),
            run.info.label,
        )
        return run

    def add(self, run: Run, spec: ModelSpec) -> None:
        for id, other in list(self.runs.items()):  # the same fit, stored under another metric
            if other.info.fit == run.info.fit:
                del self.runs[id]
                self.specs.pop(id, None)
        self.runs[run.info.id], self.specs[run.info.id] = run, spec

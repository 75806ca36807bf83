"""The runs that `auto` blends: stored ones, and new ones as their fits come in."""

import logging
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from time import monotonic

from competition.core import cache
from competition.core.figures import figure
from competition.core.metrics import Metric
from competition.ensemble.auto.scheduler import Batch, Scheduler
from competition.runs.cross_validation import CrossValidation, Result
from competition.runs.run import Run, RunInfo
from competition.runs.store import Store
from models.errors import InputError

log = logging.getLogger("podium")
SLOW_FIT = 1.0  # seconds from which a fit is cached until its run is complete


@dataclass
class Members:
    metric: Metric
    store: Store | None
    started: float
    stored: dict[str, Run]  # all runs on these folds, by `RunInfo.fit`
    runs: dict[str, Run] = field(default_factory=dict)
    jobs: dict[str, CrossValidation] = field(default_factory=dict)  # of the runs that have one
    # The fits of incomplete runs, by job id and then by fold. The fit on all rows comes last.
    results: dict[str, dict[int, Result]] = field(default_factory=lambda: defaultdict(dict))
    scoring_seconds: list[float] = field(default_factory=list)

    def reuse(self, job: CrossValidation) -> bool:
        """Take the job's run if it is stored."""
        run = self.stored.get(job.info.fit) if job.spec.model.reusable else None
        if run:
            self._add(run, job)
        return run is not None

    def find(self, job: CrossValidation) -> Run | None:
        """The member with the job's out-of-fold predictions, bagged or not."""
        return next((run for run in self.runs.values() if _twins(run.info, job.info)), None)

    def request(
        self, scheduler: Scheduler, job: CrossValidation, keys: list[int], insist: bool = False
    ) -> None:
        """Queue those of these fits that are still missing. The last to return makes the run."""
        if self.reuse(job) or job.info.id in scheduler.failed:
            return
        try:
            job.spec.model.check_size(job.data.train, job.data.labels)
        except InputError as error:
            log.warning("Skipped %s: %s", job.info.label, error)
            scheduler.failed.add(job.info.id)
            return
        results = self.results[job.info.id]
        for key in keys if self._caches(job) else ():
            if cached := cache.read(self._cache_key(job, key)):
                results[key] = cached
        if fits := {key: job.fit(key) for key in keys if key not in results}:
            keep = partial(self._keep, job)
            scheduler.add(Batch(job, fits, lambda _: self.finish(job), keep, insist))
        else:
            self.finish(job)

    def finish(self, job: CrossValidation) -> None:
        """Score and store the job's run, if all its fits are in."""
        if not set(job.keys) <= set(self.results[job.info.id]):
            return
        start, results = monotonic(), self.results.pop(job.info.id)
        run = job.finish(results)
        self.scoring_seconds.append(monotonic() - start)
        if self.store:
            self.store.save(run)
        for key in results:
            cache.forget(self._cache_key(job, key))
        self.stored[run.info.fit] = run
        self._add(run, job)
        log.info(
            "%4.0f s  %s %s  (best so far %s)  %s",
            *(monotonic() - self.started, self.metric.name, figure(run.score)),
            *(figure(self.ranked()[0].score), run.info.label),
        )

    def ranked(self) -> list[Run]:
        """Best first, whatever the order in which they finished."""
        return sorted(self.runs.values(), key=lambda r: (-self.metric.sign * r.score, r.info.label))

    def _add(self, run: Run, job: CrossValidation) -> None:
        # A twin from `cv` would add nothing, and would make the file depend on what ran before.
        self.runs = {id: old for id, old in self.runs.items() if not _twins(old.info, run.info)}
        self.runs[run.info.id], self.jobs[run.info.id] = run, job

    def _keep(self, job: CrossValidation, key: int, result: Result) -> None:
        self.results[job.info.id][key] = result
        if self._caches(job) and result.seconds > SLOW_FIT:
            cache.write(self._cache_key(job, key), result)

    def _caches(self, job: CrossValidation) -> bool:
        return self.store is not None and job.spec.model.reusable

    def _cache_key(self, job: CrossValidation, key: int) -> object:
        return self.store and self.store.folder.resolve(), job.info.id, key


def _twins(first: RunInfo, second: RunInfo) -> bool:
    one, other = (
        (info.label, info.seed, info.trained_on.get("loss"), info.trained_on.get("object"))
        for info in (first, second)
    )
    return one == other

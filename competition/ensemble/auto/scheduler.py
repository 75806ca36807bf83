"""Keeping the workers busy with fits that can finish in time.

A *plan* is an iterator of batches, and a *batch* is fits that are of use only together, such as
the folds of a run. The scheduler holds one batch of each plan in a queue, and gives each idle
worker a fit from the first batch that has one left. When all of a batch's fits are in, the plan's
next batch joins the end of the queue. A plan ends early if a fit fails, or if its batch cannot
finish before the deadline. A finished fit is kept in any case.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from statistics import median_low
from time import monotonic
from typing import NamedTuple

from competition.core.pool import Pool
from competition.ensemble.auto.results import Results
from competition.runs.cross_validation import CrossValidation
from competition.runs.fits import Result, fit_and_predict

JobFit = tuple[CrossValidation, int]  # a job, and the key of one of its fits


@dataclass
class Batch:
    fits: list[JobFit]
    insist: bool = False  # start its fits even if they are unlikely to finish


Plan = Iterator[Batch]


class Running(NamedTuple):
    fit: JobFit
    slot: int
    expected_end: float


class Scheduler:
    def __init__(self, results: Results) -> None:
        self.results = results
        self._last_slot: dict[int, int] = {}  # by key: where such a fit ran last
        self._ratios: defaultdict[str, list[float]] = defaultdict(list)  # measured over estimated

    def run(self, pool: Pool, plans: Iterable[Plan], time_left: Callable[[], float]) -> bool:
        """Follow the plans until they have ended. False if the deadline cut a fit short."""
        self._pool, self._time_left = pool, time_left
        self._queue: dict[Plan, Batch] = {}
        self._running: dict[Future[Result], Running] = {}
        for plan in plans:
            self._advance(plan)
        self._start_fits()
        while self._running:
            done, _ = wait(self._running, max(self._time_left(), 0), FIRST_COMPLETED)
            if not done:
                return False
            for future in done:
                self._collect(future)
            self._start_fits()  # first, so that no worker waits while a run is scored
            for plan in [plan for plan, batch in self._queue.items() if not self._missing(batch)]:
                del self._queue[plan]
                self._advance(plan)
            self._start_fits()
        return True

    def _advance(self, plan: Plan) -> None:
        """Queue the plan's next batch that needs a fit."""
        for batch in plan:
            if self._time_left() <= 0:
                return
            if self._missing(batch):
                self._queue[plan] = batch
                return

    def _missing(self, batch: Batch) -> list[JobFit]:
        return [(job, key) for job, key in batch.fits if key not in self.results.of(job)]

    def _start_fits(self) -> None:
        for plan, batch in list(self._queue.items()):
            while len(self._running) < self._pool.slots:
                started = [running.fit for running in self._running.values()]
                waiting = [fit for fit in self._missing(batch) if fit not in started]
                if not waiting:
                    break
                if not self._can_finish(batch, waiting):
                    del self._queue[plan]
                    break
                self._start_one(waiting)

    def _start_one(self, waiting: list[JobFit]) -> None:
        slot = min(set(range(self._pool.slots)) - {one.slot for one in self._running.values()})
        # A worker caches a fold's features, so it prefers a fold that it has had before.
        job, key = min(waiting, key=lambda fit: self._last_slot.get(fit[1], slot) != slot)
        future = self._pool.submit(fit_and_predict, job.fit(key), slot)
        self._running[future] = Running((job, key), slot, monotonic() + self._seconds(job))
        self._last_slot[key] = slot

    def _collect(self, future: Future[Result]) -> None:
        job, key = self._running.pop(future).fit
        try:
            result = future.result()
        except Exception as error:
            self.results.fail(job, error)
            return
        self.results.keep(job, key, result)
        self._ratios[job.info.model].append(result.seconds / job.cost)

    def _seconds(self, job: CrossValidation) -> float:
        """Of one fit: the model's estimate, corrected by its latest fits or by other models'."""
        recent = {model: median_low(ratios[-4:]) for model, ratios in self._ratios.items()}
        usual = median_low(recent.values()) if recent and not job.spec.model.timed_cost else 1.0
        return job.cost * recent.get(job.info.model, usual)

    def _can_finish(self, batch: Batch, waiting: list[JobFit]) -> bool:
        if any(self.results.has_failed(job) for job, _ in batch.fits):
            return False
        if batch.insist:
            return self._time_left() > 0
        # Once begun, a batch is dropped only if it is hopeless.
        optimism = 0.6 if len(waiting) < len(batch.fits) else 1.0
        busy_for = [max(one.expected_end - monotonic(), 0) for one in self._running.values()]
        busy_for += [0.0] * (self._pool.slots - len(busy_for))
        end = 0.0
        for job, _ in waiting:
            busy_for.sort()
            busy_for[0] += optimism * self._seconds(job)
            end = max(end, busy_for[0])
        return end < self._time_left()

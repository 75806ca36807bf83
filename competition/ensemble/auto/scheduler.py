"""Keeping the workers busy with fits that can finish in time.

A *plan* is an iterator of batches, and a *batch* is fits that are of use only together, such as
the folds of a run. The scheduler holds one batch of each plan in a queue, and gives each idle
worker a fit from the first batch that has one left. When all of a batch's fits are in, the plan's
next batch joins the end of the queue. A plan ends early if its batch cannot finish before the
deadline, or if a fit fails that is no trial of a user's model. A finished fit is kept in any case.

A *spare* plan gets only the workers that no other plan can use. It goes on from one call of `run`
to the next, so many workers stay busy while the last fits of a phase end.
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
    spare: bool


class Scheduler:
    def __init__(self, results: Results) -> None:
        self.results = results
        self._last_slot: dict[int, int] = {}  # by key: where such a fit ran last
        self._ratios: defaultdict[str, list[float]] = defaultdict(list)  # measured over estimated
        self._queue: dict[Plan, Batch] = {}
        self._running: dict[Future[Result], Running] = {}
        self._spare: set[Plan] = set()

    def run(
        self,
        pool: Pool,
        plans: Iterable[Plan],
        time_left: Callable[[], float],
        next_spare: Callable[[], Plan | None] = lambda: None,
        last: bool = False,
    ) -> bool:
        """Follow the plans to their ends, and if `last` the spare ones. False if time ran out."""
        self._pool, self._time_left, self._next_spare = pool, time_left, next_spare
        for plan in plans:
            self._advance(plan)
        self._start_fits()
        while self._running and (last or not self._only_spare()):
            done, _ = wait(self._running, max(self._time_left(), 0), FIRST_COMPLETED)
            if not done:
                self._queue, self._running = {}, {}
                return False
            for future in done:
                self._collect(future)
            self._start_fits(spare_too=False)  # first, so that none waits while a run is scored
            for plan, batch in list(self._queue.items()):
                if not self._missing(batch):
                    del self._queue[plan]
                    self._advance(plan)
            self._start_fits()
        return True

    def _only_spare(self) -> bool:
        return self._spare >= self._queue.keys() and all(
            one.spare for one in self._running.values()
        )

    def _advance(self, plan: Plan) -> None:
        """Queue the plan's next batch that needs a fit."""
        for batch in plan:
            if self._time_left() <= 0:
                return
            if self._missing(batch):
                self._queue[plan] = batch
                return

    def _missing(self, batch: Batch) -> list[JobFit]:
        return [(job, key) for job, key in self._wanted(batch) if key not in self.results.of(job)]

    def _wanted(self, batch: Batch) -> list[JobFit]:
        return [(job, key) for job, key in batch.fits if not self.results.is_lost_trial(job)]

    def _start_fits(self, spare_too: bool = True) -> None:
        for plan in sorted(self._queue, key=self._spare.__contains__):
            if spare_too or plan not in self._spare:
                self._start_batch(plan)
        while spare_too and len(self._running) < self._pool.slots and self._time_left() > 0:
            if (new := self._next_spare()) is None:
                return
            self._spare.add(new)
            self._advance(new)
            if new in self._queue and not self._start_batch(new) and self._running:
                return  # time is short, and is better spent on the fits that end

    def _start_batch(self, plan: Plan) -> bool:
        """False if the plan is dropped."""
        batch = self._queue[plan]
        while len(self._running) < self._pool.slots:
            started = [running.fit for running in self._running.values()]
            waiting = [fit for fit in self._missing(batch) if fit not in started]
            if not waiting:
                break
            if not self._can_finish(batch, waiting):
                del self._queue[plan]
                return False
            self._start_one(waiting, plan in self._spare)
        return True

    def _start_one(self, waiting: list[JobFit], spare: bool) -> None:
        slot = min(set(range(self._pool.slots)) - {one.slot for one in self._running.values()})
        # A worker caches a fold's features, so it prefers a fold that it has had before.
        job, key = min(waiting, key=lambda fit: self._last_slot.get(fit[1], slot) != slot)
        future = self._pool.submit(fit_and_predict, job.fit(key), slot)
        self._running[future] = Running((job, key), slot, monotonic() + self._seconds(job), spare)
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
        """Of one fit: as the job's others, or the estimate as the latest fits correct it."""
        if own := self.results.of(job):
            return median_low(result.seconds for result in own.values())
        recent = {model: median_low(ratios[-4:]) for model, ratios in self._ratios.items()}
        usual = median_low(recent.values()) if recent and not job.spec.model.timed_cost else 1.0
        return job.cost * recent.get(job.info.model, usual)

    def _can_finish(self, batch: Batch, waiting: list[JobFit]) -> bool:
        if any(self.results.has_failed(job) for job, _ in self._wanted(batch)):
            return False
        if batch.insist:
            return self._time_left() > 0
        # Once begun, a batch is dropped only if it is hopeless.
        optimism = 0.6 if len(waiting) < len(batch.fits) else 1.0
        busy_for = [max(one.expected_end - monotonic(), 0) for one in self._running.values()]
        busy_for += [0.0] * (self._pool.slots - len(busy_for))
        end = 0.0
        for job, _ in [*waiting, *self._rest_of_run(batch)]:
            busy_for.sort()
            busy_for[0] += optimism * self._seconds(job)
            end = max(end, busy_for[0])
        return end < self._time_left()

    def _rest_of_run(self, batch: Batch) -> list[JobFit]:
        """The other fits of its quickest job, since a trial is in vain if no run can follow."""
        job = min((job for job, _ in batch.fits), key=self._seconds)
        rest = Batch([(job, key) for key in job.keys if (job, key) not in batch.fits])
        return self._missing(rest)

"""Keeping the workers busy with fits that can finish in time.

The scheduler is one loop over a queue of batches. Each free worker gets a fit from the first batch
in the queue. A batch that cannot finish before the deadline, by its estimated time, is dropped.
When a batch's last fit returns, its `on_done` is called, and may add more batches: that is how
tuning goes on. The loop ends when nothing is left to do, or at the deadline.
"""

import logging
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from statistics import median_low
from time import monotonic

from competition.core.pool import Pool
from competition.runs.cross_validation import CrossValidation, Result
from competition.runs.fits import Fit
from models.errors import InputError

log = logging.getLogger("podium")


@dataclass(eq=False)
class Batch:
    """Fits that are of use only together, such as the folds of a run."""

    job: CrossValidation
    fits: dict[int, Fit]
    on_done: Callable[[dict[int, Result]], None]  # gets the results, under the keys of `fits`
    on_result: Callable[[int, Result], None] = lambda key, result: None
    insist: bool = False  # start its fits even if they are unlikely to finish
    started: set[int] = field(default_factory=set)
    results: dict[int, Result] = field(default_factory=dict)


@dataclass(frozen=True)
class Running:
    batch: Batch
    key: int
    slot: int
    expected_end: float


class Scheduler:
    def __init__(self, pool: Pool, deadline: Callable[[], float]) -> None:
        self.pool, self.deadline = pool, deadline
        self.failed: set[str] = set()  # the ids of the jobs in which a fit raised an error
        self._queue: list[Batch] = []
        self._running: dict[Future[Result], Running] = {}
        self._last_slot: dict[int, int] = {}  # by key: where such a fit ran last
        self._ratios: defaultdict[str, list[float]] = defaultdict(list)  # measured over estimated

    def add(self, batch: Batch) -> None:
        self._queue.append(batch)

    def time_left(self) -> float:
        return self.deadline() - monotonic()

    def run(self) -> None:
        self._start_fits()
        while self._running:
            done, _ = wait(self._running, max(self.time_left(), 0), FIRST_COMPLETED)
            if not done:
                return
            complete = [batch for future in done if (batch := self._collect(future))]
            self._start_fits()  # first, so that no worker waits while a run is scored
            for batch in complete:
                batch.on_done(batch.results)
            self._start_fits()

    def _start_fits(self) -> None:
        while self._queue and len(self._running) < self.pool.slots:
            batch = self._queue[0]
            waiting = [key for key in batch.fits if key not in batch.started]
            if not waiting or batch.job.info.id in self.failed or not self._can_finish(batch):
                self._queue.pop(0)
                continue
            slot = min(set(range(self.pool.slots)) - {fit.slot for fit in self._running.values()})
            # A worker caches a fold's features, so it prefers a fold that it has had before.
            key = min(waiting, key=lambda key: self._last_slot.get(key, slot) != slot)
            future = self.pool.submit(batch.job.function, batch.fits[key], slot)
            self._running[future] = Running(batch, key, slot, monotonic() + self._seconds(batch))
            self._last_slot[key] = slot
            batch.started.add(key)

    def _collect(self, future: Future[Result]) -> Batch | None:
        """Keep the result, even of a batch that was dropped. Gives the batch if it is complete."""
        fit = self._running.pop(future)
        batch, info = fit.batch, fit.batch.job.info
        if isinstance(error := future.exception(), Exception):
            if info.id not in self.failed:
                cause = error if isinstance(error, InputError) else repr(error)
                log.warning("Skipped %s, which failed: %s", info.label, cause)
            self.failed.add(info.id)
            return None
        batch.results[fit.key] = result = future.result()
        batch.on_result(fit.key, result)
        self._ratios[info.model].append(result.seconds / batch.job.cost)
        return batch if len(batch.results) == len(batch.fits) else None

    def _seconds(self, batch: Batch) -> float:
        """Of one fit: the model's estimate, corrected by its latest fits or by other models'."""
        recent = {model: median_low(ratios[-4:]) for model, ratios in self._ratios.items()}
        usual = median_low(recent.values()) if recent else 1.0
        return batch.job.cost * recent.get(batch.job.info.model, usual)

    def _can_finish(self, batch: Batch) -> bool:
        if batch.insist:
            return self.time_left() > 0
        # Once begun, a batch is dropped only if it is hopeless.
        now, seconds = monotonic(), self._seconds(batch) * (0.6 if batch.started else 1)
        free_at = [max(fit.expected_end, now) for fit in self._running.values()]
        free_at += [now] * (self.pool.slots - len(free_at))
        end = now
        for _ in range(len(batch.fits) - len(batch.started)):
            free_at.sort()
            end = free_at[0] = free_at[0] + seconds
        return end < self.deadline()

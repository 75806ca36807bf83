"""Keeping the workers busy with fits that can finish in time."""

import statistics
import time
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field

from competition.core.pool import Pool
from competition.runs.cross_validation import Result
from competition.runs.fits import Fit, fit_and_predict


@dataclass
class Batch:
    """Fits that are of use only together, such as the folds of a run."""

    fits: list[Fit]
    cost: float  # the model's own estimate of the seconds that one of them takes
    on_result: Callable[[int, Result], None] = lambda at, result: None
    insist: bool = False  # start it even if it is unlikely to finish
    results: dict[int, Result] = field(default_factory=dict)
    started: int = 0


class OutOfTime(Exception):
    """A batch cannot finish before the deadline."""


# A line of work. It yields batches, and gets their results, or OutOfTime, or a fit's error.
Plan = Generator[Batch, list[Result], None]


class Scheduler:
    def __init__(self, pool: Pool, deadline: Callable[[], float]) -> None:
        self.pool, self.deadline = pool, deadline
        self._running: dict[Future[Result], tuple[Plan, Batch, int, float]] = {}
        self._waiting: deque[tuple[Plan, Batch]] = deque()
        self._new: deque[Plan] = deque()
        # By model: measured seconds over estimated ones. They correct the estimates as we go.
        self._ratios: defaultdict[type, list[float]] = defaultdict(list)

    def run(self, plans: Iterable[Plan]) -> bool:
        """Work through the plans, earlier ones first. False if the deadline cut a fit short."""
        self._new.extend(plans)
        while self._fill():
            left = self.deadline() - time.monotonic()
            done, _ = wait(self._running, max(left, 0), FIRST_COMPLETED)
            if not done:
                for plan, *_ in list(self._running.values()):
                    self._advance(plan, OutOfTime())
                return False
            finished = [outcome for future in done if (outcome := self._collect(future))]
            self._fill()  # first, since a plan takes a while to score its results
            for plan, results in finished:
                self._advance(plan, results)
        return True

    def _collect(self, future: Future[Result]) -> tuple[Plan, list[Result] | Exception] | None:
        plan, batch, at, _ = self._running.pop(future)
        if batch.started < 0:  # it was given up
            return None
        if isinstance(error := future.exception(), Exception):
            self._drop(batch)
            return plan, error
        batch.results[at] = result = future.result()
        batch.on_result(at, result)
        self._ratios[type(batch.fits[at].model)].append(result[1] / batch.cost)
        if len(batch.results) < len(batch.fits):
            return None
        return plan, [batch.results[at] for at in range(len(batch.fits))]

    def _fill(self) -> bool:
        while len(self._running) < self.pool.slots and (self._waiting or self._new):
            if not self._waiting:
                self._advance(self._new.popleft(), None)
                continue
            plan, batch = self._waiting[0]
            if not self._can_finish(batch):
                self._drop(batch)
                self._advance(plan, OutOfTime())
                continue
            future = self.pool.submit(fit_and_predict, batch.fits[batch.started])
            self._running[future] = (
                plan,
                batch,
                batch.started,
                time.monotonic() + self._seconds(batch),
            )
            batch.started += 1
            if batch.started == len(batch.fits):
                self._waiting.popleft()
        return bool(self._running)

    def _drop(self, batch: Batch) -> None:
        batch.started = -1
        self._waiting = deque(pair for pair in self._waiting if pair[1] is not batch)

    def _advance(self, plan: Plan, outcome: list[Result] | Exception | None) -> None:
        try:
            if isinstance(outcome, Exception):
                batch = plan.throw(outcome)
            else:
                batch = next(plan) if outcome is None else plan.send(outcome)
        except (StopIteration, OutOfTime):
            return
        self._waiting.append((plan, batch))

    def _seconds(self, batch: Batch) -> float:
        """Of one fit. A model's first fits also import and cache, so the later ones count."""
        recent = {kind: statistics.median_low(found[-4:]) for kind, found in self._ratios.items()}
        usual = statistics.median_low(recent.values()) if recent else 1.0
        return batch.cost * recent.get(type(batch.fits[0].model), usual)

    def _can_finish(self, batch: Batch) -> bool:
        now, seconds = time.monotonic(), self._seconds(batch)
        # Once begun, a batch is given up only if it is hopeless.
        seconds *= 0 if batch.insist else 0.6 if batch.started else 1
        free = [max(end, now) if seconds else now for *_, end in self._running.values()]
        free += [now] * (self.pool.slots - len(free))
        end = now
        for _ in batch.fits[batch.started :]:
            free.sort()
            end = free[0] = free[0] + seconds
        return end < self.deadline()

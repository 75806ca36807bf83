"""Running many fits: in this process, over several, or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cloudpickle
import psutil
from joblib import cpu_count

from competition.core.pool import Pool, Process, Slot
from competition.core.worker import Function, Item, R, Shared, call

MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def cores() -> int:
    """The cores that this process may use, within a container's quota and OMP_NUM_THREADS."""
    usable: int = cpu_count()
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(usable, int(asked) if asked.isdecimal() else usable))


def free_memory() -> int:
    """The bytes that more processes may use, within a container's limit."""
    free: int = psutil.virtual_memory().available
    for file in MEMORY_LIMITS:
        with suppress(OSError, ValueError):  # there is no container, or it has no limit
            free = min(free, int(Path(file).read_text()) - psutil.Process().memory_info().rss)
    return free


@dataclass(frozen=True)
class Workers:
    jobs: int = 1
    scheduler: str | None = None

    def combined(self) -> "Workers":
        """One process with all the cores' threads. A cluster stays as it is."""
        return Workers(1, self.scheduler)

    @contextmanager
    def pool(self, shared: object) -> Iterator[Pool]:
        """Workers that each get `shared` once and keep it. Leaving the block kills their fits."""
        pickled = partial(cloudpickle.dumps, shared)
        with ExitStack() as stack:
            slots: Sequence[Slot]
            if self.scheduler:
                from competition.core.dask import cluster_slots

                slots = stack.enter_context(cluster_slots(self.scheduler, pickled()))
            else:
                jobs = min(self.jobs, cores())
                slots = [Process(pickled, cores() // jobs) for _ in range(jobs)]
            yield stack.enter_context(closing(Pool(slots)))

    def map(
        self, function: Function[Shared, Item, R], shared: Shared, items: Sequence[Item]
    ) -> Generator[R, None, None]:
        """`function(shared, item, threads)` for each item, in order. All must be picklable."""
        jobs = min(self.jobs, cores(), len(items))
        if jobs > 1 or (self.scheduler and items):
            with Workers(jobs, self.scheduler).pool(shared) as pool:
                futures = deque(pool.submit(function, item) for item in items)
                while futures:
                    yield futures.popleft().result()
        else:
            yield from (call(function, shared, item, cores()) for item in items)

"""Running many fits: in this process, over several, or on a Dask cluster."""

import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

R = TypeVar("R")


def cores() -> int:
    """The cores that this process may use; OMP_NUM_THREADS lowers the number."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(usable or 1, int(asked) if asked.isdigit() else 1024))


@dataclass(frozen=True)
class Workers:
    jobs: int = 1
    scheduler: str | None = None

    def map(
        self, function: Callable[[Any, Any, int], R], shared: Any, items: Sequence[Any]
    ) -> Iterator[R]:
        """`function(shared, item, threads)` for each item, in order. All must be picklable."""
        if self.scheduler and items:
            from competition.core.dask import map_on_cluster

            yield from map_on_cluster(self.scheduler, function, shared, items)
        elif (jobs := min(self.jobs, cores(), len(items))) > 1:
            yield from _map_on_processes(jobs, function, shared, items)
        else:
            yield from (call(function, shared, item, cores()) for item in items)


def call(function: Callable[[Any, Any, int], R], shared: Any, item: Any, threads: int) -> R:
    # BLAS rounds differently with each number of threads, so it always gets one.
    with threadpool_limits({"blas": 1, "openmp": threads}):
        return function(shared, item, threads)


def _map_on_processes(
    jobs: int, function: Callable[[Any, Any, int], R], shared: Any, items: Sequence[Any]
) -> Iterator[R]:
    from joblib.externals.loky import ProcessPoolExecutor

    threads = cores() // jobs
    limits = dict.fromkeys(
        ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), str(threads)
    )
    # loky starts fresh interpreters, so nothing is forked after OpenMP has started.
    pool = ProcessPoolExecutor(jobs, env=limits)
    try:
        # Only as many at a time as loky's queue holds: stopped with more, it prints a traceback.
        submitted = (pool.submit(call, function, shared, item, threads) for item in items)
        with _deaf_to_ctrl_c():
            futures = list(islice(submitted, 2 * jobs))
        while futures:
            result = futures.pop(0).result()
            futures += islice(submitted, 1)
            yield result
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Processes started meanwhile stay so. They print no traceback, and we stop them ourselves."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)

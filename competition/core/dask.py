"""A pool's slots on a Dask cluster.

A Dask worker hands each fit to a process of ours, because a fit in its own threads cannot be
stopped.
"""

import queue
import warnings
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from competition.core.cache import versions
from competition.core.pool import Process, Reply, WorkerDied
from models.base import kit_source
from models.errors import InputError

CONNECT_SECONDS = 10
WORKER_SECONDS = 60


@dataclass(frozen=True)
class ClusterSlot:
    """One thread of one Dask worker."""

    client: Any
    worker: str
    processes: Any  # Dask's future of the `_Processes`
    build: dict[str, str]

    def run(self, request: bytes) -> Reply:
        from distributed import KilledWorker

        # Left alone, Dask keeps every fit on the one worker that holds the data.
        place = {"workers": self.worker, "allow_other_workers": True}
        fit = self.client.submit(_run, self.build, self.processes, request, pure=False, **place)
        try:
            reply: Reply = fit.result()
        except KilledWorker as error:
            raise WorkerDied(
                f"A fit killed several workers; they may lack memory. {error}"
            ) from None
        return reply

    def close(self) -> None:
        """`cluster_slots` stops the fits of all slots together."""


@contextmanager
def cluster_slots(address: str, shared: bytes) -> Iterator[list[ClusterSlot]]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            '--scheduler needs Dask. In a clone of podium, run: pip install ".[cluster]"'
        ) from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise InputError(f"The scheduler at {address} has no workers. Start one.") from None
        # The data goes as a task, not by scatter: the scheduler then keeps it, and can give it
        # to another worker when one dies.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            processes = client.submit(_Processes, shared, pure=False)
        threads = [worker for worker, count in client.nthreads().items() for _ in range(count)]
        build = _build()
        try:
            yield [ClusterSlot(client, worker, processes, build) for worker in threads]
        finally:
            with suppress(OSError):
                client.run(_close, processes.key, on_error="ignore")


class _Processes:
    """One Dask worker's processes. They end when Dask drops this, as it does if the client dies."""

    def __init__(self, shared: bytes) -> None:
        self.shared = shared
        self.started: list[Process] = []
        self.idle: queue.SimpleQueue[Process] = queue.SimpleQueue()
        self.close = weakref.finalize(self, _close_all, self.started)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Processes, (self.shared,)

    def run(self, request: bytes) -> Reply:
        try:
            process = self.idle.get_nowait()
        except queue.Empty:
            self.started.append(process := Process(lambda: self.shared, threads=1))
        if not self.close.alive:
            process.close()
        try:
            return process.run(request)
        except WorkerDied:  # on a shared machine, the cause may have been another program
            return process.run(request)
        finally:
            self.idle.put(process)


def _close_all(processes: list[Process]) -> None:
    for process in processes:
        process.close()


def _close(key: str, dask_worker: Any) -> None:
    if key in dask_worker.data:
        dask_worker.data[key].close()


def _build() -> dict[str, str]:
    return {"podium's source": kit_source()[:10], **versions()}


def _run(build: dict[str, str], processes: _Processes, request: bytes) -> Reply:
    for name, found in _build().items():
        if found != build[name]:
            raise InputError(
                f"A worker has {name} {found}, and this machine {build[name]}. "
                "Install the same versions on both, or their results would differ."
            )
    return processes.run(request)

"""A pool's slots on a Dask cluster.

A Dask worker hands each fit to a process of ours, because a fit in its own threads cannot be
stopped.
"""

import logging
import queue
import threading
import warnings
import weakref
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING
from uuid import uuid4

from competition.core.cache import versions
from competition.core.pool import Process, WorkerDied
from competition.core.source import kit_source
from models.errors import InputError

if TYPE_CHECKING:
    from distributed import Client, Future, Worker

CONNECT_SECONDS = 10
WORKER_SECONDS = 60
_MOVING = threading.Lock()  # one slot at a time looks for a new worker


@dataclass(frozen=True)
class ClusterSlot:
    """One thread of one Dask worker."""

    client: "Client"
    number: int
    workers: list[str]  # of all the slots, by number
    data: "Future[bytes]"
    # By worker. One for all would not last, since Dask drops its copies on idle workers.
    processes: "dict[str, Future[_Processes]]"
    build: dict[str, str]

    def run(self, request: bytes) -> bytes:
        from distributed import KilledWorker

        try:
            with _connection():
                with _MOVING:
                    worker = self._worker()
                    place = {"workers": worker, "allow_other_workers": True, "pure": False}
                    if worker not in self.processes:
                        key = f"{self.data.key}-{uuid4().hex}"
                        new = self.client.submit(_Processes, self.data, key=key, **place)
                        self.processes[worker] = new
                    processes = self.processes[worker]
                fit = self.client.submit(_run, self.build, processes, request, **place)
                # Dask never ends a fit that is sent just as the connection breaks.
                done = threading.Event()
                fit.add_done_callback(lambda _: done.set())
                while not done.wait(1):
                    self._check_connection()
                reply: bytes = fit.result()
        except KilledWorker as error:
            raise WorkerDied(
                f"A fit killed several workers; they may lack memory. {error}"
            ) from None
        return reply

    def close(self) -> None:
        """`cluster_slots` stops the fits of all slots together."""

    def _worker(self) -> str:
        """Its own or, once that has died, the one in its place, or else any other."""
        self._check_connection()
        alive = Counter(self.client.nthreads(callback_timeout=CONNECT_SECONDS))
        for dead in self.processes.keys() - alive.keys():
            del self.processes[dead]
        if self.workers[self.number] not in alive and (new := alive - Counter(self.workers)):
            self.workers[self.number] = min(new)
        own = self.workers[self.number]
        return own if own in alive or not alive else sorted(alive)[self.number % len(alive)]

    def _check_connection(self) -> None:
        if self.client.status != "running":
            raise ConnectionError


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
    with _quiet_once_lost(client), client:
        with _connection():
            slots = _start(client, shared)
        try:
            yield slots
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.run(_close, slots[0].data.key, on_error="ignore")


def _start(client: "Client", shared: bytes) -> list[ClusterSlot]:
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError:
        raise InputError("The Dask scheduler has no workers. Start one.") from None
    # The data goes as a task, not by scatter: the scheduler then keeps it, and can give it
    # to another worker when one dies.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        data = client.submit(bytes, shared, pure=False)
    workers = [worker for worker, threads in client.nthreads().items() for _ in range(threads)]
    processes: dict[str, Future[_Processes]] = {}
    return [
        ClusterSlot(client, at, workers, data, processes, _build()) for at in range(len(workers))
    ]


@contextmanager
def _quiet_once_lost(client: "Client") -> Iterator[None]:
    """Hide the tracebacks that Dask logs while it fails to reconnect."""

    def connected(record: logging.LogRecord) -> bool:
        return client.status == "running"

    logger = logging.getLogger("distributed.client")
    logger.addFilter(connected)
    try:
        yield
    finally:
        logger.removeFilter(connected)


@contextmanager
def _connection() -> Iterator[None]:
    """Turn the ways in which Dask reports a lost scheduler into one error."""
    from distributed.client import ClosedClientError

    try:
        yield
    except (CancelledError, ClosedClientError, OSError) as error:
        raise InputError(
            "The connection to the Dask scheduler was lost. Start it again, or leave out "
            "--scheduler, and repeat the command."
        ) from error


class _Processes:
    """One Dask worker's processes. They end when Dask drops this, as it does if the client dies."""

    def __init__(self, shared: bytes) -> None:
        self.shared = shared
        self.started: list[Process] = []
        self.idle: queue.SimpleQueue[Process] = queue.SimpleQueue()
        self.close = weakref.finalize(self, _close_all, self.started)

    def __reduce__(self) -> tuple[type["_Processes"], tuple[bytes]]:
        return _Processes, (self.shared,)

    def run(self, request: bytes) -> bytes:
        try:
            process = self.idle.get_nowait()
        except queue.Empty:
            shared = self.shared  # a reference to `self` would keep the processes alive
            self.started.append(process := Process(lambda: shared, threads=1))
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


def _close(data_key: str, dask_worker: "Worker") -> None:
    for key in [key for key in dask_worker.data if str(key).startswith(f"{data_key}-")]:
        if isinstance(processes := dask_worker.data[key], _Processes):
            processes.close()


def _build() -> dict[str, str]:
    return {"podium's source": kit_source()[:10], **versions()}


def _run(build: dict[str, str], processes: _Processes, request: bytes) -> bytes:
    for name, local in _build().items():
        if local != build[name]:
            raise InputError(
                f"A worker has {name} {local}, and this machine {build[name]}. "
                "Install the same versions on both, or their results would differ."
            )
    return processes.run(request)

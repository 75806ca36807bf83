"""Lasting worker processes that take fits as they come.

The executors of joblib and the standard library lose every fit when one process dies, and leave
their processes running when the parent is killed.
"""

import logging
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Protocol, cast

import cloudpickle

from competition.core.worker import Function, Item, R, Shared, descendants, send, terminate
from models.errors import InputError

log = logging.getLogger("podium")
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS")
_SENDING = threading.Lock()  # one pickle of the data at a time


class WorkerDied(InputError):
    """A fit ended its process. The pool starts another for the next fit."""


class Slot(Protocol):
    """A place where one fit runs at a time."""

    def run(self, request: bytes) -> bytes:
        """From a pickled fit to a pickle of what it logged, its result and its error."""

    def close(self) -> None:
        """Stop at once. Called from another thread than `run`."""


class Pool:
    def __init__(self, slots: Sequence[Slot]) -> None:
        self.slots = len(slots)
        self._slots, self._idle = slots, list(range(len(slots)))
        # With a thread for each slot, a thread that starts a fit always finds an idle slot.
        self._threads, self._lock = ThreadPoolExecutor(len(slots)), threading.Lock()

    def submit(self, function: Function[Shared, Item, R], item: Item, slot: int = 0) -> Future[R]:
        """Run `function(shared, item, threads)` in this slot if it is idle, or else in another."""
        return self._threads.submit(self._run, function, item, slot)

    def close(self) -> None:
        """Cancel the waiting fits, and kill the running ones."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        for slot in self._slots:
            slot.close()

    def _run(self, function: Function[Shared, Item, R], item: Item, slot: int) -> R:
        with self._lock:
            slot = slot if slot in self._idle else self._idle[0]
            self._idle.remove(slot)
        try:
            reply = self._slots[slot].run(cloudpickle.dumps((function, item)))
        finally:
            self._idle.append(slot)
        logged, result, error = pickle.loads(reply)
        for level, message in logged:
            log.log(level, "%s", message)
        if error is not None:
            raise error
        return cast(R, result)


class Process:
    """A fresh interpreter, started at its first fit. A fork could hang once OpenMP has run."""

    def __init__(self, shared: Callable[[], bytes], threads: int) -> None:
        """`shared` pickles the data when a process needs it, so that no copy is held meanwhile."""
        self._shared, self._threads = shared, threads
        self._child: subprocess.Popen[bytes] | None = None
        self._closed, self._lock = False, threading.Lock()

    def run(self, request: bytes) -> bytes:
        with self._lock:
            if self._closed:
                raise WorkerDied("The fit was stopped.")
            new = self._child is None or self._child.poll() is not None
            child = self._child = self._start() if new else self._child
        assert child and child.stdin and child.stdout
        try:
            if new:
                with _SENDING:
                    send(child.stdin, self._shared())
            send(child.stdin, request)
            return bytes(pickle.load(child.stdout))
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            _stop(child)
            raise WorkerDied(
                f"A worker process ended during a fit, with status {child.returncode}. "
                "It may have run out of memory: try fewer --jobs."
            ) from None

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._child:
                _stop(self._child)

    def _start(self) -> subprocess.Popen[bytes]:
        program = f"from competition.core.worker import serve; serve({self._threads})"
        settings = dict.fromkeys(THREAD_LIMITS, str(self._threads))
        # polars keeps freed memory for later, which NumPy and LightGBM cannot use.
        settings["_RJEM_MALLOC_CONF"] = "dirty_decay_ms:0,muzzy_decay_ms:0"
        settings["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        # In a process group of its own, Ctrl-C does not reach it: the pool stops it.
        return subprocess.Popen(
            [sys.executable, "-P", "-c", program],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | settings,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )


def _stop(child: subprocess.Popen[bytes]) -> None:
    helpers = descendants(child.pid) if child.poll() is None else []
    child.kill()
    child.wait()
    terminate(helpers)
    for pipe in filter(None, (child.stdin, child.stdout)):
        with suppress(OSError):
            pipe.close()

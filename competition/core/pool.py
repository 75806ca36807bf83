"""Lasting worker processes that take fits as they come.

The executors of joblib and the standard library lose every fit when one process dies, and leave
their processes running when the parent is killed.
"""

import logging
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Protocol

import cloudpickle

from competition.core.worker import Function, R, receive, send
from models.errors import InputError

log = logging.getLogger("podium")
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS")
_SENDING = threading.Lock()  # one pickle of the data at a time
Reply = tuple[bytes, bytes]  # pickles of what a fit logged, and of its result or error


class WorkerDied(InputError):
    """A fit ended its process. The pool starts another for the next fit."""


class Slot(Protocol):
    """A place where one fit runs at a time."""

    def run(self, request: bytes) -> Reply: ...

    def close(self) -> None:
        """Stop at once. Called from another thread than `run`."""


class Pool:
    def __init__(self, slots: Sequence[Slot]) -> None:
        self.slots = len(slots)
        self._slots, self._closed = slots, False
        self._waiting: queue.SimpleQueue[tuple[Future[Any], Any] | None] = queue.SimpleQueue()
        for slot in slots:
            threading.Thread(target=self._feed, args=(slot,), daemon=True).start()

    def submit(self, function: Function[R], item: Any) -> Future[R]:
        """Run `function(shared, item, threads)` in the first slot that is free."""
        if self._closed:
            raise RuntimeError("The pool is closed.")
        future: Future[R] = Future()
        self._waiting.put((future, (function, item)))
        return future

    def close(self) -> None:
        """Cancel the waiting fits, and kill the running ones."""
        self._closed = True
        for slot in self._slots:
            slot.close()
            self._waiting.put(None)

    def _feed(self, slot: Slot) -> None:
        while waiting := self._waiting.get():
            future, work = waiting
            if self._closed:
                future.cancel()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(_unpack(*slot.run(cloudpickle.dumps(work))))
                except BaseException as error:
                    future.set_exception(error)


def _unpack(logged: bytes, outcome: bytes) -> Any:
    for level, message in pickle.loads(logged):
        log.log(level, "%s", message)
    result, error = pickle.loads(outcome)
    if error is not None:
        raise error
    return result


class Process:
    """A fresh interpreter, started at its first fit. A fork could hang once OpenMP has run."""

    def __init__(self, shared: Callable[[], bytes], threads: int) -> None:
        """`shared` pickles the data when a process needs it, so that no copy is held meanwhile."""
        self._shared, self._threads = shared, threads
        self._child: subprocess.Popen[bytes] | None = None
        self._closed, self._lock = False, threading.Lock()

    def run(self, request: bytes) -> Reply:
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
            return receive(child.stdout), receive(child.stdout)
        except (OSError, EOFError, ValueError):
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
    child.kill()
    child.wait()
    for pipe in filter(None, (child.stdin, child.stdout)):
        with suppress(OSError):
            pipe.close()

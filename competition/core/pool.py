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
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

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


class Request(NamedTuple):
    future: Future[Any]
    work: object
    slot: int | None


class Pool:
    def __init__(self, slots: Sequence[Slot]) -> None:
        self.slots = len(slots)
        self._slots, self._closed = slots, False
        self._waiting: list[Request] = []
        self._changed = threading.Condition()
        for number in range(len(slots)):
            threading.Thread(target=self._feed, args=(number,), daemon=True).start()

    def submit(self, function: Function[R], item: object, slot: int | None = None) -> Future[R]:
        """Run `function(shared, item, threads)` in this slot, or in the first that is free."""
        future: Future[R] = Future()
        with self._changed:
            if self._closed:
                raise RuntimeError("The pool is closed.")
            self._waiting.append(Request(future, (function, item), slot))
            self._changed.notify_all()
        return future

    def close(self) -> None:
        """Cancel the waiting fits, and kill the running ones."""
        with self._changed:
            self._closed = True
            while self._waiting:
                future = self._waiting.pop().future
                future.cancel()
                future.set_running_or_notify_cancel()  # which wakes those who wait for it
            self._changed.notify_all()
        for slot in self._slots:
            slot.close()

    def _feed(self, number: int) -> None:
        while request := self._take(number):
            if request.future.set_running_or_notify_cancel():
                try:
                    reply = self._slots[number].run(cloudpickle.dumps(request.work))
                    request.future.set_result(_unpack(*reply))
                except BaseException as error:
                    request.future.set_exception(error)

    def _take(self, number: int) -> Request | None:
        """Wait for a request that this slot may run. None once the pool is closed."""
        with self._changed:
            while not self._closed:
                for at, request in enumerate(self._waiting):
                    if request.slot in (None, number):
                        return self._waiting.pop(at)
                self._changed.wait()
        return None


def _unpack(logged: bytes, outcome: bytes) -> object:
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

"""Running one fit, and the program of a process that runs fits for a pool."""

import logging
import os
import pickle
import queue
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from functools import lru_cache
from logging.handlers import BufferingHandler
from typing import IO, TypeVar

import cloudpickle
import psutil
from threadpoolctl import ThreadpoolController

from competition.core.startup import collect_garbage_seldom
from models.errors import InputError

Shared = TypeVar("Shared")
Item = TypeVar("Item")
R = TypeVar("R")
Function = Callable[[Shared, Item, int], R]  # the int is the number of threads


def call(function: Function[Shared, Item, R], shared: Shared, item: Item, threads: int) -> R:
    # BLAS rounds differently with each number of threads, so it always gets one.
    limits = {"blas": 1, "openmp": threads}
    with _thread_pools(len(sys.modules)).limit(limits=limits), redirect_stdout(sys.stderr):
        return function(shared, item, threads)


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding them takes longer than a small fit, so it is repeated only after an import."""
    return ThreadpoolController()


def send(pipe: IO[bytes], message: bytes) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def serve(threads: int) -> None:
    """Read the shared data and then fits from standard input. Answer on standard output."""
    collect_garbage_seldom()
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # From here on, nothing that a model reads or prints can touch the two pipes.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if sys.platform != "win32":  # a model's fork that kept the pipe would hide this process's death
        os.register_at_fork(after_in_child=lambda: os.dup2(0, replies.fileno()))
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    log, notes = logging.getLogger("podium"), BufferingHandler(sys.maxsize)
    log.handlers, log.propagate = [notes], False
    log.setLevel(logging.INFO)
    shared = pickle.loads(inbox.get())
    while True:
        try:
            function, item = pickle.loads(inbox.get())
            result = call(function, shared, item, threads)
            reply = cloudpickle.dumps((_logged(notes), result, None))
        except Exception as error:
            reply = cloudpickle.dumps((_logged(notes), None, _portable(error)))
        notes.flush()
        with suppress(BrokenPipeError):
            send(replies, reply)


def _logged(notes: BufferingHandler) -> list[tuple[int, str]]:
    return [(record.levelno, record.getMessage()) for record in notes.buffer]


def _listen(requests: IO[bytes], inbox: queue.SimpleQueue[bytes]) -> None:
    """The pipe closes when the parent ends, even by a kill. No fit runs on after that."""
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            inbox.put(pickle.load(requests))
    terminate(descendants(os.getpid()))
    os._exit(0)


def descendants(pid: int) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return list(psutil.Process(pid).children(recursive=True))
    return []


def terminate(processes: list[psutil.Process]) -> None:
    """End those that a model started. joblib's tracker ignores the signal, and so can clean up."""
    for process in processes:
        with suppress(psutil.Error):
            process.terminate()


def _portable(error: Exception) -> Exception:
    """The error in a form that survives pickling, which would drop its traceback."""
    where = "".join(traceback.format_exception(error))
    try:
        error = pickle.loads(cloudpickle.dumps(error))
    except Exception:
        error = RuntimeError(repr(error))
    if not isinstance(error, InputError):
        error.add_note(f"In a worker process:\n{where}")
    return error

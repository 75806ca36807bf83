"""The Dask side of `Workers`."""

import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from competition.core.cache import versions
from competition.core.parallel import call
from models.base import kit_source
from models.errors import InputError

R = TypeVar("R")
CONNECT_SECONDS = 10
WORKER_SECONDS = 60


def map_on_cluster(
    address: str, function: Callable[[Any, Any, int], R], shared: Any, items: Sequence[Any]
) -> Iterator[R]:
    try:
        from distributed import Client, KilledWorker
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
            sent = client.submit(bytes, pickle.dumps((function, shared)), pure=False)
        # Left alone, Dask keeps every fit on the one worker that holds the data.
        threads = [worker for worker, count in client.nthreads().items() for _ in range(count)]
        futures = [
            client.submit(
                _work,
                _build(),
                sent,
                pickle.dumps(item),
                pure=False,
                priority=-order,
                workers=threads[order % len(threads)] if threads else None,
                allow_other_workers=bool(threads),
            )
            for order, item in enumerate(items)
        ]
        try:
            while futures:
                yield futures.pop(0).result()
        except KilledWorker as error:
            raise InputError(
                f"One fit killed several workers; they may lack memory. {error}"
            ) from None


def _build() -> dict[str, str]:
    return {"podium's source": kit_source()[:10], **versions()}


def _work(build: dict[str, str], sent: bytes, item: bytes) -> Any:
    for name, found in _build().items():
        if found != build[name]:
            raise InputError(
                f"A worker has {name} {found}, and this machine {build[name]}. "
                "Install the same versions on both, or their results would differ."
            )
    function, shared = pickle.loads(sent)
    return call(function, shared, pickle.loads(item), 1)

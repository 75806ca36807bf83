"""The results of feature steps, kept in memory for other models, seeds and trials."""

import ctypes
import gc
import hashlib
import platform
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import TypeVar, cast

import numpy as np
import polars as pl

from features.arrays import Array
from features.codes import hash_rows

T = TypeVar("T")
MAX_BYTES = 256_000_000  # in each process
SHARED = ("context", "base")  # attributes that point at the data, which is held anyway


class StepCache:
    """Drops the least recently used results beyond `max_bytes`. It is pickled empty."""

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self.max_bytes, self.bytes = max_bytes, 0
        self._results: OrderedDict[Hashable, tuple[object, int]] = OrderedDict()
        self._pinned: dict[Hashable, tuple[Hashable, object]] = {}
        self._hashes: dict[int, Array] = {}

    def __reduce__(self) -> tuple[type["StepCache"], tuple[int]]:
        return StepCache, (self.max_bytes,)

    def get(self, key: Hashable, make: Callable[[], T], pin: Hashable = None) -> T:
        """The result under `key`, made if it is not there.

        The latest result with each `pin` is kept whatever its size. That is for the encoded table
        and texts, which other steps read.
        """
        if pin in self._pinned and self._pinned[pin][0] == key:
            return cast(T, self._pinned[pin][1])
        self._pinned.pop(pin, None)
        if key in self._results:
            self._results.move_to_end(key)
            result = cast(T, self._results[key][0])
        else:
            result = make()
            self._keep(key, result)
        if pin is not None:
            self._pinned[pin] = key, result
        return result

    def row_hashes(self, rows: pl.DataFrame) -> Array:
        """Computed once for each frame."""
        if id(rows) not in self._hashes:
            self._hashes[id(rows)] = hash_rows(rows)
            weakref.finalize(rows, self._hashes.pop, id(rows))
        return self._hashes[id(rows)]

    def digest(self, values: pl.DataFrame | Array | None) -> Hashable:
        """Equal for equal content. A cache that keeps nothing spares itself the work."""
        if values is None or not self.max_bytes:
            return None
        if isinstance(values, pl.DataFrame):
            return str(values.schema), self.digest(self.row_hashes(values))
        if values.dtype == object:
            values = pl.Series(values).hash().to_numpy()
        content = hashlib.blake2b(np.ascontiguousarray(values).data).digest()
        return values.shape, str(values.dtype), content

    def _keep(self, key: Hashable, result: object) -> None:
        if self.max_bytes and (size := size_of(result, set())) <= self.max_bytes:
            self._results[key] = result, size
            self.bytes += size
            while self.bytes > self.max_bytes:
                self.bytes -= self._results.popitem(last=False)[1][1]


def size_of(value: object, seen: set[int]) -> int:
    """The bytes of the arrays and frames that `value` holds, at any depth."""
    if id(value) in seen or isinstance(value, StepCache | type):
        return 0
    seen.add(id(value))
    if isinstance(value, np.ndarray):
        return value.nbytes
    if isinstance(value, pl.DataFrame | pl.Series):
        return int(value.estimated_size())
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return sum(8 + size_of(part, seen) for part in value)
    parts = getattr(value, "__dict__", {})
    return sum(size_of(part, seen) for name, part in parts.items() if name not in SHARED)


def release_free_memory() -> None:
    """glibc keeps what NumPy has freed, where neither polars nor another thread can use it."""
    gc.collect(1)
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)

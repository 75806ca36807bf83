"""Pickles in the user's cache folder. A project's folder may come from others, so holds none."""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, TypeVar

from competition.core.atomic import write_file
from competition.core.source import kit_source
from competition.core.version import VERSION
from models.cache import cache_folder
from models.errors import InputError

T = TypeVar("T")
LIBRARIES = ("numpy", "scipy", "polars", "scikit-learn", "lightgbm", "rapidfuzz")


def versions() -> dict[str, str]:
    return {"podium-kit": VERSION} | {name: _version(name) for name in LIBRARIES}


@cache
def _version(name: str) -> str:
    try:
        return version(name)
    except PackageNotFoundError:  # the job that needs the library says so
        return "unknown"


def read(key: object) -> Any:
    """What was written under this key by the same code and library versions, or None."""
    # A damaged pickle can raise nearly anything, and the remedy is always to make it again.
    with suppress(Exception):
        return pickle.loads(_path(key).read_bytes())
    return None


def write(key: object, value: object) -> None:
    with suppress(InputError):  # a cache that cannot be written only costs time
        write_file(_path(key), pickle.dumps(value))


def forget(key: object) -> None:
    with suppress(OSError):
        _path(key).unlink()


def cached(key: object, make: Callable[[], T]) -> T:
    """What `make` returns, kept for the next call with the same key."""
    value: T | None = read(key)
    if value is None:
        write(key, value := make())
    return value


def _path(key: object) -> Path:
    name = hashlib.sha256(repr((key, versions(), kit_source())).encode()).hexdigest()
    return cache_folder() / "fitted" / f"{name}.pickle"

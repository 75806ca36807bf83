"""Disposable files in the user's cache folder, never in one that may have been cloned."""

import hashlib
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

from platformdirs import user_cache_path

from competition.core.atomic import write_file
from models.errors import InputError

T = TypeVar("T")
LIBRARIES = ("podium-kit", "numpy", "scipy", "polars", "scikit-learn", "lightgbm", "rapidfuzz")


def cache_folder() -> Path:
    return Path(os.environ.get("PODIUM_CACHE") or user_cache_path("podium"))


def versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


def cached(key: object, make: Callable[[], T]) -> T:
    """What `make` returns, kept for the next call with the same key and library versions."""
    name = hashlib.sha256(repr((key, versions())).encode()).hexdigest()
    path = cache_folder() / "fitted" / f"{name}.pickle"
    # A damaged pickle can raise nearly anything, and the remedy is always to make it again.
    with suppress(Exception):
        kept: T = pickle.loads(path.read_bytes())
        return kept
    made = make()
    with suppress(InputError):  # a cache that cannot be written only costs time
        write_file(path, pickle.dumps(made))
    return made

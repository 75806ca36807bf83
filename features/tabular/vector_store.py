"""The vectors of one model, kept on disk for other workers and later runs."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from features.arrays import Array

Input = str | tuple[str, str]  # a text, or the two that a cross-encoder reads together
TIMEOUT = 60  # seconds to wait for another writer


class VectorStore:
    """A file that cannot be read or written only costs time.

    Args:
        file: An SQLite database, which is made if need be. It holds no text.

    Example:
        >>> store = VectorStore(Path("vectors.sqlite"))
        >>> store.write(["a bike"], np.ones((1, 2), np.float16))
        >>> store.read(["a car", "a bike"])
        {'a bike': array([1., 1.], dtype=float16)}
    """

    def __init__(self, file: Path) -> None:
        self.file = file

    def read(self, inputs: Sequence[Input]) -> dict[Input, Array]:
        """The vectors of those that are there."""
        found: dict[Input, Array] = {}
        with suppress(sqlite3.Error, OSError), self._open() as database:
            database.execute("BEGIN")  # one lock for all
            for one in inputs:
                for (vector,) in database.execute("SELECT v FROM vectors WHERE k = ?", [_key(one)]):
                    found[one] = np.frombuffer(vector, np.float16)
        return found

    def write(self, inputs: Sequence[Input], vectors: Array) -> None:
        """`vectors` has a float16 row for each input."""
        rows = zip(map(_key, inputs), map(bytes, vectors), strict=True)
        with suppress(sqlite3.Error, OSError), self._open() as database:
            database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        self.file.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.file, TIMEOUT)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            database.execute("CREATE TABLE IF NOT EXISTS vectors (k BLOB PRIMARY KEY, v BLOB)")
            yield database


def _key(one: Input) -> bytes:
    return hashlib.blake2b(repr(one).encode(), digest_size=16).digest()

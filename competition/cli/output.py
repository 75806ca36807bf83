"""Results, and nothing else, go to standard output."""

import io
import json
import math
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import redirect_stdout
from contextvars import ContextVar
from typing import TextIO

from competition.core.figures import figure
from competition.core.notes import plain

NUMBER = re.compile(r"[-+]?[0-9,.]*")  # or a missing value, shown as a dash or as nothing
_RESULTS: ContextVar[TextIO] = ContextVar("results")


def reserve_stdout() -> None:
    """Keep standard output for `sys.stdout`. C code and child processes get standard error."""
    if sys.stdout is sys.__stdout__ and sys.stdout and sys.stderr:
        sys.stdout.flush()
        sys.stdout = os.fdopen(os.dup(1), "w", buffering=1, encoding=sys.stdout.encoding)
        os.dup2(2, 1)


def run_command(command: Callable[[], object], as_json: bool) -> None:
    """Only what the command says, or else the value that it returns, reaches `sys.stdout`."""
    _RESULTS.set(io.StringIO() if as_json else sys.stdout)
    with redirect_stdout(sys.stderr):
        value = command()
    if as_json:
        print(json.dumps(_without_nan(value), indent=2, default=str))


def say(*lines: object) -> None:
    for line in lines:
        print(plain(line), file=_RESULTS.get(sys.stdout))


def say_table(header: Sequence[str], rows: Iterable[Iterable[object]], like: float = 1) -> None:
    """Aligned columns. Numbers stand to the right, with the decimals of the score `like`."""
    lines = [list(header), *([_cell(value, like) for value in row] for row in rows)]
    for column in range(len(header)):
        width = max(len(line[column]) for line in lines)
        numeric = all(NUMBER.fullmatch(line[column]) for line in lines[1:])
        for line in lines:
            line[column] = line[column].rjust(width) if numeric else line[column].ljust(width)
    for line in lines:
        say("  ".join(line).rstrip())


def say_records(records: Sequence[Mapping[str, object]], like: float = 1) -> None:
    """A table whose columns are the keys. No records print nothing."""
    if records:
        say_table(list(records[0]), (record.values() for record in records), like)


def _cell(value: object, like: float) -> str:
    if isinstance(value, float):
        return figure(value, like)
    return "" if value is None else " ".join(plain(value).split())


def _without_nan(value: object) -> object:
    """JSON has no NaN, so an undefined figure is null."""
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value

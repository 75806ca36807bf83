"""Results, and nothing else, go to standard output."""

import io
import json
import math
import os
import re
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import redirect_stdout
from contextvars import ContextVar
from typing import TextIO

from competition.core.figures import figure
from competition.core.notes import elide, plain

NUMBER = re.compile(r"[-+]?[0-9,.]*")  # or a missing value, shown as a dash or as nothing
DEFAULT_WIDTH, MIN_CELL = 100, 16  # the first where there is no terminal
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


def say_wrapped(*paragraphs: str) -> None:
    """Prose, broken between words to fit the terminal."""
    for line in (line for text in paragraphs for line in plain(text).split("\n")):
        say(
            textwrap.fill(
                line,
                _width(),
                subsequent_indent="  ",
                break_long_words=False,
                break_on_hyphens=False,
            )
        )


def say_table(
    header: Sequence[str],
    rows: Iterable[Iterable[object]],
    like: float = 1,
    optional: Sequence[str] = (),
    names: Sequence[str] = (),
) -> None:
    """Aligned columns. Numbers stand to the right, with the decimals of the score `like`.

    To fit the terminal, the `optional` columns are dropped in turn, and then `names` are cut short.
    """
    lines = [list(header), *([_cell(value, like) for value in row] for row in rows)]
    widths = {i: max(len(line[i]) for line in lines) for i in range(len(header))}

    def excess() -> int:
        return sum(widths.values()) + 2 * (len(widths) - 1) - _width()

    for title in optional:
        if excess() > 0 and title in header:
            del widths[header.index(title)]
    elastic = [i for i in widths if header[i] in names]
    while elastic and excess() > 0 and widths[i := max(elastic, key=widths.__getitem__)] > MIN_CELL:
        widths[i] -= 1
    for column, width in widths.items():
        numeric = all(NUMBER.fullmatch(line[column]) for line in lines[1:])
        for line in lines:
            cell = elide(line[column], width)
            line[column] = cell.rjust(width) if numeric else cell.ljust(width)
    for line in lines:
        say("  ".join(line[column] for column in widths).rstrip())


def say_records(
    records: Sequence[Mapping[str, object]], like: float = 1, names: Sequence[str] = ()
) -> None:
    """A table whose columns are the keys. No records print nothing."""
    if records:
        say_table(list(records[0]), (record.values() for record in records), like, names=names)


def _width() -> int:
    return shutil.get_terminal_size((DEFAULT_WIDTH, 0)).columns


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

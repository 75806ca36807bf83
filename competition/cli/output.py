"""Results to standard output and notes to standard error. Text from files stays text."""

import json
import math
import re
import sys
from collections.abc import Iterable, Sequence

# Controls that move the cursor, start an escape sequence or reverse the line.
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: object) -> str:
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(text))


def say(text: object = "") -> None:
    print(plain(text))


def note(text: object) -> None:
    print(plain(text), file=sys.stderr)


def say_json(value: object) -> None:
    print(json.dumps(_without_nan(value), indent=2, default=str))


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns. Floats get four decimals, and numbers stand to the right."""
    values = [list(row) for row in rows]
    lines = [list(header), *([_cell(value) for value in row] for row in values)]
    for column in range(len(header)):
        width = max(len(line[column]) for line in lines)
        numeric = any(isinstance(row[column], int | float) for row in values)
        for line in lines:
            line[column] = line[column].rjust(width) if numeric else line[column].ljust(width)
    for line in lines:
        print("  ".join(line).rstrip())


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "-" if math.isnan(value) else f"{value:.4f}"
    return "" if value is None else " ".join(plain(value).split())


def _without_nan(value: object) -> object:
    """JSON has no NaN, so an undefined figure is null."""
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value

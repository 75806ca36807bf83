"""What the user should know about an inferred contest."""

from collections import defaultdict

MAX_NAMES = 12


class ConfigNotes:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._left_out: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, line: str) -> None:
        self._lines.append(line)

    def leave_out(self, name: str, why: str) -> None:
        self._left_out[why].append(name)

    def lines(self) -> list[str]:
        """Columns that are left out for one reason share a line."""
        left_out = [f"Left out {listed(names)}: {why}." for why, names in self._left_out.items()]
        return [*self._lines, *left_out]


def listed(names: list[str]) -> str:
    shown, more = ", ".join(map(repr, names[:MAX_NAMES])), len(names) - MAX_NAMES
    return f"{shown} and {more:,} more" if more > 0 else shown

"""The one error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something that the user can mend. Commands tell it without a traceback and exit with 2."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a mistyped name, which offers the nearest known one."""
    names = list(known)
    if not names:
        return InputError(f"Unknown {kind} {name!r}: there are none.")
    nearest = get_close_matches(name, names, n=1, cutoff=0)[0]
    listed = ", ".join(names[:30]) + (", …" if len(names) > 30 else "")
    return InputError(f"Unknown {kind} {name!r}. Did you mean {nearest!r}? Known: {listed}.")

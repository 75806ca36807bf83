"""The one error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches

MIN_SIMILARITY = 0.65


class InputError(ValueError):
    """Input that the user can correct. Commands report it without a traceback and exit with 2.

    Args:
        *args: The message, which gives the cause and the remedy.

    Example:
        >>> from competition import InputError, load
        >>> try:
        ...     load("xbx")
        ... except InputError as error:
        ...     print(str(error).partition(" Known")[0])
        Unknown contest 'xbx'. Did you mean 'xbox'?
    """


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a mistyped name. It lists the known ones, and suggests one that is near."""
    names = list(known)
    if not names:
        return InputError(f"Unknown {kind} {name!r}: there are none.")
    spelt = {known.casefold(): known for known in names}
    near = get_close_matches(str(name).casefold(), spelt, n=1, cutoff=MIN_SIMILARITY)
    hint = f" Did you mean {spelt[near[0]]!r}?" if near else ""
    listed = ", ".join(names[:30]) + (", …" if len(names) > 30 else "")
    return InputError(f"Unknown {kind} {name!r}.{hint} Known: {listed}.")

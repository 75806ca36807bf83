"""Whether a progress bar has anywhere to show."""

import sys


def hides_bar(wanted: bool) -> bool | None:
    """tqdm's `disable`. A notebook can redraw a line, although it is no terminal."""
    if not wanted:
        return True
    return False if type(sys.stderr).__module__.startswith("ipykernel") else None

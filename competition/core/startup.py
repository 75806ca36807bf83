"""Settings for podium's own processes: the command and its workers."""

import gc


def collect_garbage_seldom() -> None:
    """With Python's default, collections take a tenth of the time of the libraries' imports."""
    gc.set_threshold(20_000)

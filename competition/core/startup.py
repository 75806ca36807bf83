"""Settings for podium's own processes: the command and its workers."""

import atexit
import gc


def collect_garbage_seldom() -> None:
    """With Python's default, collections take a tenth of the time of the libraries' imports."""
    gc.set_threshold(20_000)


def skip_garbage_at_exit() -> None:
    """Python's last collections go through every library's objects, for a third of a second."""
    atexit.register(gc.freeze)


def collect_garbage_at_exit() -> None:
    """A user's code may leave files open, which only those collections would flush."""
    atexit.unregister(gc.freeze)

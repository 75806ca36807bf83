"""Settings for podium's own processes: the command and its workers."""

import gc

# polars keeps freed memory for later, which NumPy, LightGBM and other processes cannot use.
# It reads this setting when it is imported.
THRIFTY_POLARS = {"_RJEM_MALLOC_CONF": "dirty_decay_ms:0,muzzy_decay_ms:0"}


def collect_garbage_seldom() -> None:
    """With Python's default, collections take a tenth of the time of the libraries' imports."""
    gc.set_threshold(20_000)

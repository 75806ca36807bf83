"""Handing freed memory back to the system."""

import ctypes
import platform


def release_free_memory() -> None:
    """glibc keeps what NumPy has freed, where neither polars nor another thread can use it."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)

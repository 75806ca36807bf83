"""Paths as users write them."""

import os
from pathlib import Path


def expand_home(path: str | os.PathLike[str]) -> Path:
    """With the home folder for a leading ~. A name such as ~a.csv, which is no user's, stays."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own fails on such a name)

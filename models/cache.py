"""Where podium keeps files that it can make again."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from models.paths import expand_home


def cache_folder() -> Path:
    return expand_home(os.environ.get("PODIUM_CACHE") or user_cache_path("podium"))

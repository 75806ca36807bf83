"""From a contest's files to a checked submission. Everything that users import is here."""

import os
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from competition.core.notes import show_notes

for _name in ("features", "models"):
    _found = find_spec(_name)
    if _found and _found.origin and Path(_found.origin).parents[1] != Path(__file__).parents[1]:
        raise ImportError(
            f"Python finds {_found.origin} before podium's own {_name!r} package. "
            "Rename it, or use the podium command, which works beside such a file."
        )

# OpenMP reads these when it loads. By default its idle threads spin for milliseconds, which on a
# busy machine takes the processor from the threads that they wait for.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")

# Loaded on first use, so that `podium --help` need not wait for them.
_PUBLIC = {
    "InputError": "models.errors",
    "load": "competition.api.inputs",
    "from_frames": "competition.data.load",
    "example": "competition.data.examples",
    "cv": "competition.api.runs",
    "predict": "competition.api.runs",
    "submission": "competition.api.runs",
    "folds": "competition.api.runs",
    "add": "competition.api.runs",
    "blend": "competition.api.ensembles",
    "auto": "competition.api.ensembles",
    "leaderboard": "competition.api.results",
    "compare": "competition.api.results",
    "report": "competition.api.results",
    "get_run": "competition.api.tracking",
    "annotate": "competition.api.tracking",
    "delete_run": "competition.api.tracking",
    "check": "competition.api.files",
    "score": "competition.api.files",
    "recommend": "competition.api.contests",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'competition' has no attribute {name!r}")
    show_notes(command=False)
    return resolve_name(f"{_PUBLIC[name]}:{name}")


def __dir__() -> list[str]:
    return __all__

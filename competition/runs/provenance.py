"""Which run made a submission file. Files are known by their content, so they may be renamed."""

import hashlib
import json
import logging
from pathlib import Path
from typing import TypedDict, Unpack, cast

from competition.core.atomic import write_file
from competition.core.locks import locked
from competition.runs.store import Store

log = logging.getLogger("podium")


class Trace(TypedDict, total=False):
    run: str  # the id of the run that made the file
    file: str
    public: float  # the score at Kaggle, from before the annotations kept it


def traces(store: Store) -> list[Trace]:
    """What is recorded of each submission."""
    return [_read(path) for path in sorted((store.folder / "submitted").glob("*.json"))]


def trace(store: Store, file: Path) -> Trace:
    """What is recorded of this file; empty if nothing is."""
    return _read(_record_path(store, file))


def record(store: Store, file: Path, /, **fields: Unpack[Trace]) -> None:
    """Add to what is recorded of this file."""
    path = _record_path(store, file)
    path.parent.mkdir(parents=True, exist_ok=True)
    with locked(path.parent / ".lock"):
        write_file(path, json.dumps({"format": 1, **_read(path), "file": file.name, **fields}))


def _record_path(store: Store, file: Path) -> Path:
    with file.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256").hexdigest()
    return store.folder / "submitted" / f"{digest}.json"


def _read(path: Path) -> Trace:
    try:
        return cast(Trace, dict(json.loads(path.read_bytes()))) if path.exists() else {}
    except (ValueError, TypeError):
        log.warning("Skipped: the record %s is damaged.", path)
        return {}

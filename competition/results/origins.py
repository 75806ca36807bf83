"""What stored runs tell about their origin: their data and their metric."""

from dataclasses import replace
from pathlib import Path

from competition.core.contest import Contest
from competition.core.dataset import Dataset
from competition.data.config import data_name
from competition.data.load import CONTESTS, is_bare, load
from competition.runs.run import RunInfo
from competition.runs.store import Store
from models.errors import InputError


def data_of(contest: Contest, info: RunInfo) -> Dataset:
    """The data that a run was made from, read again."""
    path = info.data_path if info.data_path and Path(info.data_path).exists() else None
    if path or info.demo:  # a demo that has left the cache is made again
        data = load(contest, path, features="")
        if data.fingerprint == info.data:
            return replace(data, demo=info.demo)
    raise InputError(
        f"The data of run {info.id} ({info.data_path or 'frames'}) has moved or changed. "
        "Give it with --data, or run `podium cv` again."
    )


def remembered_metric(store: Store, contest: object) -> str | None:
    """For a folder or zip with no contest.toml: the metric of the latest run on it."""
    if not isinstance(contest, str | Path) or contest in CONTESTS:
        return None
    if not is_bare(path := Path(contest).expanduser()):
        return None
    infos = store.infos(data_name(path))
    on_it = [info for info in infos if info.data_path == str(path.resolve())]
    return next((info.metric for info in reversed(on_it) if not info.metric_source), None)

"""The data that a stored run was made from."""

from dataclasses import replace
from pathlib import Path

from competition.core.contest import Contest
from competition.core.dataset import Dataset
from competition.data.load import load
from competition.runs.run import RunInfo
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

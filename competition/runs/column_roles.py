"""Runs stay comparable when columns change their roles, since the rows and labels are the same."""

from collections.abc import Mapping
from dataclasses import replace

from competition.core.dataset import Dataset
from competition.runs.store import Store


def as_in_store(data: Dataset, store: Store | None) -> Dataset:
    """The data under the fingerprint by which the stored runs know its rows and labels."""
    infos = store.infos(data.contest.name) if store and data.contest.keys else []
    known = [info.data for info in infos if info.columns and _same_rows(info.columns, data.columns)]
    if not known or any(info.data == data.fingerprint for info in infos):
        return data
    base = data.base and replace(data.base, known_as=known[-1])
    return replace(data, known_as=known[-1], base=base)


def _same_rows(ours: Mapping[str, str], theirs: Mapping[str, str]) -> bool:
    """Whether the target and every other column that kept its role, at least one, are the same."""
    roles = {name: ours[name].split()[0] for name in ours.keys() & theirs.keys()}
    kept = [name for name, role in roles.items() if theirs[name].split()[0] == role]
    has_target = any(roles[name] == "target" for name in kept)
    return has_target and len(kept) > 1 and all(ours[name] == theirs[name] for name in kept)

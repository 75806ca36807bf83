"""Runs stay comparable when columns change their roles, since the rows and labels are the same."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from competition.core.dataset import Dataset
from competition.runs.run import RunInfo
from competition.runs.store import Store

Columns = Mapping[str, str]  # see `Dataset.columns`


def as_in_store(data: Dataset, store: Store | None) -> Dataset:
    """The data under the fingerprint by which the stored runs know its rows and labels."""
    infos = store.infos(data.contest.name) if store and data.contest.keys else []
    if not infos or any(info.data == data.fingerprint for info in infos):
        return data
    # A run without some column must not link two versions of that column.
    other = {info.data for info in infos if _have_other_values(info.columns, data.columns)}
    known = [i for i in infos if i.data not in other and _are_linked(i.columns, data.columns)]
    if not known:
        return data
    name = max(reversed(known), key=lambda info: info.columns == data.columns).data
    return replace(data, known_as=name, base=data.base and replace(data.base, known_as=name))


def removed_columns(infos: Sequence[RunInfo], in_use: Columns) -> dict[str, str]:
    """By id, a column that the run or a member learnt from, and that has been removed since.

    It may have been a leak. `infos` are oldest first, and the last model's columns are the default.
    """
    models = [info for info in infos if info.kind == "model"]
    if not (in_use := in_use or (models[-1].columns if models else {})):
        return {}
    found = {i.id: min(gone) for i in models if (gone := _read(i.columns) - _read(in_use))}
    for info in sorted(infos, key=lambda info: info.created):  # a blend may be a member too
        if columns := [found[member] for member in info.members if member in found]:
            found[info.id] = min(columns)
    return found


def _read(columns: Columns) -> set[str]:
    return {name for name in columns if _role(columns[name]) != "id"}


def _role(column: str) -> str:
    return column.split()[0]


def _in_same_role(ours: Columns, theirs: Columns) -> list[str]:
    return [name for name in ours if name in theirs and _role(ours[name]) == _role(theirs[name])]


def _have_other_values(ours: Columns, theirs: Columns) -> bool:
    return any(ours[name] != theirs[name] for name in _in_same_role(ours, theirs))


def _are_linked(ours: Columns, theirs: Columns) -> bool:
    """Whether the target kept its role, and so did another column, which tells the rows."""
    roles = [_role(ours[name]) for name in _in_same_role(ours, theirs)]
    return "target" in roles and len(roles) > 1

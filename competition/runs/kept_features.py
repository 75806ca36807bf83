"""The columns that a user's features made, kept beside the runs so that the report runs no code."""

import io
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl

from competition.core.atomic import write_file
from competition.core.dataset import Dataset
from competition.data.config import LISTS
from competition.data.user_features import in_fold
from competition.runs.run import RunInfo, RunRef, run_id
from competition.runs.store import Store
from features.arrays import Array
from features.roles import ROW
from models.errors import InputError

MAX_CELLS, MIN_ROWS = 2_000_000, 5_000


@dataclass(frozen=True)
class RunFeatures:
    """The data as a run saw it."""

    data: Dataset
    known: Array | None = None  # a mask of the training and test rows, if only some were kept
    made: dict[str, str] = field(default_factory=dict)  # by column: the features that made it
    missing: Sequence[str] = ()  # features whose columns were not kept

    @property
    def origins(self) -> dict[str, str]:
        """By column: the side table or the features that it comes from."""
        return {**self.data.origins, **self.made}


def keep_features(store: Store | None, data: Dataset, split: str) -> None:
    """Once for each version of the features. Those that need labels are out of fold."""
    if store is None or data.base is None or (file := _file(store, data.content)).exists():
        return
    base, data = data.base.every_row.to_dict(), in_fold(data, None, split)
    rows = data.every_row
    made = [c.name for c in rows if c.name not in base or not c.equals(base[c.name])]
    # A smaller sample is part of a larger one, so a blend's members have rows in common.
    drawn = np.random.default_rng(0).permutation(len(rows))
    drawn = np.sort(drawn[: max(MAX_CELLS // max(len(made), 1), MIN_ROWS)])
    roles, content = {key: getattr(data.contest.roles, key) for key in LISTS}, io.BytesIO()
    rows.select(ROW, *made)[drawn].write_parquet(content, metadata={"roles": json.dumps(roles)})
    with suppress(InputError):  # stored runs can be reused from a read-only folder
        write_file(file, content.getvalue())


def remove_features(store: Store, deleted: Sequence[RunInfo]) -> None:
    """Remove the columns that were kept for these runs, unless a stored run has them too."""
    if contents := {info.trained_on.get("features") for info in deleted} - {None}:
        for content in contents - {run.info.trained_on.get("features") for run in store.records()}:
            _file(store, str(content)).unlink(missing_ok=True)


def features_of(run: RunRef, others: Sequence[RunRef], data: Dataset, store: Store) -> RunFeatures:
    """`data` has no features of the user's. A blend gets those of all its members with weight."""
    rows, count = data.every_row, len(data.train)
    known, made, missing = np.ones(len(rows), bool), dict[str, str](), []
    plain = {key: getattr(data.contest.roles, key) for key in LISTS}
    role_of: dict[str, str] = {}
    members = _members(run.info, {other.info.id: other.info for other in others})
    for content, label in {one.trained_on.get("features"): one.features for one in members}.items():
        roles = plain
        try:
            if content:
                kept = pl.read_parquet(file := _file(store, content), glob=False)
                roles = json.loads(pl.read_parquet_metadata(file)["roles"])
                known &= np.isin(np.arange(len(rows)), kept[ROW])
                kept = rows.select(ROW).join(kept, ROW, "left", maintain_order="left")
                new = [column for column in kept.drop(ROW) if column.name not in made]
                rows = rows.with_columns(new)
                made |= {column.name: str(label) for column in new}
        except (OSError, pl.exceptions.PolarsError):
            missing.append(str(label))
        # A column's role is the one under the features that made it.
        used = {name: key for key in LISTS for name in roles[key] if name in rows}
        role_of = used | role_of | {n: key for n, key in used.items() if made.get(n, "") == label}
    lists = {key: tuple(name for name in role_of if role_of[name] == key) for key in LISTS}
    if not made and lists == plain:
        return RunFeatures(data, missing=missing)
    dropped = {name for names in plain.values() for name in names} - role_of.keys()
    contest = replace(data.contest, roles=replace(data.contest.roles, **lists))  # type: ignore[arg-type]
    rows = rows.drop(dropped).with_columns(pl.col(lists["text"]).fill_null(""))
    test = None if data.test is None else rows[count:]
    data = replace(data, contest=contest, train=rows[:count], test=test, base=data)
    return RunFeatures(data, None if known.all() else known, made, missing)


def _members(info: RunInfo, infos: dict[str, RunInfo]) -> Iterator[RunInfo]:
    """The run itself or, of a blend, the members that have weight, the heaviest first."""
    members = sorted(info.scores.get("members", []), key=lambda member: -member["weight"])
    used = [infos[one["run"]] for one in members if one["weight"] and one["run"] in infos]
    for member in used:
        yield from _members(member, infos)
    if not used:
        yield info


def _file(store: Store, content: str) -> Path:
    return store.folder / "features" / f"{run_id(content)}.parquet"

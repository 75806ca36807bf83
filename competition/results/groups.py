"""Runs in groups that share data, folds and metric. Only within a group can they be compared."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import polars as pl

from competition.core.contest import Contest
from competition.core.dataset import Dataset
from competition.core.metrics import Metric, find_metric
from competition.data.config import FileContest
from competition.data.load import load
from competition.runs.format import DamagedRun, NewerRun, read_info
from competition.runs.run import Run, RunInfo
from competition.runs.store import Store
from models.errors import InputError
from models.predictions import Predictions


@dataclass(frozen=True)
class RunGroup:
    """Cross-validated runs that were scored on the same rows in the same way."""

    runs: list[Run]

    @property
    def info(self) -> RunInfo:
        """The latest record, which speaks for what all share."""
        return max((run.info for run in self.runs), key=lambda info: info.created)

    @property
    def rows(self) -> pl.DataFrame:
        assert self.runs[0].rows is not None
        return self.runs[0].rows

    @property
    def oofs(self) -> list[Predictions]:
        return [run.oof for run in self.runs if run.oof is not None]

    @property
    def metric(self) -> Metric:
        return find_metric(self.info.metric)

    @cached_property
    def names(self) -> list[str]:
        """The runs' labels. Where several share one, all but the latest say how they differ."""
        infos = [run.info for run in self.runs]
        latest = {info.label: info for info in sorted(infos, key=lambda info: info.created)}
        return [info.label + _difference(info, latest[info.label]) for info in infos]


def setting(info: RunInfo) -> str:
    """In words, what a run was scored on."""
    data = "generated demo data" if info.demo else f"data {info.data[:6]}"
    return (
        f"{info.metric} on {info.scores['rows']:,} rows of {data}, "
        f"{len(info.scores['folds'])} folds, {info.split} split {str(info.folds)[:6]}"
    )


def find_groups(store: Store, contest: Contest, data: Dataset | None = None) -> list[RunGroup]:
    """The main group first: the latest run's, with the given `data` and real data preferred."""
    groups: dict[object, list[Run]] = {}
    for run in store.runs(contest.name):
        groups.setdefault(_key(run.info), []).append(run)
    # Contests in different folders may share a name.
    home = str(contest.path.resolve().parent) if isinstance(contest, FileContest) else None

    def preference(board: RunGroup) -> tuple[object, ...]:
        info = board.info
        meant = info.data == data.fingerprint if data else info.data_path == home
        return (
            bool(data or home) and meant,
            not info.demo,
            info.metric == contest.metric,
            store.last_used(board.runs[-1].info),
        )

    boards = sorted(map(RunGroup, groups.values()), key=preference, reverse=True)
    if boards and data and boards[0].info.data != data.fingerprint:
        raise InputError(
            f"The runs of {contest.name} in {store.folder} were made from other data "
            f"({boards[0].info.data_path}). Run `podium cv` on this data first."
        )
    return boards


def no_runs(store: Store, contest: Contest) -> InputError:
    return InputError(f"{store.folder} has no scored run of {contest.name}. Run `podium cv` first.")


def named_group(
    store: Store, contest: Contest, names: Sequence[str], data: Dataset | None = None
) -> RunGroup:
    """The named runs, in that order. A label means its run in the first group that has them all."""
    refuse_newer(store, contest, names)
    boards = find_groups(store, contest, data)
    main = boards[0].info.data if boards else None
    found = [store.find(contest.name, name, main) for name in names]
    for board in boards:
        if data and board.info.data != data.fingerprint:
            continue
        by_id = {run.info.id: run for run in board.runs}
        by_label = {run.info.label: run for run in board.runs}
        runs = [
            by_id.get(run.info.id) if run.info.id.startswith(name) else by_label.get(run.info.label)
            for name, run in zip(names, found, strict=True)
        ]
        if all(runs):
            if len({run.info.id for run in runs if run}) < len(runs):
                raise InputError("One run is named twice. Name different runs.")
            return RunGroup([run for run in runs if run])
    for info in (run.info for run in found):
        if info.folds is None:
            raise InputError(f"Run {info.id} ({info.label}) has no score. Run `podium cv` on it.")
    settings = "; ".join(f"{run.info.label} has {setting(run.info)}" for run in found)
    given = f" The data given is {data.fingerprint[:6]}." if data else ""
    raise InputError(
        f"Runs on other data or folds cannot be compared or blended: {settings}.{given} "
        "Run `podium cv` for each with the same --data, --folds, --split and --seed."
    )


def refuse_newer(store: Store, contest: Contest, names: Sequence[str] = ()) -> None:
    """Stop at a run of a newer format that could be one of those meant: the named ones, or all."""
    for record in sorted(store.folder.glob("[0-9a-f]*/run.json")):
        try:
            read_info(record.parent)
        except DamagedRun:
            continue
        except NewerRun:
            facts = json.loads(record.read_bytes()).get("run")
            facts = facts if isinstance(facts, dict) else {}
            model = str(facts.get("model", ""))
            meant = any(
                record.parent.name.startswith(name) or f"{name} ".startswith(f"{model} ")
                for name in names
            )
            if facts.get("contest", contest.name) == contest.name and (meant or not names):
                raise


def data_of(contest: Contest, info: RunInfo, encoding: str = "utf-8") -> Dataset:
    """The data that a run was made from, read again."""
    path = info.data_path if info.data_path and Path(info.data_path).exists() else None
    if path or info.demo:  # a demo that has left the cache is made again
        data = load(contest, path, encoding=encoding)
        if data.fingerprint == info.data:
            return replace(data, demo=info.demo)
    raise InputError(
        f"The data of run {info.id} ({info.data_path or 'frames'}) has moved or changed. "
        "Give it with --data, or run `podium cv` again."
    )


def _key(info: RunInfo) -> tuple[str, str | None, str]:
    return info.data, info.folds, info.metric


def _difference(info: RunInfo, latest: RunInfo) -> str:
    if info.id == latest.id:
        return ""
    differences = {
        "older code": info.kind == "model" and info.source != latest.source,
        f"seed {info.seed}": info.seed != latest.seed,
        "other library versions": info.versions != latest.versions,
    }
    return f" ({', '.join(text for text, holds in differences.items() if holds) or 'earlier'})"

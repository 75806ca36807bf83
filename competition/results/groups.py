"""Runs in groups that share data, folds and metric. Only within a group can they be compared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import isfinite
from typing import Any

import numpy as np
import polars as pl

from competition.core.cache import cached
from competition.core.contest import Contest
from competition.core.dataset import Dataset
from competition.core.metrics import Metric, find_metric
from competition.core.splitting import OWN
from competition.core.validation import Validation
from competition.results.names import short_names
from competition.runs.annotations import listed
from competition.runs.column_roles import removed_columns
from competition.runs.leak_warnings import marked
from competition.runs.run import AnyRun, Run, RunInfo, RunRef
from competition.runs.scores import summarise
from competition.runs.store import Store
from models.errors import InputError
from models.predictions import Predictions


@dataclass(frozen=True)
class RunGroup:
    """Cross-validated runs that were scored on the same rows in the same way."""

    runs: Sequence[RunRef]
    metric: Metric
    removed: Mapping[str, str] = field(default_factory=dict)  # see `removed_columns`

    @cached_property
    def info(self) -> RunInfo:
        """The latest run's record, for the fields that all the runs share."""
        return max((run.info for run in self.runs), key=lambda info: info.created)

    @cached_property
    def rows(self) -> pl.DataFrame:
        rows = self.runs[0].read().rows
        assert rows is not None
        return rows

    @cached_property
    def oofs(self) -> list[Predictions]:
        return [run.read_oof() for run in self.runs]

    @cached_property
    def validation(self) -> Validation:
        return Validation.of(self.rows, self.info.split)

    def take(self, positions: Sequence[int]) -> "RunGroup":
        return RunGroup([self.runs[at].read() for at in positions], self.metric)

    @property
    def references(self) -> dict[str, float]:
        return {name: score for run in self.runs for name, score in run.info.references.items()}

    @cached_property
    def names(self) -> list[str]:
        return short_names(self.runs)

    @cached_property
    def order(self) -> list[int]:
        """Best first. A removed column may have been a leak, so the runs with one come last."""
        scores = np.array([-self.metric.sign * run.score for run in self.runs])
        removed = np.array([run.info.id in self.removed for run in self.runs])
        return [int(at) for at in np.lexsort((scores, removed))]  # an undefined score sorts last

    @cached_property
    def trusted(self) -> list[RunRef]:
        """Best first, without the runs that may have a leak or whose score is undefined."""
        runs = [run for run in self.runs if isfinite(run.score) and not run.doubts]
        runs = [run for run in runs if run.info.id not in self.removed] or runs
        return sorted(runs, key=lambda run: -self.metric.sign * run.score)


def setting(info: RunInfo) -> str:
    """In words, what a run was scored on."""
    data = "generated demo data" if info.demo else f"data {info.data[:6]}"
    folds = "" if OWN in str(info.split) else f" {str(info.folds)[:6]}"  # that name has a hash
    return (
        f"{info.scored_by} on {info.scores['rows']:,} rows of {data}, "
        f"{len(info.scores['folds'])} folds, {info.split} split{folds}"
    )


def find_groups(store: Store, contest: Contest, data: Dataset | None = None) -> list[RunGroup]:
    """The main group first: the latest run's, with the given `data` and real data preferred."""
    by_key: dict[object, list[RunRef]] = {}
    intact = [run for run in listed(store, contest.name) if run.info.folds and run.is_intact()]
    for run in rescored(intact, contest):
        by_key.setdefault((run.info.data, run.info.folds, run.info.metric), []).append(run)
    # Contests in different folders may share a name.
    home = str(contest.data.resolve()) if contest.data else None

    def preference(group: RunGroup) -> tuple[object, ...]:
        info = group.info
        meant = info.data == data.fingerprint if data else info.data_path == home
        return (
            bool(data or home) and meant,
            bool(data and group.runs[0].is_from(data)),
            not info.demo,
            info.weight == (contest.weight or None),
            info.metric == contest.metric,
            store.last_used(group.runs[-1].info),
        )

    def as_group(runs: list[RunRef]) -> RunGroup:
        info = runs[0].info
        in_use = data.columns if data and data.fingerprint == info.data else {}
        removed = removed_columns(
            [run.info for run in intact if run.info.data == info.data], in_use
        )
        return RunGroup(marked(runs, contest), contest.find_metric(info.metric), removed)

    groups = list(map(as_group, by_key.values()))
    groups.sort(key=preference, reverse=True)
    if groups and data and not groups[0].runs[0].is_from(data):
        raise InputError(
            f"The runs of {contest.name} in {store.folder} were made from other data "
            f"({groups[0].info.data_path}). Run `podium cv` on this data first."
        )
    return groups


def rescored(runs: Sequence[AnyRun], contest: Contest) -> list[AnyRun]:
    """A run that was made under another metric is scored again, which needs no fit.

    A blend's weights were chosen for its metric, so it keeps that and stands apart.
    """
    metric, scored = contest.find_metric(), []
    current = [run.info for run in runs if run.info.is_scored_by(metric)]
    known = {(info.fit, info.folds) for info in current}
    for run in runs:
        info = run.info
        if info.is_scored_by(metric):
            scored.append(run)
        elif info.kind == "blend" or info.task != contest.task:
            if not info.metric_source:  # an earlier metric of the user's own is gone
                scored.append(run)
        elif (info.fit, info.folds) not in known:
            known.add((info.fit, info.folds))
            key = ("scores", info.id, info.created, metric.name, metric.source)
            scores = info.scores | cached(key, partial(_summary, run, metric))
            info = replace(info, metric=metric.name, metric_source=metric.source, scores=scores)
            scored.append(replace(run, info=info))
    return scored


def _summary(stored: RunRef, metric: Metric) -> dict[str, Any]:
    run = stored.read()
    assert run.rows is not None
    return summarise(metric, run.info.task, run.rows, run.read_oof(), run.info.split)


def no_runs(store: Store, contest: Contest) -> InputError:
    return InputError(f"{store.folder} has no scored run of {contest.name}. Run `podium cv` first.")


def group_of(runs: Sequence[Run], contest: Contest | None) -> RunGroup:
    """A group of runs that are in memory, stored or not."""
    infos = [run.info for run in runs]
    if unscored := [info for info in infos if info.folds is None]:
        raise InputError(f"Run {unscored[0].id} ({unscored[0].label}) has no score. Use cv.")
    if len({(info.data, info.folds, info.metric, info.metric_source) for info in infos}) > 1:
        raise InputError(
            "Runs on other data, folds or metrics cannot be compared or blended: "
            + "; ".join(f"{info.label} has {setting(info)}" for info in infos)
            + ". Call cv for each with the same data, folds, split and seed."
        )
    runs = marked(runs, contest) if contest else runs
    name, own = infos[0].metric, contest.custom_metric if contest else None
    if not infos[0].metric_source:
        return RunGroup(list(runs), find_metric(name))
    if own is None or own.source != infos[0].metric_source:
        raise InputError(f"The runs have your own metric {name}. Give the data that has it, too.")
    return RunGroup(list(runs), own)

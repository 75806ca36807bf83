"""The runs that a user means: by `best`, a name, a short name, a label or an id."""

import re
from collections.abc import Sequence

from competition.core.contest import Contest
from competition.core.dataset import Dataset
from competition.results.groups import RunGroup, find_groups, no_runs, setting
from competition.runs.annotations import BEST, annotated, listed
from competition.runs.run import Run, RunInfo
from competition.runs.store import ID, Store, is_called
from models.errors import InputError, unknown


def find_run(store: Store, contest: Contest, name: str, data: Dataset | None = None) -> Run:
    """The run as it is stored, with its annotations."""
    name = id_or_label(store, contest, name, data)
    fingerprint = data.fingerprint if data else None
    infos = [] if ID.fullmatch(name) else store.infos(contest.name, fingerprint)
    labelled = [info for info in infos if info.label == name]
    if len({(info.data, info.folds) for info in labelled if info.folds}) > 1:
        name = _shown_as(store, contest, name, data) or name
    return annotated(store, [store.find(contest.name, name, fingerprint)])[0]


def as_ranked(store: Store, contest: Contest, run: Run) -> Run:
    """As the leaderboard has it: under the present metric, and with any leak warning."""
    ranked = (one for group in find_groups(store, contest) for one in group.runs)
    return next((one.read() for one in ranked if one.info.key == run.info.key), run)


def every_match(
    store: Store, contest: Contest, name: str, data: Dataset | None = None, blends: bool = True
) -> list[RunInfo]:
    """Each run that the name could mean, once."""
    meant = {name, id_or_label(store, contest, name, data, blends)}
    infos = store.infos(contest.name)
    matches = [info for info in infos if info.id in meant or info.label in meant]
    matches = matches or [info for info in infos if any(is_called(info, one) for one in meant)]
    matches = matches or [find_run(store, contest, name, data).info]  # which says why not
    return list({info.key: info for info in matches}.values())


def id_or_label(
    store: Store, contest: Contest, name: str, data: Dataset | None = None, blends: bool = True
) -> str:
    """What the store knows the run by. Without `blends`, the best run is the best other one."""
    if name == BEST:
        if not (groups := find_groups(store, contest, data)):
            raise no_runs(store, contest)
        if not (trusted := [r for r in groups[0].trusted if blends or r.info.kind != "blend"]):
            raise InputError("No run is best: each may have a leak, or has no score. Give an id.")
        return trusted[0].info.id
    if ID.fullmatch(name):  # the store says if the run is damaged, or another contest's
        return name
    runs = listed(store, contest.name)
    if named := {run.name: run.info.id for run in runs if run.name}.get(name):
        return named
    labelled = [run for run in runs if run.info.label == name]
    may_be_shown = any(run.name for run in labelled) or not (labelled or name.isalnum())
    if may_be_shown and (shown := _shown_as(store, contest, name, data)):
        return shown
    if abbreviated := re.search(r"#([0-9a-f]{6})$", name):
        return abbreviated[1]
    if not (labelled or any(is_called(run.info, name) for run in runs)):
        raise unknown("run", name, dict.fromkeys(r.name or r.info.short_label for r in runs[::-1]))
    return name


def _shown_as(store: Store, contest: Contest, name: str, data: Dataset | None) -> str | None:
    """The id of the first run that the leaderboard shows under this name."""
    for group in find_groups(store, contest, data):
        if name in group.names:
            return group.runs[group.names.index(name)].info.id
    return None


def named_group(
    store: Store,
    contest: Contest,
    names: Sequence[str],
    data: Dataset | None = None,
    blends: bool = True,
) -> RunGroup:
    """The named runs, in that order. A label means its run in the first group that has them all."""
    names = [id_or_label(store, contest, name, data, blends) for name in names]
    groups = find_groups(store, contest, data)
    main = groups[0].info.data if groups else None
    named = store.find_each(contest.name, names, main)
    for group in groups:
        if data and not group.runs[0].is_from(data):
            continue
        by_key = {run.info.key: run for run in group.runs}
        by_label = {run.info.label: run for run in group.runs}
        runs = [
            by_key.get(run.info.key)
            if run.info.id.startswith(name)
            else by_label.get(run.info.label)
            for name, run in zip(names, named, strict=True)
        ]
        if all(runs):
            if len({run.info.id for run in runs if run}) < len(runs):
                raise InputError("One run is named twice. Name different runs.")
            return RunGroup([run.read() for run in runs if run], group.metric)
    for info in (run.info for run in named):
        if info.folds is None:
            raise InputError(
                f"Run {info.id} ({info.short_label}) has no score. Run `podium cv` on it."
            )
    settings = "; ".join(f"{run.info.short_label} has {setting(run.info)}" for run in named)
    given = f" The data given is {data.fingerprint[:6]}." if data else ""
    raise InputError(
        f"Runs on other data or folds cannot be compared or blended: {settings}.{given} "
        "Run `podium cv` for each with the same --data, --weight, --folds, --split and --seed."
    )

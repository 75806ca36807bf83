"""Runs' names, notes and public scores. They are kept beside the runs, which never change."""

import json
import logging
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from numbers import Real
from typing import Any

from competition.core.atomic import write_file
from competition.core.locks import locked
from competition.runs.format import StoredRun
from competition.runs.kept_features import remove_features
from competition.runs.provenance import traces
from competition.runs.run import MAX_NAME, Annotation, AnyRun, RunInfo
from competition.runs.store import Store
from models.errors import InputError

log = logging.getLogger("podium")
FILE_NAME, FORMAT = "annotations.json", 1
BEST = "best"
FIELD_TYPES: dict[str, Any] = {
    "name": str,
    "note": str,
    "public": int | float | None,
    "by_auto": bool,
}
# What a command would take for something else: an option, a submission, an id or a short name.
NOT_A_NAME = re.compile(r"(?i)^-|\.(csv|parquet)$|^[0-9a-f]{10}$|#[0-9a-f]+$")
Entries = dict[str, dict[str, Any]]  # by `RunInfo.key`; a public score by `RunInfo.test_key`


def listed(store: Store, contest: str) -> list[StoredRun]:
    """All of a contest's runs with their annotations, oldest first."""
    runs = store.listed(contest)
    return annotated(store, runs, [run.info for run in runs])


def annotated(store: Store, runs: Sequence[AnyRun], infos: Sequence[RunInfo] = ()) -> list[AnyRun]:
    """One contest's runs with their annotations. A blend's members get their present names.

    `infos` are all of the contest's runs, if the caller has listed them.
    """
    if not runs:
        return []
    contest = runs[0].info.contest
    try:
        entries = _read(store).get(contest, {})
    except InputError as error:
        log.warning("Skipped: %s", error)
        entries = {}
    uploaded = {one.get("run"): one["public"] for one in traces(store) if "public" in one}
    if not (entries or uploaded):
        return list(runs)
    if not infos and (uploaded or any(run.info.members for run in runs)):
        infos = store.infos(contest)
    public = {info.test_key: uploaded[info.id] for info in infos if info.id in uploaded}
    public |= {key: entry["public"] for key, entry in entries.items() if "public" in entry}
    names = {info.id: name for info in infos if (name := entries.get(info.key, {}).get("name"))}

    def annotate_one(run: AnyRun) -> AnyRun:
        given = Annotation(**entries.get(run.info.key, {}))
        if members := run.info.scores.get("members"):
            members = [one | {"name": names.get(one["run"], one["name"])} for one in members]
            run = run.with_scores(members=members)
        return replace(run, annotation=replace(given, public=public.get(run.info.test_key)))

    return list(map(annotate_one, runs))


def check_name(
    store: Store, contest: str, name: str, is_same: Callable[[RunInfo], bool], by_auto: bool = False
) -> list[RunInfo]:
    """Refuse a name that would not identify a run. Returns the runs that have it now.

    `is_same` says which runs may have it.
    """
    entries = _read(store).get(contest, {})  # a file that cannot take the name is refused too
    runs = listed(store, contest)
    holders = [run.info for run in runs if run.name == name]
    if by_auto and any(one.get("name") == name and one.get("by_auto") for one in entries.values()):
        return holders
    if not name.isprintable() or name != name.strip() or len(name) > MAX_NAME:
        raise InputError(
            f"A name is one line of up to {MAX_NAME} characters, with no space at either end. "
            "Longer text fits in --note."
        )
    if NOT_A_NAME.search(name):
        raise InputError(f"The name {name!r} looks like an option, a file or an id. Give another.")
    check_unused(name, [info for info in holders if not is_same(info)])
    infos = [run.info for run in runs]
    alike = [i for i in infos if i.label == name or (len(name) >= 4 and i.id.startswith(name))]
    if alike and not any(map(is_same, alike)):
        raise InputError(f"{name!r} already means run {alike[-1].id}. Give another name.")
    return holders


def check_unused(name: str, holders: Sequence[RunInfo]) -> None:
    """Refuse a name, or a label, that is reserved or that the user gave to these other runs."""
    if name.casefold() == BEST:
        raise InputError(f"{BEST!r} always means the leaderboard's top run. Give another name.")
    if holders:
        raise InputError(
            f"Run {holders[0].id} is already named {name!r}. Give another name, or rename that run "
            f"with `podium run CONTEST {holders[0].id} --name NAME`."
        )


def with_name(store: Store, contest: str, name: str) -> list[RunInfo]:
    """The run of this name, once for each metric under which it is stored."""
    return [run.info for run in listed(store, contest) if name and run.name == name]


def annotate(store: Store, info: RunInfo, by_auto: bool = False, **changes: Any) -> None:
    """Set any of `name`, `note` and `public`. An empty text, or a score of None, removes one."""
    public = changes.get("public")
    if public is not None and not (isinstance(public, Real) and math.isfinite(public)):
        raise InputError(f"A public score is a finite number, not {public!r}.")
    with _editing(store, info.contest) as entries:
        if not (store.folder / info.id).is_dir():
            raise InputError(f"Run {info.id} is not stored in {store.folder}.")
        if name := changes.get("name"):
            holders = check_name(store, info.contest, name, lambda i: i.key == info.key, by_auto)
            for other in (other for other in holders if other.key != info.key):
                log.info("The name %r has moved here from run %s, which stays.", name, other.id)
            # An earlier `auto` may have it, or a run whose folder was removed and may come back.
            for entry in entries.values():
                if entry.get("name") == name:
                    _forget(entry, "name", "by_auto")
        if "name" in changes:
            _forget(entries.setdefault(info.key, {}), "by_auto")
            entries[info.key] |= {"by_auto": True} if by_auto else {}
        for field in changes.keys() & {"name", "note"}:
            text = changes[field].encode(errors="backslashreplace").decode()
            entries.setdefault(info.key, {})[field] = text
        if "public" in changes:
            score = None if public is None else float(public)
            entries.setdefault(info.test_key, {})["public"] = score


def delete(store: Store, info: RunInfo) -> list[StoredRun]:
    """Remove a run, under every metric, and the blends made from it. Returns them, blends first.

    A blend that the user has annotated stays if the run has no part in its submission.
    """
    with _editing(store, info.contest) as entries:
        runs = listed(store, info.contest)
        same = [run for run in runs if run.info.key == info.key]
        ids = {run.info.id for run in same}
        gone = []
        for blend in (run for run in runs if ids & set(run.info.members)):
            if ids & blend.info.members_with_weight or blend.annotation == Annotation():
                gone.append(blend)
            else:
                name = blend.name or blend.info.short_label
                log.info("Kept blend %s (%s): the run has no weight in it.", blend.info.id, name)
        gone += same
        for run in gone:  # in this order, so that a kill leaves no blend without its member
            store.remove(run.info.id)
        remove_features(store, [run.info for run in gone])
        kept = {key for i in store.infos(info.contest) for key in (i.key, i.test_key)}
        for run in gone:
            _forget(entries.get(run.info.key, {}), "name", "note", "by_auto")
            for key in {run.info.key, run.info.test_key} - kept:
                entries.pop(key, None)
    return gone


def _forget(entry: dict[str, Any], *fields: str) -> None:
    for field in fields:
        entry.pop(field, None)


@contextmanager
def _editing(store: Store, contest: str) -> Iterator[Entries]:
    store.folder.mkdir(parents=True, exist_ok=True)
    with locked(store.folder / ".annotations.lock"):
        contests = _read(store)  # a file that cannot be read is never written over
        yield contests.setdefault(contest, {})
        record = {"format": FORMAT, "contests": contests}
        write_file(store.folder / FILE_NAME, json.dumps(record, indent=1, sort_keys=True))


def _read(store: Store) -> dict[str, Entries]:
    path = store.folder / FILE_NAME
    if not path.exists():
        return {}
    try:
        record = json.loads(path.read_bytes())
        if record["format"] <= FORMAT:
            contests: dict[str, Entries] = record["contests"]
            for entry in (entry for entries in contests.values() for entry in entries.values()):
                if not all(isinstance(value, FIELD_TYPES[key]) for key, value in entry.items()):
                    raise TypeError(entry)
            return contests
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError(f"{path}, with the runs' names, is damaged. Mend or move it.") from None
    raise InputError(f"{path} has format {record['format']}. Upgrade podium to open it.")

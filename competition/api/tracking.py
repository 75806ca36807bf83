"""Keeping track: fetch a stored run, annotate it, or delete it."""

import logging
from collections.abc import Callable
from typing import Any, Literal

from competition.api.inputs import Data, Inputs, RunsFolder, inputs_of
from competition.api.results import names_of
from competition.results.lookup import as_ranked, every_match, find_run
from competition.runs import annotations
from competition.runs.run import Run, RunInfo
from models.errors import InputError

log = logging.getLogger("podium")


def get_run(data: Data, run: Run | str = "best", *, runs: RunsFolder = "") -> Run:
    """A stored run, with its predictions, `name`, `note` and `public` score.

    Args:
        data: The result of `load` or `from_frames`, or a contest's name or path. With the former,
            the predictions' frames include the ids.
        run: Its name, id or label, or "best".
        runs: The folder of stored runs: by default the command line's.

    Example:
        >>> from competition import cv, example, load
        >>> data = load(example("parcels", "regression", rows=200))
        >>> _ = cv(data, ["baseline", "linear"], folds=3)
        >>> get_run(data, "best").info.model
        'linear'
    """
    inputs = inputs_of(data, runs)
    store, contest, dataset = inputs.stored_runs, inputs.contest, inputs.given_data
    found = as_ranked(store, contest, find_run(store, contest, names_of([run])[0], dataset))
    return found.with_ids(dataset) if dataset and found.is_from(dataset) else found


def annotate(
    data: Data,
    run: Run | str,
    *,
    name: str | None = None,
    note: str | None = None,
    public: float | Literal[""] | None = None,
    runs: RunsFolder = "",
) -> Run:
    """Give a stored run a name, a note or its public score, and return it. "" removes one.

    Args:
        data: The result of `load` or `from_frames`, or a contest's name or path.
        run: A run, or its name, id or label, or "best".
        name: A name that no other run has. It serves wherever a run is named.
        note: Any text. It replaces an earlier note.
        public: The host's score of the run's submission.
        runs: The folder of stored runs: by default the command line's.

    Example:
        >>> from competition import cv, example, load
        >>> data = load(example("parcels", "regression", rows=200))
        >>> run = annotate(data, cv(data, "linear", folds=3), name="first", public=4.2)
        >>> run.name, run.public
        ('first', 4.2)
    """
    inputs = inputs_of(data, runs)
    store = inputs.stored_runs
    info = find_run(store, inputs.contest, names_of([run])[0], inputs.given_data).info
    changes: dict[str, Any] = {
        field: str(text) for field, text in (("name", name), ("note", note)) if text is not None
    }
    if public is not None:
        changes["public"] = None if public == "" else public
    if changes:
        annotations.annotate(store, info, **changes)
    return get_run(inputs, info.id)


def delete_run(data: Data, run: Run | str, *, runs: RunsFolder = "") -> dict[str, str]:
    """Remove a stored run, and the blends made from it. Returns what each was, by its id.

    Args:
        data: The result of `load` or `from_frames`, or a contest's name or path.
        run: A run, or a name, id or label that means only one.
        runs: The folder of stored runs: by default the command line's.

    Example:
        >>> from competition import cv, example, load
        >>> data = load(example("parcels", "regression", rows=200))
        >>> list(delete_run(data, cv(data, "baseline", folds=4)).values())
        ['(baseline)']
    """
    inputs = inputs_of(data, runs)
    info, said = _only_match(inputs, names_of([run])[0]), {}
    for one in annotations.delete(inputs.stored_runs, info)[::-1]:
        why = "" if one.info.key == info.key else ", a blend made from it"
        public = "" if one.public is None else f", with the public score {one.public}"
        said[one.info.id] = f"({one.name or one.info.short_label}){why}{public}"
    return said


def _only_match(inputs: Inputs, name: str) -> RunInfo:
    """What is deleted is never a guess."""
    store, contest = inputs.stored_runs, inputs.contest
    matches = every_match(store, contest, name, inputs.given_data)
    if len(matches) > 1:
        listed = ", ".join(f"{info.id} ({info.short_label})" for info in matches)
        raise InputError(
            f"{name!r} could be several runs, so none is deleted. Give an id: {listed}."
        )
    [info] = matches
    if info.id.startswith(name):
        return info
    if name == info.model != info.label and not annotations.with_name(store, contest.name, name):
        raise InputError(f"No run is called {name!r}. To delete {info.label}, give {info.id}.")
    # Contests in different folders may share a name.
    home = inputs.data or contest.data
    if home and info.data_path and info.data_path != str(home.resolve()):
        raise InputError(f"That run was made from {info.data_path}. To delete it, give {info.id}.")
    return info


def check_new_name(
    inputs: Inputs, name: str | None, is_same: Callable[[RunInfo], bool], by_auto: bool = False
) -> None:
    """Refuse a name before the work. `is_same` says whether a run is the one that will be made."""
    if name:
        annotations.check_name(inputs.stored_runs, inputs.contest.name, str(name), is_same, by_auto)


def named(inputs: Inputs, run: Run, name: str | None, by_auto: bool = False) -> Run:
    """A run that was just made or reused, with its annotations and any new name."""
    if not inputs.store:
        return run
    if name and not (inputs.store.folder / run.info.id).is_dir():
        log.warning("The run is unfinished, so it is not stored and takes no name.")
    elif name:
        if (earlier := annotations.annotated(inputs.store, [run])[0].name) not in ("", name):
            log.info("This is the run that was named %r. It is now %r.", earlier, name)
        try:
            annotations.annotate(inputs.store, run.info, by_auto, name=str(name))
        except InputError as error:
            raise InputError(f"Run {run.info.id} is stored, but not named. {error}") from None
    return annotations.annotated(inputs.store, [run])[0]

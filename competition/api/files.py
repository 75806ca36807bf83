"""A contest's own files: its contest.toml, its models, and checking a submission."""

import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from competition.api.inputs import Data, RunsFolder, inputs_of, open_store
from competition.core.atomic import as_file
from competition.core.outputs import check_output, write_output
from competition.core.user_code import names_a_file
from competition.data import checking
from competition.data.config import FILE_NAME, data_name, parse_contest
from competition.data.load import load
from competition.runs.provenance import trace
from models.errors import InputError
from models.registry import MODELS

if TYPE_CHECKING:
    from competition.data.infer.contest import InferredConfig


@dataclass(frozen=True)
class ContestFile:
    file: Path
    config: "InferredConfig"


def init(
    data: Path,
    *,
    metric: str | None,
    target: list[str] | None,
    id: str | None,
    encoding: str | None,
    out: Path | None,
    force: bool,
) -> ContestFile:
    """Write a contest.toml for a folder or zip: there or, if that is read-only, in this folder."""
    from competition.data.infer.contest import infer_contest

    if not data.exists():
        raise InputError(f"{data} does not exist. Give the contest's folder or zip.")
    home = data if data.is_dir() else data.parent
    file = out or (home if os.access(home, os.W_OK) else Path()) / FILE_NAME
    file = file / FILE_NAME if file.is_dir() else file
    if file.suffix.lower() != ".toml":
        raise InputError(f"A contest's description is TOML, so name it {file.stem}.toml.")
    if not (out or force) and os.path.lexists(file):
        raise InputError(f"{file} already exists. Edit it, or replace it with --force.")
    check_output(file, "contest file", force=force)
    own = metric if metric and names_a_file(metric) else None
    targets = target[0] if target and len(target) == 1 else target  # one may be "a,b"
    config = infer_contest(data, target=targets, id=id, metric=metric, encoding=encoding or "utf-8")
    if data.resolve() != file.parent.resolve():
        config.keys.update(name=data_name(data), data=_seen_from(file, data))
    if own:
        code, colon, function = own.rpartition(":")
        config.keys["metric"] = _seen_from(file, Path(code)) + colon + function
    load(parse_contest(config.text, file))  # a file that no command could use is not written
    write_output(file, config.text, "contest file", force=force)
    return ContestFile(file, config)


def _seen_from(file: Path, path: Path) -> str:
    """Relative if the two can move together, and otherwise absolute."""
    folder, path = file.parent.resolve(), path.resolve()
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


@dataclass(frozen=True)
class ValidFile:
    rows: int
    remarks: list[str]
    run: str | None  # the stored run that made it


def check(data: Data, file: Any, *, runs: RunsFolder = "") -> ValidFile:
    """Raise InputError unless the host would accept this file, or frame."""
    store = open_store(runs)
    dataset = inputs_of(data).with_latest_metric(store).dataset
    with as_file(file) as path:
        checked = checking.check(dataset, path)
        run = trace(store, path).get("run") if store else None
    return ValidFile(checked.rows, checked.remarks, run)


def list_models(data: "Data | None" = None) -> list[dict[str, Any]]:
    """Each model with its parameters, once for each task: the contest's, or all."""
    only = inputs_of(data).contest.task if data else None
    listed = []
    for name, entry in MODELS.items():
        if tasks := [task for task in entry.tasks if only in (None, task)]:
            model = entry.create()
            rules = {declared.name: declared.metadata["rule"] for declared in fields(model)}
            parameters = {
                key: {"default": value, "help": rules[key].help, "choices": rules[key].choices}
                for key, value in model.parameters().items()
            }
            about = {"summary": entry.summary, "parameters": parameters}
            listed += [{"name": name, "task": task, **about} for task in tasks]
    return listed

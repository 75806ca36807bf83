"""A contest's own files: its contest.toml, its models, and checking a submission."""

import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from competition.api.inputs import Data, RunsFolder, inputs_of, open_store
from competition.core.atomic import as_file, write_file
from competition.data import checking
from competition.data.config import FILE_NAME
from competition.runs.provenance import trace
from models.errors import InputError
from models.registry import MODELS


@dataclass(frozen=True)
class ContestFile:
    file: Path
    text: str
    keys: dict[str, Any]
    notes: list[str]


def init(folder: Path, *, target: str | None, id: str | None, encoding: str) -> ContestFile:
    """Write a contest.toml from what a contest's files show."""
    from competition.data.infer.contest import infer_contest

    path = folder / FILE_NAME
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the one with train.csv, or with the zip.")
    if os.path.lexists(path):
        raise InputError(f"{path} already exists. Edit it, or remove it to get a new draft.")
    inferred = infer_contest(folder, target=target, id=id, encoding=encoding)
    write_file(path, inferred.text)
    return ContestFile(path, inferred.text, inferred.keys, inferred.notes)


@dataclass(frozen=True)
class ValidFile:
    rows: int
    remarks: list[str]
    run: str | None  # the stored run that made it


def check(data: Data, file: Any, *, runs: RunsFolder = "") -> ValidFile:
    """Raise InputError unless the host would accept this file, or frame."""
    dataset, store = inputs_of(data).dataset, open_store(runs)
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

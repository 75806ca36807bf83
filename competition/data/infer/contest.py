"""The keys of a contest.toml, inferred from a contest's files or frames."""

import codecs
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from competition.core.user_code import names_a_file
from competition.data.infer.features import LeakCheck, guess_kinds, usable_kinds
from competition.data.infer.files import Files, find_files
from competition.data.infer.notes import ConfigNotes, listed
from competition.data.infer.roles import (
    Keys,
    catalog_key,
    find_queries,
    id_feature,
    query_roles,
    table_roles,
)
from competition.data.infer.splits import find_group
from competition.data.infer.tables import Tables, UntypedTable
from competition.data.metric_choice import metric_name, tasks_with
from competition.readers.archives import Source
from competition.readers.frames import raw_frame
from competition.readers.table import read_header, read_raw, refuse_repeated_ids
from competition.tasks import TASKS, Task
from competition.tasks.detection import TargetClues
from models.errors import InputError

HEADING = "# Written by `podium init`. Check the metric and each column's role.\n"
Target = str | Sequence[str] | None


@dataclass(frozen=True)
class InferredConfig:
    keys: Keys
    notes: list[str]
    summary: str  # one line on the task, the target and the metric

    @property
    def text(self) -> str:
        return toml_text(self.keys)


def toml_text(keys: Keys) -> str:
    # JSON's strings and lists are TOML's too, but for DEL.
    pairs = ((key, json.dumps(value, ensure_ascii=False)) for key, value in keys.items())
    text = "".join(f"{key} = {value}\n" for key, value in pairs)
    return HEADING + text.replace("\x7f", r"\u007f")


def infer_contest(
    path: Path,
    *,
    target: Target = None,
    id: str | None = None,
    metric: object = None,
    encoding: str = "utf-8",
) -> InferredConfig:
    """`path` is a folder or a zip. Nothing is written."""

    def read(file: Source) -> UntypedTable:
        return UntypedTable(read_raw(file, (), encoding, extra=True, numbers=True))

    files = find_files(path, encoding)
    header = read_header(files.sample, encoding=encoding) if files.sample else []
    if id or "id" in map(str.lower, header) or not files.test:  # so that it will be the id
        for file in filter(None, (files.train, files.test, files.sample)):
            refuse_repeated_ids(file, id or "id", encoding)
    others = (read(file) if file else None for file in (files.test, files.sample))
    found = _infer(Tables(read(files.train), *others), files, target, id, metric)
    if codecs.lookup(encoding).name != "utf-8":
        found.keys["encoding"] = encoding
    return found


def infer_from_frames(
    train: Any,
    test: Any = None,
    sample: Any = None,
    *,
    target: Target,
    id: str | None = None,
    metric: object = None,
) -> InferredConfig:
    def read(frame: Any, name: str) -> UntypedTable:
        return UntypedTable(raw_frame(frame, (), name, extra=True))

    pairs = ((test, "test"), (sample, "sample"))
    others = (None if frame is None else read(frame, name) for frame, name in pairs)
    return _infer(Tables(read(train, "train"), *others), None, target, id, metric)


def _infer(
    tables: Tables, files: Files | None, target: Target, id: str | None, given: object
) -> InferredConfig:
    # A user's own metric says nothing about the task, and the caller puts it in the keys.
    metric = given if isinstance(given, str) and not names_a_file(given) else None
    own_metric = None if metric or given is None else getattr(given, "__name__", str(given))
    train, test, notes = tables.train, tables.test, ConfigNotes()
    targets = tables.chosen_targets(target) if target else tables.find_targets()
    key = tables.chosen_id(id) if id else tables.find_id(targets)
    names = [name for name in train.names if name != key and name not in targets]
    queries = find_queries(tables, names)
    asked = [tables.sample.text(name) for name in tables.asked()] if tables.sample else []
    clues = TargetClues([train.text(name) for name in targets], asked, bool(queries))
    name = _choose_task(clues, metric, train.label)
    task = TASKS[name]
    length = {"k": clues.list_length} if clues.list_length > 1 else {}
    chosen = task.metrics[0] if own_metric else metric or task.infer_metric(clues)
    keys: Keys = {"task": name, "metric": metric_name(chosen, **length)}
    keys |= {"id": key} if key else {}
    keys["target"] = targets if len(targets) > 1 else targets[0]
    keys |= (own := task.infer_keys(clues))

    keys |= _roles(tables, task, names, key, queries, clues, notes)
    for extra in test.names if test else ():
        if extra != key and not train.spelling(extra):
            notes.leave_out(extra, f"{train.short_label} has no such column")
    if files:
        keys |= files.keys() | (
            catalog_key(files, notes) if "catalog" in task.optional_keys else {}
        )
        if unused := [file.entry.name for file in files.others]:
            notes.add(f"Other tables are not read: {listed(unused)}. To use one, join it first.")
    summary = f"Task: {name}. Target: {', '.join(targets)}"
    summary += "".join(f" ({key} = {value})" for key, value in own.items())
    summary += f". Metric: {own_metric or keys['metric']}" + (
        "." if given else " (a guess: --metric sets it)."
    )
    return InferredConfig(keys, notes.lines(), summary)


def _roles(
    tables: Tables,
    task: Task,
    names: list[str],
    key: str | None,
    queries: list[str],
    clues: TargetClues,
    notes: ConfigNotes,
) -> Keys:
    check = LeakCheck.of(task, clues.columns[0], [tables.train[name] for name in names])
    kinds = guess_kinds(tables, names, notes)
    group = find_group(tables, kinds)
    kinds = usable_kinds(tables, kinds, {group.name, *queries[:1]}, check, notes)
    if "query" in task.required_keys:
        return query_roles(tables, kinds, queries, group, notes)
    kinds |= id_feature(tables, key, check, notes) if key else {}
    if not kinds:
        lines = [*notes.lines(), f"{tables.train.label} has no column to learn from."]
        raise InputError("\n".join(lines))
    return table_roles(tables, kinds, group, notes)


def _choose_task(clues: TargetClues, metric: str | None, file: str) -> str:
    """Of the tasks that have the metric, the one that suits the target best."""
    names = tasks_with(metric) if metric else list(TASKS)
    best = max(names, key=lambda name: TASKS[name].detect(clues))
    if len(clues.columns) > 1 and not TASKS[best].detect(clues):
        raise InputError(
            f"{file} has {len(clues.columns)} targets, and several targets are supported only as "
            "numbers. With --metric rmse each is predicted, which also ranks the rows for AUC."
        )
    return best

"""The keys of a contest.toml, inferred from a contest's files or frames."""

import codecs
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from competition.core.options import Options, as_names
from competition.core.user_code import names_a_file
from competition.data.infer.features import LeakCheck, guess_kinds, usable_kinds
from competition.data.infer.files import Files, find_files
from competition.data.infer.names import names_weights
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
from competition.readers.frames import Frame, raw_frame
from competition.readers.header import name_key
from competition.readers.table import read_header, read_raw
from competition.tasks import TASKS, Task
from competition.tasks.detection import TargetClues
from models.errors import InputError

HEADING = "# Written by `podium init`. Check the metric and each column's role.\n"


@dataclass(frozen=True)
class InferredConfig:
    keys: Keys
    notes: list[str]
    summary: str  # one line on the task, the target and the metric
    unsupported: str = ""  # what the files ask for and podium cannot do

    @property
    def text(self) -> str:
        return toml_text(self.keys)


def toml_text(keys: Keys) -> str:
    # JSON's strings and lists are TOML's too, but for DEL.
    pairs = ((key, json.dumps(value, ensure_ascii=False)) for key, value in keys.items())
    text = "".join(f"{key} = {value}\n" for key, value in pairs)
    return HEADING + text.replace("\x7f", r"\u007f")


def infer_contest(path: Path, **options: Unpack[Options]) -> InferredConfig:
    """`path` is a folder or a zip. Nothing is written."""
    encoding = options.get("encoding", "utf-8")

    def read(file: Source) -> UntypedTable:
        return UntypedTable(read_raw(file, (), encoding, extra=True, numbers=True))

    files = find_files(path, encoding)
    others = (read(file) if file else None for file in (files.test, files.sample))
    tables = Tables(read(files.train), *others)
    _refuse_labels_apart(tables, files, options)
    inferred = _infer(tables, files, options)
    if codecs.lookup(encoding).name != "utf-8":
        inferred.keys["encoding"] = encoding
    return inferred


def infer_from_frames(
    train: "Frame | None",
    test: "Frame | None" = None,
    sample: "Frame | None" = None,
    **options: Unpack[Options],
) -> InferredConfig:
    def read(frame: "Frame | None", name: str) -> UntypedTable:
        return UntypedTable(raw_frame(frame, (), name, extra=True))

    pairs = ((test, "test"), (sample, "sample"))
    others = (None if frame is None else read(frame, name) for frame, name in pairs)
    return _infer(Tables(read(train, "train"), *others), None, options)


def _refuse_labels_apart(tables: Tables, files: Files, options: Options) -> None:
    wanted = as_names(options["target"]) if "target" in options else tables.asked()
    if wanted and all(map(tables.train.spelling, wanted)):
        return
    for file in files.labels:
        header = read_header(file, encoding=options.get("encoding", "utf-8"))
        new = {name_key(name) for name in header if not tables.train.spelling(name)}
        has_wanted = bool(wanted) and new.issuperset(map(name_key, wanted))
        if has_wanted or (new and tables.test and not tables.hidden() and "target" not in options):
            raise InputError(
                f"The labels are in {file.label}, and a contest's tables cannot be joined yet. Add "
                f"them to {tables.train.short_label}, matched by id. If that file has the target "
                "already, name it with --target."
            )


def _infer(tables: Tables, files: Files | None, options: Options) -> InferredConfig:
    # A user's own metric says nothing about the task, and the caller puts it in the keys.
    given = options.get("metric")
    metric = given if isinstance(given, str) and not names_a_file(given) else None
    custom_metric = None if metric or given is None else getattr(given, "__name__", str(given))
    train, test, notes = tables.train, tables.test, ConfigNotes()
    target, id = options.get("target"), options.get("id")
    targets = tables.chosen_targets(target) if target else tables.find_targets()
    chosen_id = tables.chosen_id(id) if id else tables.find_id(targets)
    key = chosen_id if isinstance(chosen_id, str) else None
    names = [name for name in train.names if name != key and name not in targets]
    queries = find_queries(tables, names)
    clues = TargetClues(
        [train.text(name) for name in targets],
        [tables.sample.text(name) for name in tables.asked()] if tables.sample else [],
        has_query=bool(queries),
        declared_order=train.raw.orders.get(targets[0], ()),
    )
    stated = Keys()
    if "positive" in options:
        stated["positive"] = str(options["positive"])
    if "classes" in options:
        stated["classes"] = as_names(options["classes"])
    name = _choose_task(clues, metric, stated, train.label)
    task = TASKS[name]
    length = {"k": clues.list_length} if clues.list_length > 1 else {}
    named = None if custom_metric else metric or task.detection.metric(clues)
    chosen = metric_name(named or task.metrics[0], **length)
    keys: Keys = {"task": name, "metric": chosen}
    keys |= {"id": chosen_id} if chosen_id else {}
    keys["target"] = targets if len(targets) > 1 else targets[0]
    own = {key: value for key, value in stated.items() if key in task.optional_keys}
    own = own or task.detection.keys(clues, custom_metric or chosen)
    keys |= own

    keys |= _roles(tables, task, names, key, queries, clues, notes)
    for extra in test.names if test else ():
        if extra != key and not train.spelling(extra):
            notes.leave_out(extra, f"{train.short_label} has no such column")
    if files:
        keys |= files.keys()
        if "catalog" in task.optional_keys:
            keys |= catalog_key(files, notes)
        if unused := [file.entry.name for file in files.others]:
            notes.add(f"Other tables are not read: {listed(unused)}. To use one, join it first.")
    summary = f"Task: {name}. Target: {', '.join(targets)}"
    summary += "".join(f" ({key} = {value})" for key, value in own.items())
    summary += f". Metric: {custom_metric or chosen}"
    summary += "." if given else " (a guess: --metric sets it)."
    return InferredConfig(keys, notes.lines(), summary, _row_weights(tables, names))


def _row_weights(tables: Tables, names: list[str]) -> str:
    for name in names:
        if (
            names_weights(name, not tables.known_at_test(name))
            and tables.train[name].n_unique() > 1
        ):
            return (
                f"{tables.train.short_label}: {name!r} holds row weights, which are not supported, "
                "so no local score is the host's weighted one."
            )
    return ""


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


def _choose_task(clues: TargetClues, metric: str | None, stated: Keys, file: str) -> str:
    """Of the tasks that have the metric and the stated keys, the one that suits the target best."""
    names = tasks_with(metric) if metric else list(TASKS)
    suits = {name: TASKS[name].detection.suitability(clues) for name in names}
    with_keys = [n for n in names if suits[n] and stated.keys() <= {*TASKS[n].optional_keys}]
    best = max(with_keys or names, key=lambda name: suits[name])
    if len(clues.columns) > 1 and not suits[best]:
        raise InputError(
            f"{file} has {len(clues.columns)} targets, and several targets are supported only as "
            "numbers. With --metric rmse each is predicted, which also ranks the rows for AUC."
        )
    return best

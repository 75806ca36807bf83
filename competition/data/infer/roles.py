"""The contest.toml keys that give each usable column its role."""

from contextlib import suppress

import polars as pl

from competition.core.contest import CatalogFormat
from competition.data.column_kinds import guess_kind, has_parts
from competition.data.config import LISTS, Keys
from competition.data.infer.features import (
    STRONG,
    ConfigNotes,
    LeakCheck,
    guess_kinds,
    usable_kinds,
)
from competition.data.infer.files import Files
from competition.data.infer.splits import Group, find_group, find_series, find_time, is_worded
from competition.data.infer.tables import Tables
from competition.data.names import QUERIES, TITLES, named, names_a
from competition.readers.archives import TARS
from competition.readers.catalog_xml import read_catalog
from competition.readers.cells import as_text, is_readable
from competition.readers.columns import Kind
from competition.tasks import Task
from features.tabular.text_columns import holds_phrases
from models.errors import InputError


def find_roles(
    tables: Tables, task: Task, target: str, key: str | None, names: list[str], notes: ConfigNotes
) -> Keys:
    """The roles of `names`, the training columns besides the targets and the id `key`."""
    check = LeakCheck.of(task, tables.train.text(target), [tables.train[name] for name in names])
    kinds = guess_kinds(tables, names, notes)
    group, queries = find_group(tables, kinds), find_queries(tables, names)
    kinds = usable_kinds(tables, kinds, {group.name, *queries[:1]}, check, notes)
    if "query" in task.required_keys:
        return _query_roles(tables, kinds, queries, group, notes)
    kinds |= _id_feature(tables, key, check, notes) if key else {}
    return _table_roles(tables, kinds, group, notes)


def _id_feature(tables: Tables, key: str, check: LeakCheck, notes: ConfigNotes) -> dict[str, Kind]:
    """An id is a feature too if it is a date, or has parts that rows share."""
    if not (tables.train.spelling(key) and tables.known_at_test(key)):
        return {}
    ids = tables.train[key]
    if guess_kind(ids).kind == "time":
        with suppress(InputError):
            tables.typed(key, "time")
            return {key: "time"}
    if has_parts(ids):
        return {key: "category"}
    numbers = as_text(ids).cast(pl.Float64, strict=False)
    score, evidence = check(ids.rank() if numbers.has_nulls() else numbers, "number")
    if score >= STRONG:
        notes.add(f"The order of {key!r} gives the target away ({evidence}). Models do not see it.")
    return {}


def _table_roles(tables: Tables, kinds: dict[str, Kind], group: Group, notes: ConfigNotes) -> Keys:
    """A list for each kind of feature, and the columns that the folds follow."""
    kinds, keys = dict(kinds), Keys()
    time = find_time(tables, kinds)
    if not time and not group.new and (series := find_series(tables, kinds)):
        time, group = [series[0]], Group(series[1], False)
    if time:
        keys["time"] = time if len(time) > 1 else time[0]
        worded = [name for name in time if kinds[name] == "category" and is_worded(tables, name)]
        kinds = {name: kind for name, kind in kinds.items() if name in worded or name not in time}
        _note_time(time, notes)
        if group.name in time:
            group = Group(None, False)
    if group.name:
        keys["group"], kinds[group.name] = group.name, "category"
    if group.name and group.new:
        if holds_phrases(tables.train.text(group.name)) and len(kinds) > 1:
            del kinds[group.name]
            notes.add(f"{group.name!r} names the groups, and is also read as text.")
        elif len(kinds) > 1 and not has_parts(tables.train[group.name]):
            del kinds[group.name]
            notes.add(f"{group.name!r} names the groups, and is not a feature.")
        if not time:
            keys["split"] = "group"
            why = "the test rows have new ones" if tables.test else "new rows may have new ones"
            notes.add(f"Rows with the same {group.name!r} share a fold, since {why}.")
    lists = {role: [name for name in kinds if kinds[name] == kind] for role, kind in LISTS.items()}
    lists["text"].sort(key=lambda name: not named(name, TITLES))
    return Keys({role: names for role, names in lists.items() if names}) | keys


def _note_time(names: list[str], notes: ConfigNotes) -> None:
    by = " and ".join(map(repr, names))
    notes.add(f"The test rows are later by {by}, so the folds go forward in time.")


def find_queries(tables: Tables, names: list[str]) -> list[str]:
    """The columns that are named like a query and hold words."""
    names = [name for name in names if names_a(name, f"{QUERIES}|term|string|text")]
    names = [name for name in names if named(name, QUERIES) and is_readable(tables.train[name])]
    return [name for name in names if guess_kind(tables.train[name]).kind not in ("time", "number")]


def _query_roles(
    tables: Tables, kinds: dict[str, Kind], queries: list[str], group: Group, notes: ConfigNotes
) -> Keys:
    """One column for each role of a search log."""
    queries = queries or [name for name, kind in kinds.items() if kind == "text"]
    if not queries:
        raise InputError(f"{tables.train.label}: no column looks like the query. Name it `query`.")
    kinds = {name: kind for name, kind in kinds.items() if name != queries[0]}
    times = [name for name, kind in kinds.items() if kind == "time"]
    searched = next((name for name in times if named(name, QUERIES) and len(times) > 1), None)
    categories = (name for name, kind in kinds.items() if kind == "category")
    roles = {
        "query": queries[0],
        "group": group.name,
        "category": next((n for n in categories if named(n, "cat.*|department|section")), None),
        "time": next((name for name in times if name != searched), None),
        "query_time": searched,
    }
    candidates = {name: kind for name, kind in kinds.items() if name not in (searched, group.name)}
    later = find_time(tables, candidates)
    if len(later) == 1 and (kinds[later[0]] == "time" or not is_worded(tables, later[0])):
        roles |= {"time": later[0], "split": "time"}
        _note_time(later, notes)
    for name in (name for name in kinds if name not in roles.values()):
        notes.leave_out(name, "it is not the query, the user, the category or a time")
    return {role: name for role, name in roles.items() if name}


def catalog_key(files: Files, notes: ConfigNotes) -> Keys:
    for file in files.folder.children():
        if not any(inner.has_suffix(".xml", ".xml.gz", *TARS) for inner in file.files()):
            continue
        try:
            read_catalog(file.parts(".xml")[0], CatalogFormat())
        except InputError as error:
            notes.leave_out(file.entry.name, f"{error} The catalog_ keys name other elements")
        else:
            return {"catalog": file.entry.name}
    return {}

"""The keys of a draft, and what its user should know about them."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from competition.core.contest import CatalogFormat, Contest
from competition.core.submission_format import layout_of
from competition.data.config import FILE_NAME, LISTS, parse_contest, usable_name
from competition.data.infer.columns import EVENTS, OTHER_DATES, QUERIES, TITLES, guess_kind, named
from competition.data.infer.files import Tables
from competition.data.infer.leaks import GIVES_AWAY, binary_giveaway, ranking_giveaway
from competition.data.load import load
from competition.readers.catalog_xml import read_catalog
from competition.readers.columns import Kind, as_labels
from models.errors import InputError

HEADING = "# Drafted by `podium init`. Check the metric and each column's part.\n"
AS_NUMBER = "To learn from the date itself, add it to the files as a number, such as the year."


@dataclass
class Draft:
    keys: dict[str, str | list[str]]
    notes: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        # JSON's strings and lists are TOML's too, but for DEL.
        pairs = ((key, json.dumps(value, ensure_ascii=False)) for key, value in self.keys.items())
        text = "".join(f"{key} = {value}\n" for key, value in pairs)
        return HEADING + text.replace("\x7f", r"\u007f")

    def leave_out(self, name: str, why: str) -> None:
        self.notes.append(f"Left out {name!r}: {why}")


def draft_contest(
    folder: Path, target: str | None = None, key: str | None = None, encoding: str = "utf-8"
) -> Draft:
    """A draft under which the folder's files load. `key` is the id column."""
    tables = Tables.read(folder, encoding)
    target = tables.chosen(target) if target else tables.find_target()
    key = tables.chosen(key) if key else tables.find_id(target)
    task = tables.find_task(target)
    if task == "binary" and key is None:
        raise InputError(
            f"{tables.train.source.label}: no column looks like the rows' id. Name it with --id."
        )
    length = tables.list_length() or Contest.k
    draft = Draft({"task": task, "metric": "auc" if task == "binary" else f"map@{length}"})
    draft.keys |= {"id": key, "target": target} if key else {"target": target}
    labels = tables.train.typed(target, "label" if task == "binary" else "item", empty=False)
    names = [name for name in tables.train.names if name not in (key, target)]
    if task == "binary":
        _binary_roles(draft, tables, _usable(draft, tables, names, labels))
        _check_id(draft, tables.train[str(key)], labels)
    else:
        _ranking_roles(draft, tables, names, labels)
    if tables.sample and tables.sample.source != tables.folder.find(Contest.sample):
        draft.keys["sample"] = tables.sample.source.entry.name
    try:
        data = load(parse_contest(draft.text, folder / FILE_NAME), encoding=encoding)
        value = layout_of(data.contest, data.sample).value
    except InputError as error:
        raise InputError("\n".join([*draft.notes, str(error), "No draft was written."])) from error
    if (
        task == "binary"
        and data.sample is not None
        and as_labels(data.sample[value]).drop_nulls().n_unique() == 2
    ):
        draft.notes.append(
            'The sample holds labels. If the host scores accuracy, set metric = "accuracy".'
        )
    return draft


def _usable(draft: Draft, tables: Tables, names: list[str], labels: pl.Series) -> dict[str, Kind]:
    """The kinds of the columns that a model may use. The others get a note."""
    kinds: dict[str, Kind] = {}
    for name in names:
        kind = guess_kind(tables.train[name])
        try:
            values = tables.train.typed(name, kind or "text", beside=tables.test)
            if kind and tables.test and tables.known_at_test(name):
                tables.test.typed(name, kind, beside=tables.train)
        except InputError as error:
            draft.leave_out(name, str(error))
            continue
        evidence = _leak(values, labels, kind) if kind != "id" else None
        if evidence and names == [name] and kind and labels.dtype != pl.String:
            draft.notes.append(
                f"{name!r} gives the target away ({evidence}), which may be a leak. "
                "It is kept, as there is no other column to learn from."
            )
            kinds[name] = kind
        elif evidence:
            draft.leave_out(
                name,
                f"it gives the target away ({evidence}), which is most likely a leak. Add it "
                "only if it is really known before the outcome.",
            )
        elif not tables.known_at_test(name):
            draft.leave_out(name, f"{Contest.test} has no values for it.")
        elif kind is None:
            draft.leave_out(name, "its values are all the same, or all different.")
        elif not usable_name(name):
            draft.leave_out(name, "a column cannot have that name. Rename it.")
        else:
            kinds[name] = kind
    return kinds


def _leak(values: pl.Series, labels: pl.Series, kind: Kind | None) -> str | None:
    if labels.dtype == pl.String:
        score, measure = ranking_giveaway(values, labels), "accuracy"
    else:
        score, measure = binary_giveaway(values, labels, kind in ("text", None)), "AUC"
    return f"{measure} {score:.3f} by itself" if score >= GIVES_AWAY else None


def _check_id(draft: Draft, ids: pl.Series, labels: pl.Series) -> None:
    numbers = ids.cast(pl.Float64, strict=False)
    if evidence := _leak(ids.rank() if numbers.has_nulls() else numbers, labels, "number"):
        draft.notes.append(
            f"The order of {ids.name!r} gives the target away ({evidence}): a leak. "
            "The built-in models do not learn from the id."
        )


def _take(draft: Draft, role: str, kinds: dict[str, Kind], kind: Kind, word: str = ".*") -> None:
    """Give the role to the first column of that kind with that word in its name."""
    if name := next((n for n, own in kinds.items() if own == kind and named(n, word)), None):
        draft.keys[role] = name
        del kinds[name]


def _binary_roles(draft: Draft, tables: Tables, kinds: dict[str, Kind]) -> None:
    for role, kind in zip(LISTS, ("text", "number", "category"), strict=True):
        names = [name for name in kinds if kinds[name] == kind]
        draft.keys[role] = sorted(names, key=lambda n: kind == "text" and not named(n, TITLES))
    dates = [name for name in kinds if kinds[name] == "time"]
    later = {name: _test_is_later(tables, name) for name in dates}
    events = [name for name in dates if later[name] or _may_be_event(name, later[name])]
    time = max(events, key=lambda name: bool(later[name]), default=None)
    if time:
        draft.keys["time"] = time
    _take(draft, "group", kinds, "id")
    for name, kind in kinds.items():
        if kind == "id":
            draft.leave_out(name, "a contest has one group column.")
        elif kind == "time" and name not in events:
            draft.leave_out(name, f"it does not seem to be when the row happened. {AS_NUMBER}")
        elif kind == "time" and name != time:
            draft.leave_out(name, f"a contest has one time column. {AS_NUMBER}")
    if time:
        times = tables.train.typed(time, "time", beside=tables.test)
        if times.has_nulls() or times.n_unique() <= 5:
            why = f"{time!r} has gaps or few values."
        elif later[time] is False:
            why = f"the test rows are not later than the training rows, by {time!r}."
        else:
            return
        draft.keys["split"] = "random"
        draft.notes.append(
            f"The split is random, and not forward in time: {why} The time only puts rows in "
            f"order. {AS_NUMBER}"
        )


def _test_is_later(tables: Tables, column: str) -> bool | None:
    """Whether the organiser split the rows by this time. None without a test file."""
    if tables.test is None:
        return None
    times = tables.train.typed(column, "time", beside=tables.test).drop_nulls().sort()
    later = tables.test.typed(column, "time", beside=tables.train) >= times[len(times) * 9 // 10]
    return bool(later.sum() >= 0.9 * later.count())


def _may_be_event(name: str, later: bool | None) -> bool:
    plain = name.lower() in ("date", "day")
    return not named(name, OTHER_DATES) and (later is None or plain or named(name, EVENTS))


def _ranking_roles(draft: Draft, tables: Tables, names: list[str], labels: pl.Series) -> None:
    queries = tables.queries() or [n for n in names if guess_kind(tables.train[n]) == "text"]
    if not queries:
        raise InputError(
            f"{tables.train.source.label}: no column looks like the query. Name it `query`."
        )
    draft.keys["query"] = queries[0]
    kinds = _usable(draft, tables, [name for name in names if name != queries[0]], labels)
    _take(draft, "group", kinds, "id")
    _take(draft, "category", kinds, "category", "cat.*|department|section")
    for name in [n for n in kinds if kinds[n] == "time" and named(n, OTHER_DATES)]:
        draft.leave_out(name, "it does not seem to be when the row happened.")
        del kinds[name]
    if sum(kind == "time" for kind in kinds.values()) > 1:
        _take(draft, "query_time", kinds, "time", QUERIES)
    _take(draft, "time", kinds, "time")
    for name in kinds:
        draft.leave_out(name, "no part of a ranking contest seems to fit it.")
    for file in tables.folder.children():
        if re.search(r"\.xml|^product_data", file.entry.name.lower()):
            try:
                read_catalog(file, CatalogFormat())
            except InputError as error:
                draft.leave_out(file.entry.name, f"{error} The catalog_ keys name other elements.")
            else:
                draft.keys["catalog"] = file.entry.name
                break

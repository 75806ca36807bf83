"""Whether a download is a log of users and items, and which column and table is which."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from competition.core.links import Link
from competition.core.options import Options, as_names
from competition.data.config import Keys, Sections
from competition.data.infer.features import ConfigNotes, listed
from competition.data.infer.other_files import check_size
from competition.data.log_files import MIN_UNIX_SHARE, is_triplets, sample_lists
from competition.data.metric_choice import metric_name
from competition.data.names import CODES, IDS, ITEMS, TIMES, named, names_a, names_a_group, words
from competition.data.side_files import SideFiles
from competition.data.sources import Sources
from competition.data.time_columns import MIN_UNIX_TIME
from competition.readers.archives import table_stem
from competition.readers.cells import as_text, with_value
from competition.readers.header import name_key
from competition.readers.table import TableSource
from competition.tasks.recommendation import HEAD
from models.errors import InputError

MIN_ROWS_PER_ID = 1.05  # in the first rows of a column whose ids repeat
MIN_OVERLAP, MIN_LEAD = 0.1, 0.05  # of two sets of ids, and over the next best pair of sets
MIN_TIMES = 5  # different ones, for windows to be cut


@dataclass
class Table:
    files: SideFiles
    _ids: dict[str, pl.Series] = field(default_factory=dict)

    @classmethod
    def of(cls, source: TableSource, encoding: str) -> "Table":
        return cls(SideFiles((source,), (), encoding))

    @cached_property
    def names(self) -> list[str]:
        return list(self.files.cells)

    def head(self, name: str) -> pl.Series:
        return as_text(self.files.cells[name]).drop_nulls().str.strip_chars()

    def numbers(self, name: str) -> pl.Series | None:
        """The first rows, if all that have a value are numbers."""
        numbers = with_value(self.head(name)).drop_nulls().cast(pl.Float64, strict=False)
        return numbers if 0 < numbers.is_finite().sum() == len(numbers) else None

    def repeats(self, name: str) -> bool:
        return len(ids := self.head(name)) >= MIN_ROWS_PER_ID * ids.n_unique() > 0

    def holds_dates(self, name: str) -> bool:
        """As text or as Unix times, from seconds to nanoseconds."""
        if (numbers := self.numbers(name)) is None or name in self.files.dates:
            return name in self.files.dates
        scale = 1000 ** max(len(str(int(numbers.abs().to_numpy().max()))) // 3 - 3, 0)
        is_unix = (numbers / scale).is_between(5 * MIN_UNIX_TIME, 30 * MIN_UNIX_TIME)
        return is_unix.sum() >= MIN_UNIX_SHARE * len(numbers) and not names_a(
            name, f"{IDS}|{CODES}"
        )

    def has_values(self, name: str, count: int) -> bool:
        """So many different ones. The first rows of a log may all be of its first day."""
        return self.head(name).n_unique() >= count or len(self.ids(name)[0]) >= count

    def follows_from(self, name: str, key: str) -> bool:
        """Whether the column describes the key, as a film's year does, and not an interaction."""
        pairs = pl.DataFrame([self.files.cells[key], self.files.cells[name]])
        varies = self.head(name).n_unique() >= MIN_TIMES
        return varies and pairs.n_unique() == pairs[key].n_unique()

    def is_time(self, name: str) -> bool:
        """A name such as reading_time may be a duration, unless its values are in order."""
        numbers = self.numbers(name)
        if numbers is None or not named(name, TIMES) or not self.has_values(name, MIN_TIMES):
            return self.holds_dates(name)
        is_clock = all(named(word, f"{TIMES}|id|no|num|index") for word in words(name))
        return is_clock or numbers.is_sorted() or self.holds_dates(name)

    @cached_property
    def keys(self) -> list[str]:
        """The columns that may hold ids."""
        numbers = {name: self.numbers(name) for name in self.names if name not in self.files.dates}
        whole = [name for name, n in numbers.items() if n is None or (n % 1 == 0).all()]
        return [name for name in whole if not self.head(name).head(HEAD).str.contains(" ").all()]

    def spelling(self, name: str) -> str | None:
        return next((own for own in self.names if name_key(own) == name_key(name)), None)

    def ids(self, *names: str) -> list[pl.Series]:
        """The different values of whole columns."""
        if new := [name for name in names if name not in self._ids]:
            table = self.files.read(dict.fromkeys(new, "id"), new)
            self._ids |= {n: table[n].unique().drop_nulls().cast(pl.String) for n in new}
        return [self._ids[name] for name in names]


@dataclass(frozen=True)
class FoundLog:
    table: Table
    user: str
    item: str
    asked: Table | None  # the sample, or else the test file
    k: int | None  # the length of the sample's lists


def may_be_log(options: Options) -> bool:
    metric = options.get("metric", "map")
    return isinstance(metric, str) and bool(re.match(r"(?i)\s*(map(@|\s*$)|ndcg|recall@)", metric))


def find_log(sources: Sources, options: Options) -> FoundLog | None:
    """None unless the users to predict have several rows each in the training file.

    A test file that has the training file's other columns shows that its rows are events.
    """
    encoding = options.get("encoding", "utf-8")
    table = Table.of(sources.train, encoding)
    sample, test = (Table.of(s, encoding) if s else None for s in (sources.sample, sources.test))
    if sample and len(sample.names) != 2:
        return None
    cells = sample.head(sample.names[1]) if sample else pl.Series(dtype=pl.String)
    k = _longest(lists := sample_lists(cells))
    if k < 2 and "metric" not in options:
        return None
    if test and sum(bool(table.spelling(name)) for name in test.names) > 1:
        return None
    asked = test or sample
    keys = list(filter(table.repeats, table.keys))
    user = _chosen(table, options, "id") or (asked and _user(table, keys, asked))
    if not user or user not in keys or (test and test.spelling(user) is None and test.names[1:]):
        return None
    item = _chosen(table, options, "target")
    others = [name for name in keys if name != user and table.head(name).n_unique() > 1]
    item = item or _item(table, others, sample, lists)
    return FoundLog(table, user, item, asked, k if k > 1 else None) if item else None


def _chosen(table: Table, options: Mapping[str, object], key: str) -> str | None:
    given = options.get(key)
    names = as_names(given) if isinstance(given, str | list | tuple) else []
    return table.spelling(names[0]) if len(names) == 1 else None


def _user(table: Table, keys: list[str], asked: Table) -> str | None:
    """The column with the listed users: that of the same name, or else of the most similar ids."""
    [users] = asked.ids(asked.names[0])
    keys = [name for name in keys if table.head(name).is_in(users.implode()).any()]
    if own := table.spelling(asked.names[0]):
        return own if own in keys or _overlap(table.ids(own)[0], users) else None
    # The list may be a part of the users, so it counts most that the column has them all.
    fits = {
        name: users.is_in(ids.implode()).sum() / len(users) * _overlap(ids, users) ** 0.5
        for name, ids in zip(keys, table.ids(*keys), strict=True)
        if not named(name, ITEMS)
    }
    # Users and items may both be numbered from 0. A matrix of them has its users first.
    likely = [name for name in fits if fits[name] >= MIN_OVERLAP]
    return _clear_best(fits) or min(likely, key=lambda n: not names_a_group(n), default=None)


def _item(table: Table, keys: list[str], sample: Table | None, lists: pl.Series) -> str | None:
    """By the sample's header, the ids in its `lists`, and the column's name."""
    if sample and (own := table.spelling(sample.names[1])):
        return own
    shown = lists.filter(lists.list.len() > 0).explode().unique()

    def evidence(name: str) -> tuple[int, bool, int]:
        ids = table.head(name).unique()
        is_listed = len(ids) > _longest(lists) and shown.is_in(ids.implode()).any()
        return is_listed + named(name, ITEMS) - table.is_time(name), names_a(name, IDS), len(ids)

    best = max(keys, key=evidence, default=None)
    has_no_rival = len(shown) < 2 and sum(evidence(name)[0] == 0 for name in keys) == 1
    return best if best and (evidence(best)[0] > 0 or has_no_rival) else None


def _longest(lists: pl.Series) -> int:
    return int(lists.list.len().to_numpy().max(initial=0))


def log_keys(found: FoundLog, options: Options) -> tuple[Keys, str]:
    """The keys of the log's own columns, and one line that says the same."""
    table, given = found.table, options.get("metric")
    metric = metric_name(str(given or "map"), found.k or 10)
    keys: Keys = {
        "task": "recommendation",
        "metric": metric,
        "id": found.user,
        "target": found.item,
    }
    others = [name for name in table.names if name not in (found.user, found.item)]
    others = [name for name in others if not table.follows_from(name, found.item)]
    times = [name for name in others if table.is_time(name) and table.has_values(name, 2)]
    values = [
        name
        for name in others
        if name not in times and table.head(name).n_unique() > 1
        if table.numbers(name) is not None or table.files.kinds[name] == "number"
        if not names_a(name, f"{IDS}|{CODES}") and table.files.kinds[name] != "id"
    ]

    def like_a_clock(name: str) -> tuple[bool, bool, int]:
        """A user's own date may be that of signing up. A date is a surer sign than a name."""
        is_own = table.follows_from(name, found.user)
        return not is_own, table.holds_dates(name), table.head(name).n_unique()

    keys |= {"time": max(times, key=like_a_clock)} if times else {}
    keys |= {"value": values[0]} if values else {}
    keys |= {"horizon": str(options["horizon"])} if "horizon" in options else {}
    summary = f"Task: recommendation. Users: {found.user}. Items: {found.item}."
    summary += "".join(f" {key.title()}: {keys[key]}." for key in ("time", "value") if key in keys)
    return keys, f"{summary} Metric: {metric}" + ("." if given else " (a guess: --metric sets it).")


def log_links(
    found: FoundLog, sources: Mapping[str, TableSource], encoding: str, notes: ConfigNotes
) -> Sections:
    """A section for each table of users or of items."""
    sections, linked = Sections(), {found.user: list[str](), found.item: list[str]()}
    for file, source in sources.items():
        try:
            check_size(source)
        except InputError as error:
            notes.leave_out(file, str(error).removesuffix("."))
            continue
        side, key, on = Table.of(source, encoding), None, None
        with suppress(InputError):  # such as a text that is no table
            key, on = _link(found, side)
        if not (key and on):
            notes.leave_out(file, "it is not a table of the log's users alone, or of its items")
            continue
        others = [name for name in side.names if name != key]
        dates = tuple(filter(side.holds_dates, others))
        if side.repeats(key) and any(map(side.is_time, others)):
            notes.leave_out(file, "it lists events, which may come after a cut-off")
            continue
        for column in dates:
            notes.leave_out(column, "a side table's date may lie after a cut-off")
        name = re.sub(r"[\W_]+", "_", table_stem(file)).strip("_") or "table"
        while name in sections:
            name += "_"
        sections[name] = Link(name, (file,), (key,), (on,), ignore=dates).section()
        linked[on].append(file)
    for kind, files in zip(("users", "items"), linked.values(), strict=True):
        if files:
            notes.add(f"Attributes of the {kind}: {listed(files)}.")
    return sections


def _link(found: FoundLog, side: Table) -> tuple[str | None, str | None]:
    """The table's key, and the log's column that it stands for.

    A table that has both users and items is another log, which may hold the answers.
    """
    if len(side.names) < 2 or (found.asked and side.names == found.asked.names):
        return None, None
    ends = (found.user, found.item)
    # Every matrix has a `row` and a `col`, so such names say nothing.
    telling = [end for end in ends if not all(named(w, f"{IDS}|col|column") for w in words(end))]
    if by_name := [(own, end) for end in telling if (own := side.spelling(end))]:
        return by_name[0] if len(by_name) == 1 else (None, None)
    key = side.names[0]
    if key not in side.keys:
        return None, None
    [ids], (users, items) = side.ids(key), found.table.ids(*ends)
    if named(key, ITEMS) and not named(found.user, ITEMS):  # a catalog may be far larger
        return (
            (key, found.item) if items.is_in(ids.implode()).sum() > len(items) / 2 else (None, None)
        )
    on = _clear_best({found.user: _overlap(ids, users), found.item: _overlap(ids, items)})
    is_matrix = on == found.user and is_triplets(side.files, key)
    if is_matrix and _overlap(side.ids(side.names[1])[0], items) > 0.5:
        return None, None
    return key, on


def _overlap(first: pl.Series, second: pl.Series) -> float:
    """Jaccard's: ids that are numbered from 0 always share some, but differ in how many."""
    shared = int(first.is_in(second.implode()).sum())
    return shared / max(len(first) + len(second) - shared, 1)


def _clear_best(overlaps: Mapping[str, float]) -> str | None:
    best, second, *_ = [*sorted(overlaps.values(), reverse=True), 0, 0]
    if best < MIN_OVERLAP or best - second < MIN_LEAD:
        return None
    return max(overlaps, key=overlaps.__getitem__)

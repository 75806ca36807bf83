"""Which of a download's other tables are linked to the main one, and how."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

import polars as pl

from competition.core.links import Link
from competition.core.options import as_names
from competition.data.config import Keys, Sections
from competition.data.infer.cutoffs import (
    Cutoff,
    check_test_period,
    find_cutoff,
    rare_events,
    row_time,
)
from competition.data.infer.evidence import Evidence
from competition.data.infer.features import ConfigNotes, listed
from competition.data.infer.keys import Keyed, Match, find_matches
from competition.data.infer.other_files import BY_HAND, check_size, why_no_side_table
from competition.data.infer.tables import Tables
from competition.data.side_files import SideFiles, compact
from competition.readers.archives import table_stem
from competition.readers.cells import as_text, is_readable
from competition.readers.columns import Kind
from competition.readers.header import usable_name
from competition.readers.table import TableSource
from models.errors import InputError

MAX_DEPTH, MAX_ROLES = 3, 4
MIN_COVERAGE = 0.02
MIN_TEST_COVERAGE = 0.3  # as a share of the training rows', and the other way round


@dataclass
class Table:
    """A side table that is yet to be linked."""

    name: str
    files: list[str]
    test_files: list[str]
    keyed: Keyed
    matches: list[Match] = field(default_factory=list)


@dataclass
class Linked:
    name: str
    table: Table
    match: Match
    parent: "Linked | None"
    time: str | None = None
    ignore: tuple[str, ...] = ()

    @property
    def depth(self) -> int:
        return 1 + (self.parent.depth if self.parent else 0)

    @property
    def multiplies_rows(self) -> bool:
        """Whether following it from the main rows pairs many rows with many."""
        is_many = not (self.match.is_lookup or self.match.is_owned)
        return is_many and self.parent is not None and not self.parent.match.is_lookup

    def section(self) -> Keys:
        files, test_files = tuple(self.table.files), tuple(self.table.test_files)
        key, on, parent = self.match.key, self.match.on, self.parent.name if self.parent else None
        link = Link(self.name, files, key, on, parent, test_files, self.time, ignore=self.ignore)
        return link.section()


def find_links(
    main: Tables, keys: Keys, sources: Mapping[str, TableSource], encoding: str, notes: ConfigNotes
) -> tuple[Sections, Keys]:
    """The [tables] sections, and the keys that they need. `keys` are those of the main table."""
    targets = as_names(keys["target"]) if isinstance(keys["target"], list) else [keys["target"]]
    waiting = []
    for table in _tables(sources, encoding, notes):
        if why := why_no_side_table(table.keyed, main, keys, targets):
            notes.leave_out(table.files[0], why)
        else:
            waiting.append(table)
    if not waiting:
        return {}, {}
    root = _main(main, keys, targets)
    links: list[Linked] = []
    parents: dict[Keyed, Linked | None] = {root: None}
    new = [root]
    while waiting:
        for table in waiting:
            for parent in new:
                with suppress(InputError):  # a column that cannot be read is no key
                    table.matches += find_matches(parent, table.keyed)
        # A clear link through another table is better than a doubtful direct one.
        best = max((m.evidence for table in waiting for m in table.matches), default=Evidence.NONE)
        if best < Evidence.LIKELY:
            break
        ready = [table for table in waiting if any(m.evidence == best for m in table.matches)]
        waiting = [table for table in waiting if all(table is not other for other in ready)]
        found: list[Linked] = []
        for table in ready:
            first = next(match for match in table.matches if match.evidence == best)
            table.matches = [m for m in table.matches if m.parent is first.parent][:MAX_ROLES]
        for table in _stacked(ready, sources, encoding):
            found += _links(table, parents, {one.name for one in links + found}, main, notes)
        links += found
        new = [one.table.keyed for one in found if one.depth < MAX_DEPTH]
        new = list(dict.fromkeys(new))
        parents |= {one.table.keyed: one for one in reversed(found)}
    for table in waiting:
        _leave_unlinked(table, notes)
    cutoff = replace(find_cutoff(main, keys, [one.table.keyed for one in links]), rows=root)
    links = _with_times(links, cutoff, main.train.size, notes)
    for line in _summary(links, cutoff):
        notes.add(line)
    # Joined and small tables first, since each leaves its unused share of features to the next.
    links.sort(
        key=lambda one: (
            one.depth,
            not one.match.is_lookup,
            len(one.match.side.columns(*one.match.key)),
        )
    )
    sections = {one.name: one.section() for one in links}
    is_used = any(one.time or (cutoff.is_date and one.table.keyed.dates) for one in links)
    if cutoff.column and cutoff.column != keys.get("time") and is_used:
        return sections, {"cutoff": cutoff.column}
    return sections, {}


def _tables(
    sources: Mapping[str, TableSource], encoding: str, notes: ConfigNotes
) -> Iterator[Table]:
    """train_devices and test_devices are one table."""
    stems: dict[str, str] = {}
    for file in sources:  # of one table in several forms, the first
        stems.setdefault(table_stem(file).lower(), file)
    twins = {
        file: stems[twin]
        for stem, file in stems.items()
        if "train" in stem
        for twin in (re.sub("train(ing)?", word, stem) for word in ("testing", "test"))
        if twin in stems
    }
    for file in (file for file in stems.values() if file not in twins.values()):
        name = table_stem(file)
        name = re.sub("(?i)train(ing)?", "", name) if file in twins else name
        name = re.sub(r"[\W_]+", "_", name).strip("_") or "table"
        test_files = [twins[file]] if file in twins else []
        try:
            for one in (file, *test_files):
                check_size(sources[one])
            table = _table(name, [file], test_files, sources, encoding)
        except InputError as error:
            notes.leave_out(file, str(error).removesuffix("."))
        else:
            yield table


def _table(
    name: str,
    files: list[str],
    test_files: list[str],
    sources: Mapping[str, TableSource],
    encoding: str,
) -> Table:
    own, tested = (tuple(sources[name] for name in names) for names in (files, test_files))
    side = SideFiles(own, tested, encoding)

    def read(kinds: Mapping[str, Kind]) -> pl.DataFrame:
        return side.read(kinds, required=list(kinds)).select(*kinds)

    return Table(name, files, test_files, Keyed(name, side.cells, side.dates, read))


def _main(tables: Tables, keys: Keys, targets: list[str]) -> Keyed:
    """The training rows and then the test rows. The target never links a table."""
    train, id = tables.train, keys.get("id")
    parts = [table for table in (train, tables.test) if table]
    names = [name for name in train.names if name not in targets and usable_name(name)]
    names = [name for name in names if is_readable(train[name]) and tables.known_at_test(name)]
    names = [n for n in names if not (train[n].dtype.is_float() and (train[n] % 1 > 0).any())]
    cells = {name: pl.concat(as_text(part[name]) for part in parts).alias(name) for name in names}
    dates = {
        *keys.get("dates", []),
        *(n for n in names if n == keys.get("time") and tables.is_date(n)),
    }

    def read(kinds: Mapping[str, Kind]) -> pl.DataFrame:
        columns = (
            compact(pl.concat(c.alias(n) for c in tables.typed(n, k)), k) for n, k in kinds.items()
        )
        return pl.DataFrame(list(columns))

    return Keyed(
        table_stem(train.short_label), cells, frozenset(dates), read, id if id in names else None
    )


def _stacked(tables: list[Table], sources: Mapping[str, TableSource], encoding: str) -> list[Table]:
    """Lookup tables that share a key and some columns, but no key's value, are parts of one."""
    stacks: list[list[Table]] = []
    for table in tables:
        stack = next((s for s in stacks if all(_are_parts(table, other) for other in s)), None)
        if stack is None:
            stacks.append([table])
        else:
            stack.append(table)
    whole = [stack[0] for stack in stacks if len(stack) == 1]
    for stack in (stack for stack in stacks if len(stack) > 1):
        name = "_".join(w for w in stack[0].name.split("_") if all(w in t.name for t in stack))
        files = [file for table in stack for file in table.files]
        table = _table(name or stack[0].name, files, [], sources, encoding)
        table.matches = [replace(match, side=table.keyed) for match in stack[0].matches]
        whole.append(table)
    return whole


def _are_parts(first: Table, second: Table) -> bool:
    one, other = first.matches[0], second.matches[0]
    if (one.parent, one.on, one.key) != (other.parent, other.on, other.key):
        return False
    if first.test_files or second.test_files or not (one.is_lookup and other.is_lookup):
        return False
    shares_columns = len(first.keyed.cells.keys() & second.keyed.cells.keys()) > len(one.key)
    return shares_columns and not (one.covered & other.covered).any()


def _links(
    table: Table,
    parents: Mapping[Keyed, Linked | None],
    taken: set[str],
    main: Tables,
    notes: ConfigNotes,
) -> Iterator[Linked]:
    """A link that covers the training rows alone shows that the table was made with the labels."""
    shares = {match: _coverage(match, parents[match.parent], main) for match in table.matches}
    matches = [match for match in table.matches if max(shares[match]) >= MIN_COVERAGE]
    if not matches:
        notes.leave_out(table.files[0], f"it has rows for under {MIN_COVERAGE:.0%} of the keys")
    for trained, tested in (shares[match] for match in matches):
        if min(trained, tested) < MIN_TEST_COVERAGE * max(trained, tested):
            why = f"{trained:.0%} of the training rows and {tested:.0%} of the test rows"
            notes.leave_out(table.files[0], f"it has rows for {why}")
            return
    for match in matches:
        role = next((on for on in match.on if any(on not in m.on for m in matches)), "")
        name = re.sub(r"[\W_]+", "_", f"{table.name}_{role}").strip("_")
        while name in taken:
            name += "_"
        taken.add(name)
        yield Linked(name, table, match, parents[match.parent])


def _coverage(match: Match, parent: Linked | None, main: Tables) -> list[float]:
    """The shares of the training rows and of the test rows that have a side row."""
    if parent or not main.test or match.on[0] in match.parent.lists:
        return [match.coverage] * 2
    parts = match.covered[: main.train.size], match.covered[main.train.size :]
    return [int(part.sum()) / len(part) for part in parts]


def _leave_unlinked(table: Table, notes: ConfigNotes) -> None:
    pairs = [*dict.fromkeys(f"{match.key[0]} = {match.on[0]}" for match in table.matches)][:3]
    why = f"the files do not show whether {' or '.join(pairs)}" if pairs else "no key links it"
    notes.leave_out(table.files[0], f"{why}. {BY_HAND}")


def _with_times(
    links: list[Linked], cutoff: Cutoff, training_rows: int, notes: ConfigNotes
) -> list[Linked]:
    kept: list[Linked] = []
    for one in links:
        if one.parent and all(one.parent is not other for other in kept):
            notes.leave_out(one.table.files[0], f"it is linked through {one.parent.name}")
            continue
        try:
            one.time, one.ignore = row_time(one.match, cutoff), rare_events(one.match, cutoff)
            if one.time and cutoff.column and one.multiplies_rows:
                raise InputError(f"many of its rows go with many of {one.match.parent.name}")
            is_direct = not one.parent and one.match.on[0] not in one.match.parent.lists
            if one.time and not cutoff.column and is_direct:
                check_test_period(one.match, one.time, training_rows)
        except InputError as error:
            notes.leave_out(one.table.files[0], f"{error}. {BY_HAND}")
        else:
            kept.append(one)
            for name in one.ignore:
                notes.leave_out(f"{one.name}.{name}", f"it may be later than {cutoff.column}")
    return kept


def _summary(links: list[Linked], cutoff: Cutoff) -> Iterator[str]:
    """Tables that are linked in the same way share a line."""
    lines: dict[tuple[str, str], list[str]] = {}
    for one in links:
        match = one.match
        pairs = zip(match.key, match.on, strict=True)
        how = "by " + " and ".join(key if key == on else f"{key} = {on}" for key, on in pairs)
        how += f" of {one.parent.name}" if one.parent else ""
        if one.time and cutoff.column:
            how += f", where {one.time} is before the row's {cutoff.column}"
        elif one.time:
            how += f", at any {one.time}, since the rows have no cut-off"
        is_joined = match.side.uniqueness(*match.key) == 1
        files = one.table.files + one.table.test_files
        lines.setdefault(("Joined" if is_joined else "Aggregated", how), []).extend(files)
    for (verb, how), files in lines.items():
        yield f"{verb} {listed(files)} {how}."

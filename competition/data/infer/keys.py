"""The keys that link one table to another: of one column or several, or one for each role."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import polars as pl

from competition.data.infer.evidence import (
    MIN_SHARED,
    NEARLY_UNIQUE,
    Candidate,
    Evidence,
    evidence,
    key_text,
)
from competition.readers.columns import Kind
from features.tables.lists import draw_on_one_set, numbered

MIN_OVERLAP = 0.1


@dataclass(eq=False)
class Keyed:
    """A table's columns that may be keys. A list in numbered columns is one, under its stem."""

    name: str
    cells: Mapping[str, pl.Series]  # the first rows, untyped
    dates: frozenset[str]
    read: Callable[[Mapping[str, Kind]], pl.DataFrame]  # all rows of some columns, typed
    id: str | None = None
    _columns: dict[str, pl.Series] = field(default_factory=dict)

    @cached_property
    def lists(self) -> dict[str, list[str]]:
        families = {stem: [*columns.values()] for stem, columns in numbered(self.cells).items()}
        return {
            stem: names
            for stem, names in families.items()
            if draw_on_one_set(pl.DataFrame([key_text(self.cells[n].head(2000)) for n in names]))
        }

    @cached_property
    def candidates(self) -> list[Candidate]:
        cells = dict(self.cells)
        for stem, names in self.lists.items():
            cells[stem] = pl.concat(key_text(cells.pop(name)) for name in names)
        first = self.id or next(iter(self.cells), None)
        every = (Candidate(n, self.name, c, self.is_date(n), n == first) for n, c in cells.items())
        return [candidate for candidate in every if candidate.may_be_key]

    def is_date(self, name: str) -> bool:
        return name in self.dates

    def columns(self, *names: str) -> pl.DataFrame:
        """All their rows, in columns named by position. What is asked for together is read once."""
        spelt = [one for name in names for one in self.lists.get(name, [name])]
        if new := [name for name in spelt if name not in self._columns]:
            kinds: dict[str, Kind] = {n: "time" if self.is_date(n) else "id" for n in new}
            self._columns |= self.read(kinds).to_dict()
        if len(names) == 1 and names[0] in self.lists:
            return pl.concat(self._columns[name] for name in spelt).drop_nulls().to_frame("0")
        return pl.DataFrame({str(i): self._columns[name] for i, name in enumerate(spelt)})

    def uniqueness(self, *names: str) -> float:
        rows = self.columns(*names).drop_nulls()
        return rows.n_unique() / max(len(rows), 1)


@dataclass(frozen=True)
class Match:
    parent: Keyed
    side: Keyed
    on: tuple[str, ...]
    key: tuple[str, ...]
    evidence: Evidence

    @cached_property
    def covered(self) -> pl.Series:
        """Whether each of the parent's rows has a side row."""
        rows, keys = self.parent.columns(*self.on), self.side.columns(*self.key).unique()
        found = rows.join(
            keys.with_columns(found=True), rows.columns, "left", maintain_order="left"
        )
        return found["found"].is_not_null()

    @property
    def coverage(self) -> float:
        return int(self.covered.sum()) / max(len(self.covered), 1)

    @cached_property
    def shared(self) -> int:
        """The number of keys that both tables have."""
        return self.parent.columns(*self.on).filter(self.covered).n_unique()

    @property
    def overlaps(self) -> bool:
        """Whether more than a stray value, such as 9999, is shared."""
        if self.parent.is_date(self.on[0]):
            is_calendar = self.key[0] == next(iter(self.side.cells))  # perhaps of holidays alone
            return self.coverage >= 0.5 or (is_calendar and self.shared > 1)
        keys = self.side.columns(*self.key)
        return self.shared > 1 and (
            self.coverage >= MIN_OVERLAP or self.shared >= MIN_OVERLAP * keys.n_unique()
        )

    @cached_property
    def is_lookup(self) -> bool:
        """Whether the side table has about one row for each key."""
        return self.side.uniqueness(*self.key) >= NEARLY_UNIQUE

    @cached_property
    def is_owned(self) -> bool:
        """Whether the parent has one row for each key."""
        return self.parent.uniqueness(*self.on) >= NEARLY_UNIQUE

    def plus(self, other: "Match") -> "Match":
        on, key = self.on + other.on, self.key + other.key
        return Match(self.parent, self.side, on, key, max(self.evidence, other.evidence))


def find_matches(parent: Keyed, side: Keyed) -> list[Match]:
    """The best links between two tables: one, or one for each role, as of a buyer and a seller."""
    pairs = [
        Match(parent, side, (on.name,), (key.name,), found)
        for key in side.candidates
        if key.name not in side.lists
        for on in parent.candidates
        if (found := evidence(on, key))
    ]
    real = [pair for pair in pairs if pair.evidence > Evidence.POSSIBLE]
    if not real:
        return pairs
    side.columns(*dict.fromkeys(pair.key[0] for pair in real))
    real = [pair for pair in real if pair.overlaps]
    if not real:
        return []
    first = max(real, key=lambda p: (p.evidence, p.is_lookup, p.is_owned, p.shared))
    match = _completed(first, real)
    if match.is_lookup or match.is_owned:
        match = replace(match, evidence=max(match.evidence, Evidence.LIKELY))
        return [match, *_other_roles(match, real)]
    real = [pair for pair in real if pair is first or pair.shared >= MIN_SHARED]
    return [p for p in real if p.evidence == first.evidence and p.evidence > Evidence.PART]


def _other_roles(match: Match, pairs: list[Match]) -> Iterator[Match]:
    """The same key with another of the parent's columns, as the away team for the home team."""
    for i, (on, key) in enumerate(zip(match.on, match.key, strict=True)):
        rivals = {pair.on[0]: pair.evidence for pair in pairs if pair.key == (key,)}
        for name, found in rivals.items():
            is_one_column = len(match.on) == 1 or name not in match.parent.lists
            if name not in match.on and found == rivals[on] > Evidence.PART and is_one_column:
                yield replace(match, on=(*match.on[:i], name, *match.on[i + 1 :]))


def _completed(first: Match, pairs: list[Match]) -> Match:
    """With the further columns that make it a table's key, as a shop and a week are."""
    match = first
    while match.side.uniqueness(*match.key) < 1 and not match.is_owned:
        lists = match.parent.lists
        longer = [
            match.plus(pair)
            for pair in pairs
            if pair.key[0] not in match.key and pair.on[0] not in match.on
            if pair.on[0] not in lists and match.on[0] not in lists
        ]
        shares = {
            m: m.side.uniqueness(*m.key) for m in longer if m.coverage >= 0.8 * first.coverage
        }
        best = max(shares, key=shares.__getitem__, default=None)
        if best is None or shares[best] <= match.side.uniqueness(*match.key) / NEARLY_UNIQUE:
            break
        match = best
    # Several rows for a key and a date make a log, whose rows of that day must not count.
    is_dated = any(map(match.side.is_date, match.key))
    return match if match.is_lookup or (match.is_owned and not is_dated) else first

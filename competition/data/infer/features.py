"""Which columns a model may learn from, and as what kind. Each other column gets a note."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from competition.core.duplicates import UNIQUE
from competition.data.column_kinds import ColumnGuess, guess_kind
from competition.data.infer.placeholders import Placeholders
from competition.data.infer.tables import Tables
from competition.readers.cells import BadCell, as_text, shown
from competition.readers.columns import Kind
from competition.readers.header import usable_name
from competition.readers.times import are_serials
from competition.tasks import Task
from models.errors import InputError

STRONG, LEAK = 0.95, 0.99  # scores of one column alone
LEAK_ROWS, MIN_LEAK_ROWS, LEAK_CELLS = 5_000, 500, 500_000
MAX_DUPLICATES = 10
MAX_NAMES = 12  # in one note


class ConfigNotes:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._left_out: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, line: str) -> None:
        self._lines.append(line)

    def leave_out(self, name: str, why: str) -> None:
        self._left_out[why].append(name)

    def take_back(self, names: Collection[str]) -> None:
        """These columns are used after all."""
        for left_out in self._left_out.values():
            left_out[:] = [name for name in left_out if name not in names]

    def lines(self) -> list[str]:
        """Columns that are left out for one reason share a line."""
        reasons = self._left_out.items()
        left_out = [f"Left out {listed(names)}: {why}." for why, names in reasons if names]
        return [*self._lines, *left_out]


def listed(names: list[str]) -> str:
    shown, more = ", ".join(map(repr, names[:MAX_NAMES])), len(names) - MAX_NAMES
    return f"{shown} and {more:,} more" if more > 0 else shown


@dataclass(frozen=True)
class LeakCheck:
    """Scores single columns on some of the training rows, in a random order."""

    task: Task
    rows: pl.Series
    target: pl.Series

    @classmethod
    def of(cls, task: Task, target: pl.Series, columns: list[pl.Series]) -> "LeakCheck":
        count = min(len(target), LEAK_ROWS, max(LEAK_CELLS // (len(columns) + 2), MIN_LEAK_ROWS))
        rows = pl.Series(np.random.default_rng(0).choice(len(target), count, replace=False))
        # A row's duplicate would seem to predict it. Duplicates may differ in an id-like column.
        some = [c.gather(rows).alias(str(i)) for i, c in enumerate(columns) if c.dtype != pl.Object]
        repeating = [column for column in some if column.n_unique() < UNIQUE * count]
        if repeating:
            keys = pl.DataFrame(repeating).hash_rows()
            if (keys.unique_counts() <= MAX_DUPLICATES).all():  # else the rows merely coincide
                rows = rows.filter(keys.is_first_distinct())
        return cls(task, rows, target.gather(rows))

    def __call__(self, values: pl.Series, kind: Kind) -> tuple[float, str]:
        """The score, and the same in words."""
        measure, score = self.task.detection.leak_score(values.gather(self.rows), self.target, kind)
        return score, f"{measure} {score:.3f} by itself"


def usable_kinds(
    tables: Tables,
    kinds: dict[str, Kind],
    exempt: Collection[str | None],
    check: LeakCheck,
    notes: ConfigNotes,
) -> dict[str, Kind]:
    """The kinds under which all rows can be read, without leaks. `exempt` columns are no leaks."""
    usable: dict[str, Kind] = {}
    placeholders = Placeholders(tables, kinds)
    for name, kind in kinds.items():
        fault = None
        try:
            is_text = kind in ("text", "category")  # for which any cell will do
            values = as_text(tables.train[name]) if is_text else tables.typed(name, kind)[0]
        except InputError as error:
            fault = f"{name!r} is read as a category, and not as a {kind}. {error}"
            kind, values = "category", tables.train.text(name)
        score, evidence = (0.0, "") if name in exempt else check(values, kind)
        if name not in exempt and (filler := placeholders.find(name, strong=score >= STRONG)):
            notes.leave_out(name, f"every test row has the placeholder {shown(filler)} there")
            continue
        if fault:
            notes.add(fault)
        if score >= LEAK and tables.test is None and len(kinds) > 1:
            notes.leave_out(
                name,
                f"it gives the target away ({evidence}), which is most likely a leak. Add it only "
                "if it is really known before the outcome",
            )
            continue
        if score >= STRONG:
            why = "the test rows have it too" if tables.test else "it may simply be strong"
            notes.add(
                f"{name!r} predicts the target very well ({evidence}). It is kept, since {why}. "
                "Remove it if it is a leak."
            )
        usable[name] = kind
    return usable


def guess_kinds(tables: Tables, names: list[str], notes: ConfigNotes) -> dict[str, Kind]:
    kinds: dict[str, Kind] = {}
    codes = []
    for name in names:
        guess = _guess(tables, name)
        if guess.kind is None:
            notes.leave_out(name, guess.why)
            continue
        kinds[name] = guess.kind
        if guess.code:
            codes.append(name)
    # Among columns that are mostly codes, those that might be are too.
    plain = sum(kind == "number" for kind in kinds.values()) - len(codes)
    if plain < len(kinds) / 4 and len(codes) + _coded(tables, kinds) > len(kinds) / 2:
        kinds |= dict.fromkeys(codes, "category")
    return kinds


def _guess(tables: Tables, name: str) -> ColumnGuess:
    train, test = tables.train, tables.test
    if test and not tables.known_at_test(name):
        return ColumnGuess(None, f"{test.short_label} has no values there")
    if not usable_name(name):
        return ColumnGuess(None, "a column cannot have that name. Rename it")
    if name in train.raw.categories and train[name].n_unique() > 1:
        return ColumnGuess("category")
    try:
        # A spreadsheet may have saved the training file's dates as serial numbers.
        serials = test and not test[name].dtype.is_numeric() and are_serials(train[name].head(100))
        if test and serials and guess_kind(test[name]).kind == "time":
            return ColumnGuess("time")
        return guess_kind(train[name])
    except BadCell as bad:
        return ColumnGuess(None, str(bad).removesuffix("."))


def _coded(tables: Tables, kinds: dict[str, Kind]) -> int:
    """How many categories are written as whole numbers."""
    heads = (tables.train[name].head(100) for name, kind in kinds.items() if kind == "category")
    return sum(bool(as_text(head).str.contains(r"^[0-9]*$").all()) for head in heads)

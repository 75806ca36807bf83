"""A contest's tables before their columns have roles, and its target and id."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import PurePath

import polars as pl

from competition.core.options import Names, as_names
from competition.data.column_kinds import guess_kind
from competition.data.names import IDS, TARGETS, named, names_a, names_weights, words
from competition.data.row_keys import key_positions
from competition.data.sample_rows import naming_columns
from competition.readers.cells import (
    NO_VALUE,
    as_text,
    filled,
    is_readable,
    located,
    no_hint,
    with_value,
)
from competition.readers.columns import Column, Kind, as_labels, type_column
from competition.readers.header import name_key, nearest, usable_name
from competition.readers.raw import RawTable
from models.errors import InputError, unknown


class UntypedTable:
    """Columns by name, in any letter case."""

    def __init__(self, raw: RawTable) -> None:
        raw.check_rows()
        self.raw, self.label, self.size = raw, raw.label, len(raw.cells)
        self.short_label = PurePath(raw.label).name
        self.columns = raw.cells.to_dict()
        self.names = list(self.columns)
        self._spellings = {name_key(name): name for name in reversed(self.names)}
        self._texts: dict[str, pl.Series] = {}

    def spelling(self, name: str) -> str | None:
        """This table's own name for a column."""
        return name if name in self.columns else self._spellings.get(name_key(name))

    def chosen(self, name: str) -> str:
        if not (column := self.spelling(name)):
            raise unknown(f"column of {self.label}", name, self.names)
        return column

    def __getitem__(self, name: str) -> pl.Series:
        cells = self.columns[self.spelling(name) or name]
        return cells if usable_name(name) else cells.alias(f" {name}")  # not a pattern to polars

    def text(self, name: str) -> pl.Series:
        """With null for an empty cell."""
        if name not in self._texts:
            self._texts[name] = self.typed(name, "category")
        return self._texts[name]

    def is_key(self, name: str) -> bool:
        cells = self[name]
        return not cells.has_nulls() and cells.n_unique() == len(cells)

    def typed(self, name: str, kind: Kind, sibling: "UntypedTable | None" = None) -> pl.Series:
        hint = partial(sibling.text, name) if sibling and sibling.spelling(name) else no_hint
        with located(self.raw.place):
            return type_column(self[name], Column(name, kind, empty=True), self.raw.delimiter, hint)


@dataclass(frozen=True)
class Tables:
    train: UntypedTable
    test: UntypedTable | None
    sample: UntypedTable | None
    weight: str = ""  # the column of row weights, if the user named one

    def typed(self, name: str, kind: Kind) -> list[pl.Series]:
        """A column of the training rows and of any test rows. Each settles the other's format."""
        test = [self.test.typed(name, kind, sibling=self.train)] if self.test else []
        return [self.train.typed(name, kind, sibling=self.test), *test]

    def texts(self, name: str) -> list[pl.Series]:
        return [table.text(name) for table in (self.train, self.test) if table]

    def is_date(self, name: str) -> bool:
        return guess_kind(self.train[name]).kind == "time"

    def known_at_test(self, name: str) -> bool:
        """Whether the test rows have values in a column of the training rows."""
        if self.test is None:
            return True
        own = self.test.spelling(name)
        if own is None or (own != name and own in self.train.columns):
            return False
        cells = self.test[name]
        if cells.dtype.is_float() and math.isfinite(cells[0] or math.nan):
            return True  # a quick answer, which counts in a wide table
        if cells.dtype != pl.String:
            return (cells.fill_nan(None) if cells.dtype.is_float() else cells).count() > 0
        first = (cells[0] or "").strip().lower()
        return first not in ("", *NO_VALUE) or with_value(filled(cells.unique())).count() > 0

    def chosen_targets(self, given: Names) -> list[str]:
        names = [given] if isinstance(given, str) and self.train.spelling(given) else given
        return [self.train.chosen(name) for name in as_names(names)]

    def chosen_id(self, given: Names) -> str | list[str]:
        """A column, or the test columns that the sample's id is made of."""
        rows = self.test or self.train
        whole = isinstance(given, str) and (self.train.spelling(given) or rows.spelling(given))
        if whole:
            return whole
        names = [rows.chosen(name) for name in as_names(given)]
        return names if len(names) > 1 else self.chosen_id(names[0])

    @cached_property
    def id_parts(self) -> list[str]:
        """The sample's columns that name its rows together, if several repeat the test rows'."""
        sample, test = self.sample, self.test
        if sample is None or test is None or len(sample.names) < 3:
            return []
        parts = [name for name in sample.names if test.spelling(name) and self._lists(name)]
        if 1 < len(parts) < len(sample.names):
            return parts
        first = naming_columns(sample.raw.cells)
        return first if len(first) > 1 and all(map(self._test_columns, first)) else []

    def _test_columns(self, name: str) -> list[str]:
        """Those that a column of the sample may stand for: by its name, or else by its values."""
        assert self.sample and self.test
        if own := self.test.spelling(name):
            return [own] if self._lists(name) else []
        listed = as_text(self.sample[name]).sort()
        columns = (cells for cells in self.test.raw.cells if is_readable(cells))
        return [cells.name for cells in columns if as_text(cells).sort().equals(listed)]

    def _id_part(self, name: str) -> str:
        own, *others = self._test_columns(name)
        if others:
            raise InputError(
                f"The sample's {name!r} could be {own!r} or {others[0]!r}. With --id, name the "
                f"test columns for {', '.join(self.id_parts)}, in that order."
            )
        return self.train.spelling(own) or own

    def _lists(self, name: str) -> bool:
        """Whether a column of the sample holds the test rows' values, and not placeholders."""
        assert self.sample and self.test
        listed, own = self.sample[name].unique(), self.test[name].unique()
        if not self.known_at_test(self.test.chosen(name)) or not is_readable(own):
            return False
        return bool((key_positions(own.to_frame(), listed.to_frame()) >= 0).mean() > 0.5)

    def sample_id(self) -> str | None:
        """The sample's column that names its rows."""
        sample = self.sample
        if sample is None or len(sample.names) < 2:
            return None

        def id_evidence(name: str) -> tuple[bool, bool]:
            return named(name, IDS), bool(self.train.spelling(name)) == self.known_at_test(name)

        # Two targets and no id are rare, and both are then columns that the test rows lack.
        hidden = all(self.train.spelling(n) and not self.known_at_test(n) for n in sample.names)
        best = max((sample.names[0], sample.names[-1]), key=id_evidence)
        return None if hidden and not named(best, IDS) else best

    def asked(self) -> list[str]:
        """The sample's columns that hold predictions."""
        ids = self.id_parts or [self.sample_id() or ""]
        return [name for name in self.sample.names if name not in ids] if self.sample else []

    def hidden(self) -> list[str]:
        """The training columns that the test rows lack, but for an id and row weights."""
        hidden = [name for name in self.train.names if not self.known_at_test(name)]
        return self.without_weights(
            [name for name in hidden if not (named(name, IDS) and self.train.is_key(name))]
        )

    def without_weights(self, names: list[str]) -> list[str]:
        """Of several columns that may be the target, those that are not row weights."""
        weight = self.train.spelling(self.weight)
        return [n for n in names if n != weight and not names_weights(n, False)] or names

    def find_targets(self) -> list[str]:
        """What the sample asks for or, if it has other names, what the test rows lack."""
        train, asked, hidden = self.train, self.asked(), self.hidden()
        own = [name for name in map(train.spelling, asked) if name]
        if own and len(own) == len(asked) and (not hidden or not any(map(self.known_at_test, own))):
            return own
        pool = hidden or train.names
        by_name = [n for n in pool if names_a(n, TARGETS) and self._name_is_enough(n)]
        near = nearest(asked[0], hidden) if len(asked) == 1 else None
        shown = [name for name in pool if asked and self._sample_shows(name)]
        for candidates in (
            hidden,
            [near] if near and len(shown) != 1 else [],
            shown if hidden or len(asked) > 1 else [],
            by_name if hidden or self.test is None or not asked else [],
        ):
            if len(candidates) == 1 and not self._sample_contradicts(candidates[0]):
                return candidates
        raise InputError(
            f"{train.label}: the files do not show which column is the target. Name it with "
            f"--target: one of {', '.join(pool[:30])}. If the labels are in another file, name "
            "that train_labels.csv."
        )

    def _name_is_enough(self, name: str) -> bool:
        """Features are called `class` or `y` too, so such names need a second sign."""
        if words(name) in (["target"], ["label"]):
            return True
        if len(words(name)) > 1:
            return False
        if self.test is not None:
            return not self.known_at_test(name) and words(name) != ["class"]
        columns = [other for other in self.train.names if not names_a(other, IDS)]
        return name in (columns[0], columns[-1])

    def _sample_contradicts(self, name: str) -> bool:
        """Whether the sample holds words, none of which is among the column's values."""
        if self.sample is None or len(self.asked()) != 1:
            return False
        cells = with_value(self.sample.text(self.asked()[0])).drop_nulls().unique().head(100)
        if cells.is_empty() or not cells.str.contains(r"^[\pL _-]+$").all():
            return False
        values = self.train.text(name).drop_nulls().unique()
        if not as_labels(cells).has_nulls() and len(values) == 2:
            return False  # no and yes may be spelt another way
        shown = {word for cell in cells for word in words(cell)}
        return not any(shown.intersection(words(value)) for value in values)

    def _sample_shows(self, name: str) -> bool:
        """Whether the sample has a column for each of a column's values, or holds some of them."""
        assert self.sample is not None
        asked, values = self.asked(), self.train.text(name).drop_nulls().unique()
        if len(asked) > 1:  # a class may be in the sample and in no training row
            header = "\n".join(map(name_key, asked))
            fits = len(asked) / 2 < len(values) <= len(asked)
            return fits and all(name_key(value) in header for value in values)
        cells = self.sample.text(asked[0]).drop_nulls().unique()
        # A 0 is a placeholder, which any column of counts would hold.
        return cells.to_list() != ["0"] and bool(cells.is_in(values.implode()).all())

    def find_id(self, targets: Sequence[str]) -> str | list[str] | None:
        """The test rows' columns that the sample lists, or else one that is named like an id."""
        rows = self.test or self.train
        if self.id_parts:
            return list(map(self._id_part, self.id_parts))
        names = [name for name in rows.names if self.train.spelling(name) not in targets]
        names = [name for name in names if is_readable(rows[name])]
        name = self._listed_id(rows, names) or self._named_id(rows, names)
        return name and (self.train.spelling(name) or name)

    def _listed_id(self, rows: UntypedTable, names: list[str]) -> str | None:
        if not (self.sample and (key := self.sample_id())):
            return None
        # A column of that name whose values repeat may be just a part of the sample's id.
        if rows.spelling(key) in names and (
            rows.is_key(key) or self.sample.text(key).is_in(rows.text(key).implode()).any()
        ):
            return rows.spelling(key)
        if not self.test or rows.size != self.sample.size:
            return None
        listed = as_text(self.sample[key]).sort()
        unique = (name for name in names if rows[name].head(100).is_unique().all())
        return next((name for name in unique if as_text(rows[name]).sort().equals(listed)), None)

    def _named_id(self, rows: UntypedTable, names: list[str]) -> str | None:
        ids = sorted((n for n in names if names_a(n, IDS)), key=lambda name: name.lower() != "id")
        for name in ids:
            if name.lower() == "id" and self.test is None:
                return name  # a repeat is then an error, which loading reports by line
            tables = [table for table in (self.train, rows) if table.spelling(name)]
            whole = not as_text(rows[name].head(100)).str.contains(r"^-?\d*\.\d*[1-9]").any()
            if whole and all(table.is_key(name) for table in tables):
                return name
        return None

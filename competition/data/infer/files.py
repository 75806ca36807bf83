"""A contest's files as text, and the target, id and task that follow from them."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from competition.core.contest import Contest
from competition.data.config import usable_name
from competition.data.infer.columns import QUERIES, filled, guess_kind, named
from competition.readers.archives import Source, data_folder
from competition.readers.columns import LINE, Column, Kind, SiblingTable, as_labels, type_columns
from competition.readers.header import name_key
from competition.readers.table import read_text
from models.errors import InputError, unknown


class Table:
    def __init__(self, source: Source, encoding: str) -> None:
        self.source = source
        self.text = read_text(source, (), encoding, extra=True)
        self.names = [name for name in self.text.cells.columns if name != LINE]
        if self.text.cells.is_empty():
            raise InputError(f"{source.label} has a header and no rows.")

    def spelling(self, name: str) -> str | None:
        """This table's own name for a column."""
        alike = (own for own in self.names if name_key(own) == name_key(name))
        return name if name in self.names else next(alike, None)

    def __getitem__(self, name: str) -> pl.Series:
        cells = self.text.cells.get_column(self.spelling(name) or name)
        return cells.alias(name if usable_name(name) else f" {name}")  # not a pattern to polars

    def typed(
        self, name: str, kind: Kind, empty: bool = True, beside: "Table | None" = None
    ) -> pl.Series:
        cells = self[name]
        columns = [Column(cells.name, kind, empty=empty)]
        other = beside[name].to_frame() if beside and beside.spelling(name) else pl.DataFrame()
        return type_columns(
            cells.to_frame(),
            columns,
            lambda row: f"{self.source.label}, line {self.text.cells[LINE][row]}",
            self.text.delimiter,
            SiblingTable(lambda: other, columns),
        ).to_series()


@dataclass(frozen=True)
class Tables:
    folder: Source
    train: Table
    test: Table | None
    sample: Table | None

    @classmethod
    def read(cls, path: Path, encoding: str) -> "Tables":
        folder, train = data_folder(path, Contest.train)
        tables = [file for file in folder.children() if ".csv" in file.entry.name.lower()]
        samples = (file for file in tables if named(file.entry.name, "sample.*|popular"))
        others = (file for file in tables if named(file.entry.name, "submission"))
        sample = folder.find(Contest.sample) or next(samples, None) or next(others, None)
        test = folder.find(Contest.test)
        return cls(
            folder,
            Table(train, encoding),
            Table(test, encoding) if test else None,
            Table(sample, encoding) if sample else None,
        )

    def known_at_test(self, name: str) -> bool:
        if self.test is None:
            return True
        return bool(self.test.spelling(name)) and len(filled(self.test[name])) > 0

    def chosen(self, name: str) -> str:
        if not (found := self.train.spelling(name)):
            raise unknown(f"column of {self.train.source.label}", name, self.train.names)
        return found

    def find_target(self) -> str:
        """The column that the test file lacks and, of several, the one that the sample asks for."""
        hidden = [name for name in self.train.names if not self.known_at_test(name)]
        pool = hidden or self.train.names
        asked = [own for name in self._sample_names() if (own := self.train.spelling(name)) in pool]
        usual = [name for name in pool if name.lower() in ("target", "label", "class", "y")]
        if asked and (hidden or len(asked) == len(self._sample_names())):
            return str(asked[-1])
        for found in (hidden, usual):
            if len(found) == 1:
                return found[0]
        raise InputError(
            f"{self.train.source.label}: the files do not show which column is the target. "
            f"Name it with --target: one of {', '.join(pool[:30])}."
        )

    def find_id(self, target: str) -> str | None:
        """The column that the sample submission lists, or else one that is named like an id."""
        names = [name for name in self.train.names if name != target and self.known_at_test(name)]
        if self.sample and len(self.sample.names) > 1:
            for name in names:
                if self.sample.spelling(name):
                    return name
            listed = set(self.sample[self.sample.names[0]])
            for name in names:
                if (
                    self.test
                    and len(listed) == len(self.test[name])
                    and listed == set(self.test[name])
                ):
                    return name
        ids = [name for name in names if named(name, "id|key|uuid|index|row")]
        ids.sort(key=lambda name: name.lower() != "id")
        return next((n for n in ids if n.lower() == "id" or self.train[n].is_unique().all()), None)

    def find_task(self, target: str) -> str:
        values = filled(self.train[target])
        distinct = values.n_unique()
        if as_labels(values).count() > 0.95 * len(values) and distinct < 10:
            return "binary"
        lists = self.list_length() > 1 and not values.str.contains(" ").any()
        if lists or (self.queries() and not values.str.contains(r"^-?\d*\.\d+$").any()):
            return "ranking"
        place = (
            f"{self.train.source.label}: the target {target!r} has {distinct:,} different values"
        )
        if distinct <= 2:
            raise InputError(f"{place}. Write them as 0 and 1, true and false, or yes and no.")
        task = "regression" if distinct > 20 and guess_kind(values) == "number" else "multiclass"
        raise InputError(
            f"{place}, which makes this a {task} task. Only binary and ranking ones are supported."
        )

    def queries(self) -> list[str]:
        """The columns that are named like a query and hold words."""
        names = (
            name for name in self.train.names if named(name, QUERIES) and not named(name, "id")
        )
        return [name for name in names if guess_kind(self.train[name]) not in ("time", "number")]

    def list_length(self) -> int:
        """The most items in a row of the sample submission."""
        if self.sample is None:
            return 0
        return int(self.sample[self.sample.names[-1]].str.count_matches(r"\S+").to_numpy().max())

    def _sample_names(self) -> list[str]:
        return self.sample.names if self.sample else []

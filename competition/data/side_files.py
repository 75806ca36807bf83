"""A side table's files, typed batch by batch into compact columns."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import polars as pl
from joblib import Parallel, delayed

from competition.core.parallel import cores
from competition.data.column_kinds import MAX_LEVELS, SECOND_ID, guess_kind
from competition.data.names import CODES, names_a
from competition.readers.batches import read_batches
from competition.readers.cells import BadCell, as_text, filled, is_readable, with_value
from competition.readers.columns import Column, Kind, type_columns
from competition.readers.header import name_key, usable_name
from competition.readers.raw import RawTable
from competition.readers.table import TableSource, read_header
from features.tables.linked import IS_TEST
from features.tables.lists import numbered
from models.errors import InputError, unknown

log = logging.getLogger("podium")
MAX_THREADS = 4  # each holds a batch as text
MAX_MARKERS = 3
MAX_NAMES = 100  # so few different texts are the names of types, and not prose
DATE_LIKE = r"(?:19|20)\d\d|\d[-/.]\w+[-/.]\d|[A-Z][a-z]{2}-\d\d"


@dataclass(frozen=True)
class SideFiles:
    """One table, which may be stacked from several files."""

    sources: tuple[TableSource, ...]
    test_sources: tuple[TableSource, ...] = ()  # what the test rows read in place of `sources`
    encoding: str = "utf-8"

    @cached_property
    def heads(self) -> list[RawTable]:
        """The first batch of each file."""
        return [next(read_batches(source, (), self.encoding)) for source in self.sources]

    @cached_property
    def cells(self) -> dict[str, pl.Series]:
        """The first rows of each column that can be read."""
        heads = [
            [column for column in head.cells if usable_name(column.name) and is_readable(column)]
            for head in self.heads
        ]
        tables = [pl.DataFrame([*map(as_text, head)] if heads[1:] else head) for head in heads]
        return pl.concat(tables, how="diagonal").to_dict()

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """What the first rows suggest. "id" is a row's own, which is no feature."""
        kinds = {name: _guess(cells) for name, cells in self.cells.items()}
        for columns in numbered(kinds).values():  # a list's last columns may be nearly empty
            first, *rest = columns.values()
            kinds |= {n: kinds[first] for n in rest if _values(self.cells[n]).n_unique() < 3}
        declared = (name for head in self.heads for name in head.categories if name in kinds)
        return kinds | dict.fromkeys(declared, "category")

    @cached_property
    def dates(self) -> frozenset[str]:
        """The columns of that kind. A glance rules most out, which is far quicker than `kinds`."""
        heads = {name: cells.drop_nulls().head(20).to_list() for name, cells in self.cells.items()}
        likely = (name for name, head in heads.items() if re.search(DATE_LIKE, str(head)))
        return frozenset(name for name in likely if _guess(self.cells[name]) == "time")

    def spelling(self, name: str) -> str:
        spellings = {name_key(own): own for own in self.cells} | {own: own for own in self.cells}
        if not (own := spellings.get(name, spellings.get(name_key(name)))):
            raise unknown(f"column of {self.sources[0].label}", name, self.cells)
        return own

    def read(self, kinds: Mapping[str, Kind], required: Sequence[str] = ()) -> pl.DataFrame:
        """Ids and categories are Categorical. An optional column with a bad cell is left out."""
        columns = [
            Column(n, kind, n in required, empty=True, words=True, numeric=True, local=True)
            for n, kind in kinds.items()
        ]
        parts, faulty = [], set[str]()
        for is_test, sources in enumerate((self.sources, self.test_sources)):
            marker = {IS_TEST: bool(is_test)} if self.test_sources else {}
            for source in sources:
                parts += [p.with_columns(**marker) for p in self._typed(source, columns, faulty)]
        parts = [part.drop(faulty, strict=False) for part in parts]
        return pl.concat(parts, how="diagonal_relaxed", rechunk=False)

    def _typed(
        self, source: TableSource, columns: list[Column], faulty: set[str]
    ) -> Iterator[pl.DataFrame]:
        # Hosts may spell the test file's header a little differently: id-01 for id_01.
        header = {_loose(name): name for name in read_header(source, encoding=self.encoding)}
        names = {header.get(_loose(c.name), c.name): c.name for c in columns}
        if len(names) < len(columns):
            names = {column.name: column.name for column in columns}
        own = [replace(column, name=name) for column, name in zip(columns, names, strict=True)]
        items = {name for family in numbered(names).values() for name in family.values()}
        batches = read_batches(source, own, self.encoding)
        first = next(batches)

        def typed(batch: RawTable) -> pl.DataFrame:
            table = []
            for column in (column for column in own if column.name in batch.cells):
                cells, hints = batch.cells[[column.name]], first.as_sibling([column])
                try:
                    values = type_columns(cells, [column], batch.place, batch.delimiter, hints)
                except InputError as error:
                    if column.required:
                        raise
                    if names[column.name] not in faulty:
                        log.warning("%s Until then the column is left out.", error)
                    faulty.add(names[column.name])
                    continue
                table.append(compact(values.to_series(), column.kind, column.name in items))
            return pl.DataFrame(table).rename(names, strict=False)

        yield typed(first)
        if second := next(batches, None):  # polars types a column on one thread
            threads = Parallel(min(cores(), MAX_THREADS), "threading", batch_size=1)
            yield from threads(map(delayed(typed), chain([second], batches)))


def compact(values: pl.Series, kind: Kind, is_item: bool = False) -> pl.Series:
    """In a list's numbered columns, a word such as NA marks the end of the list."""
    if kind not in ("id", "category"):
        return values
    return (with_value(values) if is_item else values).cast(pl.Categorical)


def _guess(cells: pl.Series) -> Kind:
    try:
        guess = guess_kind(cells)
    except BadCell:
        return "id"
    if guess.kind == "text" and cells.n_unique() <= MAX_NAMES:
        return "category"
    if guess.kind == "category" and _are_measurements(_values(cells).unique()):
        return "number"
    if guess.kind or guess == SECOND_ID:
        return guess.kind or "id"
    # The first rows all have one value, and later ones may differ.
    return "category" if _values(cells).cast(pl.Float64, strict=False).has_nulls() else "number"


def _are_measurements(values: pl.Series) -> bool:
    """Many numbers beside a few markers, as a weather table has M for missing and T for a trace."""
    is_number = values.cast(pl.Float64, strict=False).is_not_null()
    markers = values.filter(~is_number)
    is_few = 0 < len(markers) <= MAX_MARKERS and not markers.str.contains(r"\d").any()
    return is_few and is_number.sum() > MAX_LEVELS and not names_a(values.name, CODES)


def _values(cells: pl.Series) -> pl.Series:
    return with_value(filled(as_text(cells.head(20_000)))).drop_nulls()


def _loose(name: str) -> str:
    return name_key(name.replace("-", "_"))

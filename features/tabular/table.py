"""A frame's numbers, dates and categories as two matrices. No label is read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import polars as pl

from features.tabular.numbers import Array, Narrowing
from features.tabular.parts import date_parts, number_parts, text_statistics, word_parts

FEW_LEVELS = 12  # up to here, a category's code says all that its count or its parts could
MAX_SPLIT_LEVELS = 200_000  # above this, splitting the strings costs more than the model
MAX_NAME_WORDS = 6  # a text column with no more words on average holds names, which have parts


class Columns(Protocol):
    """Which columns of a frame are features, and of what kind."""

    @property
    def numbers(self) -> tuple[str, ...]: ...
    @property
    def dates(self) -> tuple[str, ...]: ...
    @property
    def categories(self) -> tuple[str, ...]: ...
    @property
    def text(self) -> tuple[str, ...]: ...
    @property
    def id(self) -> str | None: ...
    @property
    def time(self) -> str | None: ...
    @property
    def group(self) -> str | None: ...


@dataclass(frozen=True)
class Table:
    numbers: Array  # float32, with NaN for a gap
    codes: Array  # int32 levels of the categories; a gap is a level, and 0 is an unseen one

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Array) -> "Table":
        return Table(take(self.numbers, rows), take(self.codes, rows))


def take(matrix: Array, rows: Array) -> Array:
    """Some rows of a matrix, with each column contiguous in memory."""
    taken: Array = np.take(matrix.T, rows, axis=1).T
    return taken


def stack(columns: list[Array], rows: int, dtype: type = np.float32) -> Array:
    """The columns as a matrix in which each is contiguous."""
    return np.array(columns, dtype).reshape(len(columns), rows).T


class Levels:
    """The distinct values of a string column in alphabetical order, and how often each occurs."""

    def __init__(self, column: pl.Series) -> None:
        found = column.rename("value").value_counts().sort("value")
        self.values = found["value"]
        self.counts = np.append(1, found["count"].to_numpy())

    def codes(self, column: pl.Series) -> Array:
        levels = self.values.to_frame().with_row_index("code", offset=1)
        found = column.to_frame("value").join(
            levels, on="value", how="left", nulls_equal=True, maintain_order="left"
        )
        return found["code"].fill_null(0).to_numpy()


class TableEncoder:
    """Learns levels, counts and scales from `rows`, and drops constant and repeated features.

    The id gives only counts and parts, since new rows bring new values of it. The group gives its
    size, unless it is also listed as a category.
    """

    def __init__(self, rows: pl.DataFrame, columns: Columns) -> None:
        self.columns = columns
        self.keys = {columns.id} | ({columns.group} - set(columns.categories))
        self.strings = [*columns.categories, *columns.text]
        self.split = {name for name in self.strings if self._has_parts(rows[name], name)}
        self.levels: dict[tuple[str, int], Levels] = {}
        self.coded: list[tuple[str, int]] = []
        self.narrowings: dict[tuple[str, int], Narrowing] = {}
        seen: set[int] = set()
        for key, column in self._categories(rows):
            levels = Levels(column)
            repeated = levels.counts[levels.counts > 1].sum()
            if len(levels.values) > 1 and repeated > 0.02 * len(rows) and _is_new(column, seen):
                self.levels[key] = levels
                self.coded += [] if key[0] in self.keys else [key]
        for key, column in self._numbers(rows, self._codes(rows)):
            if (column.min() != column.max() or 0 < column.null_count() < len(column)) and _is_new(
                column, seen
            ):
                self.narrowings[key] = Narrowing(column.to_numpy())
        # The frame's column behind each column of the two matrices.
        self.number_sources = [name for name, _ in self.narrowings]
        self.code_sources = [name for name, _ in self.coded]
        self.sizes = [len(self.levels[key].counts) for key in self.coded]

    def transform(self, rows: pl.DataFrame) -> Table:
        codes = self._codes(rows)
        numbers = [
            self.narrowings[key].transform(column.to_numpy())
            for key, column in self._numbers(rows, codes)
            if key in self.narrowings
        ]
        coded = [codes[key] for key in self.coded]
        return Table(stack(numbers, len(rows)), stack(coded, len(rows), np.int32))

    def _has_parts(self, column: pl.Series, name: str) -> bool:
        if name in self.columns.text:
            words = column.cast(pl.String).str.count_matches(r"\S+").fill_null(0).to_numpy()
            if words.mean() > MAX_NAME_WORDS:
                return False
        return FEW_LEVELS < column.n_unique() <= MAX_SPLIT_LEVELS

    def _categories(self, rows: pl.DataFrame) -> Iterator[tuple[tuple[str, int], pl.Series]]:
        group = [self.columns.group] if self.columns.group else []
        for name in dict.fromkeys([*self.strings, *group]):
            column = rows[name].cast(pl.String)
            parts = [column]
            if name in self.split:
                parts += _by_level(column, word_parts)
                if name in self.keys:
                    parts += [part.cast(pl.String) for part in _by_level(column, number_parts)]
            yield from (((name, at), part) for at, part in enumerate(parts))

    def _codes(self, rows: pl.DataFrame) -> dict[tuple[str, int], Array]:
        found = self._categories(rows)
        return {key: self.levels[key].codes(part) for key, part in found if key in self.levels}

    def _numbers(
        self, rows: pl.DataFrame, codes: dict[tuple[str, int], Array]
    ) -> Iterator[tuple[tuple[str, int], pl.Series]]:
        columns = self.columns
        dates = [*columns.dates, *([columns.time] if columns.time else [])]
        group = [columns.group] if columns.group else []
        for name in dict.fromkeys([*columns.numbers, *dates, *self.strings, *group]):
            parts = [rows[name]] if name in columns.numbers else []
            if name in dates:
                parts += date_parts(rows[name])
            if name in columns.text:
                parts += text_statistics(rows[name].cast(pl.String))
            if name in self.split:
                parts += _by_level(rows[name].cast(pl.String), number_parts)
            for key, levels in self.levels.items():
                if key[0] == name and (name in self.keys or len(levels.values) > FEW_LEVELS):
                    parts.append(pl.Series(levels.counts[codes[key]]))
            for at, part in enumerate(parts):
                yield (name, at), part.cast(pl.Float64).fill_nan(None)


def _by_level(column: pl.Series, split: Callable[[pl.Series], list[pl.Series]]) -> list[pl.Series]:
    """`split(column)`, worked out once for each distinct value."""
    levels = Levels(column)
    places = levels.codes(column) - 1
    return [part.gather(places) for part in split(levels.values)]


def _is_new(column: pl.Series, seen: set[int]) -> bool:
    digest = hash(column.hash().to_numpy().tobytes())
    new = digest not in seen
    seen.add(digest)
    return new

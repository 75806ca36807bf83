"""A frame's numbers, dates and categories as two matrices. No label is read."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl

from features.arrays import Array
from features.codes import positions
from features.steps import DataStep
from features.tabular.numbers import Float32Caster
from features.tabular.parts import date_parts, number_parts, text_statistics, word_parts

FEW_LEVELS = 12  # up to here, a category's code says all that its count or its parts could
MAX_EXTRA_CELLS = 4_000_000  # rows times columns, for each kind of optional feature
MAX_ADDED_CELLS = 2 * MAX_EXTRA_CELLS  # the same for subsets, for digits and for shares
MAX_SPLIT_LEVELS = 200_000  # above this, splitting the strings costs more than the model
MAX_COMPARED = 12  # numbers that are compared with their group's
MAX_NAME_WORDS = 6  # a text column with no more words on average holds names, which have parts

Key = tuple[str, int]  # a column of the frame, and which of its parts


@dataclass(frozen=True)
class Table:
    numbers: Array  # float32, with NaN for a missing value
    codes: Array  # int32 levels of the categories; missing is a level, and 0 is an unseen one

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: Array) -> "Table":
        """Each column stays contiguous in memory."""
        return Table(np.take(self.numbers.T, rows, 1).T, np.take(self.codes.T, rows, 1).T)


def stack(columns: list[Array], rows: int, dtype: type = np.float32) -> Array:
    """The columns as a matrix in which each is contiguous."""
    return np.array(columns, dtype).reshape(len(columns), rows).T


class Levels:
    """The distinct values of a column in sorted order, and how often each occurs."""

    def __init__(self, column: pl.Series) -> None:
        counted = column.rename("value").value_counts().sort("value")
        self.values = counted["value"]
        self.counts = np.concatenate([[1], counted["count"].to_numpy()])

    def recur(self) -> bool:
        """Whether there are several values, and enough rows share one to learn from."""
        shared = self.counts[self.counts > 1].sum()
        return len(self.values) > 1 and bool(shared > 0.02 * self.counts.sum())

    def codes(self, column: pl.Series) -> Array:
        return positions(column, self.values) + 1


@dataclass
class TableEncoder(DataStep[Table]):
    """Numbers, the parts of dates and strings, and the codes and counts of categories.

    Constant and repeated features are dropped. The id gives only counts and parts, since new rows
    bring new values of it. The group gives its size, unless it is also listed as a category, and
    under the group split the statistics of the numbers that vary within it.

    Example:
        >>> rows = pl.DataFrame({"size": [1.5, None, 4], "plan": ["a", "b", "a"]})
        >>> table = TableEncoder().fit_transform(rows)
        >>> table.numbers.tolist(), table.codes.tolist()
        ([[1.5], [nan], [4.0]], [[1], [2], [1]])
    """

    pinned = True

    def _fit_transform(self, rows: pl.DataFrame) -> Table:
        roles = self.context.roles
        self.numbers, self.text = dict.fromkeys(roles.numbers), roles.text
        self.dates = [*roles.dates, *filter(None, [roles.time])]
        self.strings = [*roles.categories, *roles.text, *filter(None, [roles.group])]
        self.uncoded = {roles.id} | ({roles.group} - set(roles.categories))
        self.split = {
            name for name in (*roles.categories, *roles.text) if self._has_parts(rows[name])
        }
        self.group = roles.group
        self.compared = self._varying_in_groups(rows)
        self.levels: dict[Key, Levels] = {}
        self.casters: dict[Key, Float32Caster] = {}
        table = self._encode(rows, seen=set())
        coded = [key for key in self.levels if key[0] not in self.uncoded]
        self.sizes = [len(self.levels[key].counts) for key in coded]
        # The frame's column behind each column of the two matrices.
        self.number_sources = [name for name, _ in self.casters]
        self.code_sources = [name for name, _ in coded]
        return table

    def _transform(self, rows: pl.DataFrame) -> Table:
        return self._encode(rows, seen=None)

    def _encode(self, rows: pl.DataFrame, seen: set[int] | None) -> Table:
        """With `seen`, the hashes of the features kept so far, it also learns which to keep."""
        numbers, codes = [], []
        for name in dict.fromkeys([*self.numbers, *self.dates, *self.strings]):
            categories, values = self._parts(rows[name])
            if self.group and name in self.compared:
                values += _within_groups(rows[name], rows[self.group])
            for i, part in enumerate(categories):
                if seen is not None and (new := Levels(part)).recur() and _is_new(part, seen):
                    self.levels[name, i] = new
                if levels := self.levels.get((name, i)):
                    level = levels.codes(part)
                    if name not in self.uncoded:
                        codes.append(level)
                    if name in self.uncoded or len(levels.values) > FEW_LEVELS:
                        values.append(pl.Series(levels.counts[level]))
            for i, part in enumerate(values):
                part = part.cast(pl.Float64).fill_nan(None)
                if seen is not None and _varies(part) and _is_new(part, seen):
                    self.casters[name, i] = Float32Caster(part.to_numpy())
                if caster := self.casters.get((name, i)):
                    numbers.append(caster.transform(part.to_numpy()))
        return Table(stack(numbers, len(rows)), stack(codes, len(rows), np.int32))

    def _identity(self) -> Hashable:
        return super()._identity(), self._has_whole_groups()

    def _has_whole_groups(self) -> bool:
        """Then a group's labels are unknown, and only its other rows can describe it."""
        return self.context.splitter.name == "group"

    def _varying_in_groups(self, rows: pl.DataFrame) -> list[str]:
        """The numbers to compare with their group's. With a time, that would look ahead."""
        if not (self.group and self._has_whole_groups()) or self.context.roles.time:
            return []
        own = (name for name in self.numbers if name not in self.context.origins)
        own = (name for name in own if name not in self.context.target_encodings)
        groups = rows[self.group].n_unique()
        varying = (name for name in own if rows.n_unique([self.group, name]) > groups)
        return list(islice(varying, min(MAX_COMPARED, MAX_EXTRA_CELLS // (4 * len(rows)))))

    def _has_parts(self, column: pl.Series) -> bool:
        if column.name in self.text:
            words = column.cast(pl.String).str.count_matches(r"\S+").fill_null(0).to_numpy()
            if words.mean() > MAX_NAME_WORDS:
                return False
        return FEW_LEVELS < column.n_unique() <= MAX_SPLIT_LEVELS

    def _parts(self, column: pl.Series) -> tuple[list[pl.Series], list[pl.Series]]:
        """The categories and the numbers that one column holds."""
        name = column.name
        numbers = [column] if name in self.numbers else []
        if name in self.dates and not numbers:  # the time may be a plain number
            numbers += date_parts(column) if column.dtype.is_temporal() else [column]
        if name not in self.strings:
            return [], numbers
        strings = column.cast(pl.String)
        categories = [strings]
        numbers += text_statistics(strings) if name in self.text else []
        if name in self.split:
            levels = Levels(strings)  # each distinct value is split only once
            places = levels.codes(strings) - 1
            digits = [part.gather(places) for part in number_parts(levels.values)]
            categories += [part.gather(places) for part in word_parts(levels.values)]
            categories += digits if name in self.uncoded else []
            numbers += digits
        return categories, numbers


def _within_groups(values: pl.Series, groups: pl.Series) -> list[pl.Series]:
    """The group's mean, least and greatest value, and the row's rank in it."""
    value, has_group = pl.col("value"), pl.col("group").is_not_null()
    parts = (value.mean().cast(pl.Float32), value.min(), value.max(), value.rank())
    named = {str(i): pl.when(has_group).then(part.over("group")) for i, part in enumerate(parts)}
    return pl.DataFrame({"value": values, "group": groups}).select(**named).get_columns()


def _varies(column: pl.Series) -> bool:
    return column.min() != column.max() or 0 < column.null_count() < len(column)


def _is_new(column: pl.Series, seen: set[int]) -> bool:
    digest = hash(column.hash().to_numpy().tobytes())
    new = digest not in seen
    seen.add(digest)
    return new

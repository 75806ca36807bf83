"""Each column's role and gaps, how its test rows differ, and whether it gives the target away."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import polars as pl

from competition.core.dataset import Dataset
from competition.data.config import LISTS
from competition.data.infer.features import STRONG, LeakCheck, listed
from competition.data.sources import contest_columns, find_sources
from competition.readers.columns import Kind
from competition.readers.header import name_key
from competition.readers.table import read_header
from competition.tasks import TASKS
from features.arrays import Array
from features.codes import positions
from features.roles import ROW, Roles
from features.tabular.numbers import sample

BINS = 16
MIN_ROWS, MAX_ROWS, MAX_CELLS = 1_000, 50_000, 2_000_000  # of each side, for the drift
MIN_DRIFT = 0.25  # beyond chance, for a warning


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    role: str
    train: pl.Series
    test: pl.Series | None
    leak: str  # how well it predicts the target by itself, if that is suspiciously well
    rows: int  # how many of each side's rows the bins count

    @cached_property
    def shares(self) -> list[Array]:
        """For each side, the share of rows in each bin, with the empty cells last."""
        sides = [side for side in (self.train, self.test) if side is not None]
        sides = [self._measured(_sampled(side, self.rows)) for side in sides]
        both = pl.concat(sides)
        bins = _category_bins(both) if both.dtype == pl.String else _number_bins(both)
        parts = np.split(np.where(both.is_null().to_numpy(), BINS, bins), [len(sides[0])])
        return [np.bincount(part, minlength=BINS + 1) / len(part) for part in parts if len(part)]

    @cached_property
    def drift(self) -> float:
        """The share of the test rows that would have to change bins to match the training rows."""
        return float(np.abs(self.shares[0] - self.shares[-1]).sum() / 2)

    @property
    def has_drifted(self) -> bool:
        rows = min(len(self.train), len(self.train if self.test is None else self.test), self.rows)
        return bool(self.drift > MIN_DRIFT + np.sqrt(BINS / max(rows, 1)) / 2)

    def summary(self, column: pl.Series) -> str:
        """Of `train` or `test`."""
        values, words = self._measured(column).drop_nulls(), []
        if len(values) and values.dtype == pl.String:
            words.append(f"{values.n_unique():,} distinct")
            if column is self.test and (new := (~values.is_in(self.train.implode())).sum()):
                words.append(f"{percent(int(new) / len(column))} of rows new")
        elif len(values) and values.dtype.is_temporal():
            words.append(f"{values.dt.date().min()!s} to {values.dt.date().max()!s}")
        elif len(values):
            unit = " letters" if self.role == "text" else ""
            words.append(f"median {np.median(values.to_numpy()):,.6g}{unit}")
        if len(values) < len(column):
            words.append(f"{percent(1 - len(values) / len(column))} empty")
        return ", ".join(words)

    def _measured(self, column: pl.Series) -> pl.Series:
        return column.str.len_chars().replace(0, None) if self.role == "text" else column


def profiles(data: Dataset, known: Array | None = None) -> list[ColumnProfile]:
    """Suspected leaks first, and then by drift or gaps. `known` masks the rows to look at."""
    train, test = TASKS[data.contest.task].diagnostics.given_rows(data)
    y, roles = data.labels, data.contest.roles
    if known is not None:
        in_train, in_test = np.split(known, [len(train)])
        train, y = train.filter(in_train), y.filter(in_train)
        test = None if test is None else test.filter(in_test)
    role = _role_names(roles)
    kinds = {name: kind for key, kind in LISTS.items() for name in getattr(roles, key)}
    leaks = _leaks(data, train, y, kinds)
    rows = int(np.clip(MAX_CELLS // max(train.width, 1), MIN_ROWS, MAX_ROWS))
    tested = {} if test is None else test.to_dict()
    columns = [
        ColumnProfile(
            name, role.get(name, "value"), column, tested.get(name), leaks.get(name, ""), rows
        )
        for name, column in train.to_dict().items()
        if name not in (ROW, roles.id)
    ]

    def order(column: ColumnProfile) -> tuple[bool, bool, bool, float]:
        # The many features of side tables would crowd out the main table's own columns.
        is_joined, empty = column.name in data.origins, column.shares[0][-1]
        return not column.leak, not column.has_drifted, is_joined, -max(column.drift, empty)

    return sorted(columns, key=order)


def unused_columns(data: Dataset) -> str:
    """Of the training file. An inferred contest has notes on these, which say why."""
    contest = data.plain.contest
    if data.path is None or not (contest.path or contest.demo):
        return ""
    columns, source = contest_columns(contest), find_sources(contest, data.path).train
    named = [column.name for column in columns]
    read = {name_key(name) for name in (*named, contest.weight, contest.value) if name}
    header = read_header(source, columns, encoding=contest.encoding)
    return listed([name for name in header if name_key(name) not in read])


def _role_names(roles: Roles) -> dict[str, str]:
    """By column. One that has two roles gets the more special."""
    plain = {"text": roles.text, "number": roles.numbers, "category": roles.categories}
    plain |= {"date": roles.dates, "series": roles.series or (), "target": roles.targets}
    single = ("category", "query", "query_time", "group", "time", "id")
    special = {getattr(roles, role): role.replace("_", " ") for role in single}
    return {name: role for role, names in plain.items() for name in names} | special


def percent(share: float) -> str:
    """A few rows are not rounded to none, nor most of them to all."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def _leaks(
    data: Dataset, train: pl.DataFrame, y: pl.Series, kinds: dict[str, Kind]
) -> dict[str, str]:
    """The check of `podium init`, which here also covers side tables and the user's features."""
    task, columns = TASKS[data.contest.task], [column for column in train if column.name in kinds]
    if not columns:
        return {}
    check = LeakCheck.of(task, y.arr.first() if y.dtype == pl.Array else y, columns)
    scores = {column.name: check(column, kinds[column.name]) for column in columns}
    return {name: evidence for name, (score, evidence) in scores.items() if score >= STRONG}


def _sampled(column: pl.Series, rows: int) -> pl.Series:
    return column if len(column) <= rows else column.gather(_drawn(len(column), rows))


@cache
def _drawn(count: int, rows: int) -> pl.Series:
    return pl.Series(sample(np.arange(count), rows), dtype=pl.UInt32)


def _number_bins(column: pl.Series) -> Array:
    values = column.to_physical().to_numpy().astype(float)
    ordered = np.sort(values[np.isfinite(values)])
    # The outer bins take the outliers, which would otherwise squeeze all the rest into one.
    outliers = len(ordered) // 50
    low, high = ordered[[outliers, -1 - outliers]] if len(ordered) else (0, 0)
    return np.searchsorted(np.linspace(low, high, BINS + 1)[1:-1], values)


def _category_bins(column: pl.Series) -> Array:
    """The commonest values get a bin each, and the others share one."""
    counts = column.drop_nulls().rename("value").value_counts()
    commonest = counts.sort("count", "value", descending=True)["value"].head(BINS - 1)
    return positions(column, commonest) % BINS

"""How the test rows differ from the training rows, column by column."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from competition.core.dataset import Dataset
from features.arrays import Array
from features.codes import positions
from features.roles import ROW

BINS = 16


@dataclass(frozen=True)
class Drift:
    column: str
    train: str
    test: str
    # The share of rows in each bin, with the empty cells last.
    shares: tuple[Array, Array]

    @property
    def distance(self) -> float:
        """The share of the test rows that would have to change bins to match the training rows."""
        return float(np.abs(self.shares[0] - self.shares[1]).sum() / 2)


def drift(data: Dataset) -> list[Drift]:
    """The most changed column first."""
    if data.test is None:
        return []
    roles, drifts = data.contest.roles, []
    for name in data.train.columns:
        train, test = data.train[name], data.test[name]
        if name in roles.text:
            lengths = (text.str.len_chars().replace(0, None) for text in (train, test))
            drifts.append(_numeric(f"{name} (letters)", *lengths))
        elif name not in (ROW, roles.id):
            measure = _categorical if train.dtype == pl.String else _numeric
            drifts.append(measure(name, train, test))
    return sorted(drifts, key=lambda column: -column.distance)


def _numeric(name: str, train: pl.Series, test: pl.Series) -> Drift:
    both = pl.concat([train, test]).to_physical().cast(pl.Float64)
    values = both.drop_nulls().to_numpy()
    # The outer bins take the outliers, which would otherwise squeeze all the rest into one.
    low, high = np.quantile(values, [0.02, 0.98]) if len(values) else (0, 0)
    bins = np.searchsorted(np.linspace(low, high, BINS + 1)[1:-1], both.to_numpy())

    def summary(column: pl.Series) -> list[str]:
        if not column.count():
            return []
        if column.dtype.is_temporal():
            days = column.dt.date()
            return [f"{days.min()!s} to {days.max()!s}"]
        return [f"median {np.median(column.drop_nulls().to_numpy()):,.6g}"]

    return _drift(name, train, test, bins, summary(train), summary(test))


def _categorical(name: str, train: pl.Series, test: pl.Series) -> Drift:
    """The commonest values get a bin each, and the others share one."""
    both = pl.concat([train, test]).rename("value")
    counts = both.drop_nulls().value_counts().sort("count", "value", descending=True)
    bins = positions(both, counts["value"].head(BINS - 1)) % BINS
    new = (~test.is_in(train.drop_nulls().implode())).sum() / len(test)
    values = [f"{column.drop_nulls().n_unique():,} distinct" for column in (train, test)]
    return _drift(name, train, test, bins, values[:1], [values[1], f"{new:.0%} of rows new"])


def _drift(name: str, train: pl.Series, test: pl.Series, bins: Array, *texts: list[str]) -> Drift:
    shares, words = [], []
    for column, codes, text in zip((train, test), np.split(bins, [len(train)]), texts, strict=True):
        empty = column.is_null().to_numpy()
        shares.append(np.bincount(np.where(empty, BINS, codes), minlength=BINS + 1) / len(column))
        words.append(", ".join([*text, f"{empty.mean():.0%} empty"] if empty.any() else text))
    return Drift(name, words[0], words[1], (shares[0], shares[1]))

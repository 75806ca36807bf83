"""Predictions with the same numbers in every row: probabilities, or values."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from features.arrays import Array, average_ranks
from models.predictions.base import Points, Predictions

MAX_COMPARED = 200_000  # numbers of each part that a similarity is measured on
MIN_PROBABILITY = 1e-6  # of a class, under the logarithm


@dataclass(frozen=True)
class Dense(Predictions):
    """Predictions that are one array, `values`, with an entry or a row for each row."""

    similarity_measure = "rank correlation"

    values: Array

    def __len__(self) -> int:
        return len(self.values)

    @property
    def width(self) -> int:
        return 1 if self.values.ndim == 1 else int(self.values.shape[1])

    def with_values(self, values: Array) -> Self:
        return replace(self, values=values, ids=None)

    def take(self, rows: Array) -> Self:
        return self.with_values(self.values[rows])

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        return parts[0].with_values(np.concatenate([part.values for part in parts]))

    @classmethod
    def mean(cls, parts: Sequence[Self], weights: Sequence[float] | None = None) -> Self:
        values = np.average([part.values for part in parts], axis=0, weights=weights)
        return parts[0].with_values(values)

    def inverse_link(self, slope: float = 1.0, intercept: float = 0.0) -> Self:
        return self.with_values(slope * self.values + intercept)

    def to_ranks(self, points: Points) -> Self:
        """By each row's place among all rows."""
        places = len(self) + 1 - _ranks(self.values).reshape(self.values.shape)
        return self.with_values(points(places, len(self)))

    @classmethod
    def similarity(cls, parts: Sequence[Self]) -> Array:
        step = parts[0].values.size // MAX_COMPARED + 1
        ranks = np.array([_ranks(part.values[::step]).ravel() for part in parts])
        with np.errstate(invalid="ignore", divide="ignore"):  # a constant part is like no other
            return np.asarray(np.nan_to_num(np.corrcoef(ranks)))

    def covariance(self, other: Self) -> Array:
        first, second = (part.values - part.values.mean(axis=0) for part in (self, other))
        return np.asarray((first * second).reshape(len(self), -1).sum(axis=1))

    def agreement(self, y: pl.Series) -> Array:
        predicted, true = _ranks(self.values), _ranks(self.perfect(y))
        products = (predicted - predicted.mean(axis=0)) * (true - true.mean(axis=0))
        return np.asarray(products.sum(axis=1))

    @abstractmethod
    def perfect(self, y: pl.Series) -> Array:
        """The `values` that would be exactly right."""


@dataclass(frozen=True)
class Probabilities(Dense):
    """The predictions of a binary contest.

    Args:
        values: For each row, the probability of the positive class.
        labels: 0 or 1 for each row, where they were chosen apart from the probabilities.

    Example:
        >>> import numpy as np
        >>> from models.predictions import Probabilities
        >>> Probabilities(np.array([0.2, 0.9])).most_likely()
        array([0, 1])
    """

    labels: Array | None = field(default=None, kw_only=True, repr=False)

    def with_values(self, values: Array) -> Self:
        return replace(self, values=values, ids=None, labels=None)

    def take(self, rows: Array) -> Self:
        labels = None if self.labels is None else self.labels[rows]
        return replace(super().take(rows), labels=labels)

    @classmethod
    def mean(cls, parts: Sequence[Self], weights: Sequence[float] | None = None) -> Self:
        """Labels are decided by vote."""
        mean, votes = (
            super().mean(parts, weights),
            [p.labels for p in parts if p.labels is not None],
        )
        if len(votes) < len(parts):
            return mean
        return replace(mean, labels=(np.average(votes, 0, weights) >= 0.5).astype(np.int64))

    def link(self) -> Self:
        values = np.clip(self.values.astype(float), 1e-12, 1 - 1e-12)
        return self.with_values(np.log(values / (1 - values)))

    def inverse_link(self, slope: float = 1.0, intercept: float = 0.0) -> Self:
        return self.with_values(np.exp(-np.logaddexp(0, -(slope * self.values + intercept))))

    def by_class(self) -> Array:
        return np.stack([1 - self.values, self.values], axis=-1)

    def most_likely(self) -> Array:
        return (self.values >= 0.5).astype(np.int64) if self.labels is None else self.labels

    def perfect(self, y: pl.Series) -> Array:
        return y.to_numpy().astype(float)

    def to_frame(self) -> pl.DataFrame:
        return pl.DataFrame({"probability": self.values})

    @classmethod
    def from_tables(cls, tables: Mapping[str, pl.DataFrame], name: str) -> Self:
        return cls(tables[name]["probability"].to_numpy())


@dataclass(frozen=True)
class Columns(Dense):
    """`values` is rows by `columns`."""

    columns: tuple[str, ...]

    def to_frame(self) -> pl.DataFrame:
        return pl.DataFrame(dict(zip(self.columns, self.values.T, strict=True)))

    @classmethod
    def from_tables(cls, tables: Mapping[str, pl.DataFrame], name: str) -> Self:
        return cls(tables[name].to_numpy(order="c"), tuple(tables[name].columns))


@dataclass(frozen=True)
class ClassProbabilities(Columns):
    """The predictions of a multiclass contest.

    Args:
        values: Probabilities, rows by classes. Each row sums to 1.
        columns: The classes' labels.

    Example:
        >>> import numpy as np
        >>> from models.predictions import ClassProbabilities
        >>> ClassProbabilities(np.array([[0.3, 0.7]]), ("cat", "dog")).to_pandas()
           cat  dog
        0  0.3  0.7
    """

    def link(self) -> Self:
        return self.with_values(np.log(np.maximum(self.values, MIN_PROBABILITY)))

    def inverse_link(self, slope: float = 1.0, intercept: float = 0.0) -> Self:
        odds = np.exp(slope * (self.values - self.values.max(axis=1, keepdims=True)))
        return self.with_values(odds / odds.sum(axis=1, keepdims=True))

    def by_class(self) -> Array:
        return self.values

    def most_likely(self) -> Array:
        return np.asarray(self.values.argmax(axis=1))

    def to_ranks(self, points: Points) -> Self:
        """By each class's place in its row. A class with a probability of 0 has no place."""
        places = np.argsort(np.argsort(-self.values, axis=1, kind="stable"), axis=1) + 1
        scores = np.where(self.values > 0, points(places, self.width), 0)
        return self.with_values(scores / scores.sum(axis=1, keepdims=True))

    def hits(self, y: pl.Series, k: int) -> Array:
        """Which of the first k places holds the true class. The earlier class wins a tie."""
        codes = y.to_numpy()[:, None]
        true = np.take_along_axis(self.values, codes, 1)
        ahead = (self.values > true) | ((self.values == true) & (np.arange(self.width) < codes))
        return np.asarray((ahead.sum(axis=1, keepdims=True) == np.arange(k)) & (true > 0))

    def perfect(self, y: pl.Series) -> Array:
        return np.asarray(y.to_numpy()[:, None] == np.arange(self.width), dtype=float)


@dataclass(frozen=True)
class Values(Columns):
    """The predictions of a regression contest.

    Args:
        values: Rows by targets, each on the target's own scale.
        columns: The targets' names.

    Example:
        >>> import numpy as np
        >>> from models.predictions import Values
        >>> low, high = (Values(np.array([[price]]), ("price",)) for price in (10.0, 20.0))
        >>> Values.mean([low, high], weights=[3, 1]).values
        array([[12.5]])
    """

    def perfect(self, y: pl.Series) -> Array:
        return y.to_numpy().reshape(len(y), self.width)


def _ranks(values: Array) -> Array:
    """Each column's ranks from 1, with ties averaged, as a matrix."""
    return np.array([average_ranks(column) for column in values.reshape(len(values), -1).T]).T

"""What every kind of predictions can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Self

import polars as pl

from features.arrays import Array

if TYPE_CHECKING:
    import pandas as pd

# From places, counted from 1, and the number of places, to scores between 0 and 1.
Points = Callable[[Array, int], Array]


@dataclass(frozen=True)
class Predictions(ABC):
    """A model's predictions, one for each row. Each task has its own subclass.

    Attributes:
        ids: The rows' ids, if they are known: a struct if they have several columns.
            `to_pandas` puts them first.

    Example:
        >>> import numpy as np
        >>> import polars as pl
        >>> from models.predictions import Probabilities
        >>> both = Probabilities(np.array([0.2, 0.9]), ids=pl.Series("id", ["a", "b"]))
        >>> both.to_pandas()
          id  probability
        0  a          0.2
        1  b          0.9
    """

    kinds: ClassVar[dict[str, type["Predictions"]]] = {}  # by the name that a stored run records
    similarity_measure: ClassVar[str]

    ids: pl.Series | None = field(default=None, kw_only=True, repr=False, compare=False)

    def __init_subclass__(cls) -> None:
        cls.kinds[cls.__name__] = cls

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def width(self) -> int:
        """How many numbers a row holds."""

    @abstractmethod
    def take(self, rows: Array) -> Self: ...

    @classmethod
    def align(cls, parts: Sequence[Self]) -> list[Self]:
        """The same predictions in one shape."""
        return list(parts)

    @classmethod
    @abstractmethod
    def concat(cls, parts: Sequence[Self]) -> Self: ...

    @classmethod
    @abstractmethod
    def mean(cls, parts: Sequence[Self], weights: Sequence[float] | None = None) -> Self: ...

    def link(self) -> Self:
        """The predictions on the scale on which a stacker adds them, such as log odds."""
        return self

    @abstractmethod
    def inverse_link(self, slope: float = 1.0, intercept: float = 0.0) -> Self:
        """Undo `link`, after multiplying by `slope` and adding `intercept`."""

    @abstractmethod
    def to_ranks(self, points: Points) -> Self:
        """Scores that depend on the order alone."""

    @classmethod
    @abstractmethod
    def similarity(cls, parts: Sequence[Self]) -> Array:
        """Parts by parts, with 1 for equal predictions."""

    @abstractmethod
    def covariance(self, other: Self) -> Array:
        """Each row's term of the covariance with other predictions for the same rows."""

    @abstractmethod
    def agreement(self, y: pl.Series) -> Array:
        """For each row, how much it favours the true answer. A guess has a mean of zero."""

    @abstractmethod
    def to_frame(self) -> pl.DataFrame: ...

    def to_pandas(self) -> "pd.DataFrame":
        """One row a prediction, after the ids if they are known."""
        frame = self.to_frame()
        if self.ids is not None:
            ids = self.ids.struct.unnest() if self.ids.dtype == pl.Struct else self.ids.to_frame()
            frame = ids.hstack(frame)
        return frame.to_pandas()

    def to_tables(self, name: str) -> dict[str, pl.DataFrame]:
        """The tables that store it. Their names begin with `name`."""
        return {name: self.to_frame()}

    @classmethod
    @abstractmethod
    def from_tables(cls, tables: Mapping[str, pl.DataFrame], name: str) -> Self: ...


def concat(parts: Sequence[Predictions]) -> Predictions:
    """Predictions of one kind, one after another."""
    return type(parts[0]).concat(parts)


def mean(parts: Sequence[Predictions], weights: Sequence[float] | None = None) -> Predictions:
    """The weighted mean of predictions of one kind for the same rows."""
    return type(parts[0]).mean(parts, weights)

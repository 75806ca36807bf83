"""What a number's exact value says besides its size: how often it occurs, and its digits."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from features.arrays import Array
from features.steps import DataStep
from features.tabular.numbers import known
from features.tabular.table import FEW_LEVELS, MAX_ADDED_CELLS, Levels, stack

PLACES = 5  # after the leading digit, which says no more than the number's size
MAX_COLUMNS = 80


@dataclass
class Digits(DataStep[Array]):
    """The count and the digits of each number whose values recur.

    They show how a value was rounded, measured or generated, which no threshold on it can.

    Example:
        >>> rows = pl.DataFrame({"price": [*np.arange(1.0, 20), 4.5, 4.5, 12.25]})
        >>> Digits().fit_transform(rows)[-2:].tolist()  # count, ones, tenths, hundredths
        [[2.0, 4.0, 5.0, 0.0], [1.0, 2.0, 2.0, 5.0]]
    """

    def _fit_transform(self, rows: pl.DataFrame) -> Array:
        room = min(MAX_COLUMNS, MAX_ADDED_CELLS // len(rows))
        self.columns: dict[str, tuple[Levels, list[int]]] = {}
        for name in self.context.roles.numbers:
            if name in self.context.target_encodings or room <= 0:
                continue
            column = _finite(rows[name])
            levels = Levels(column)
            if len(levels.values) > FEW_LEVELS and Levels(column.drop_nulls()).recur():
                places = _varying_places(known(column.to_numpy()))[: room - 1]
                self.columns[name] = levels, places
                room -= 1 + len(places)
        return self._transform(rows)

    def _transform(self, rows: pl.DataFrame) -> Array:
        features = []
        for name, (levels, places) in self.columns.items():
            column = _finite(rows[name])
            features.append(levels.counts[levels.codes(column)].astype(np.float32))
            features += [_digit(column.to_numpy(), place) for place in places]
        return stack(features, len(rows))


def _finite(column: pl.Series) -> pl.Series:
    values = column.cast(pl.Float64)
    return values.set(~values.is_finite().fill_null(False), None)


def _varying_places(values: Array) -> list[int]:
    """The powers of ten at which the values have different digits."""
    leading = int(np.floor(np.log10(np.abs(values).max().clip(1e-30, 1e30))))
    places = range(leading - 1, leading - 1 - PLACES, -1)
    return [place for place in places if np.ptp(_digit(values, place))]


def _digit(values: Array, place: int) -> Array:
    # The small addition keeps 0.3, which is stored as 0.2999..., from losing its last digit.
    shifted = np.abs(values).clip(max=1e30) / 10.0**place + 1e-6
    return np.asarray(np.floor(shifted) % 10, np.float32)

"""Public holidays, where a column names countries."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from features.arrays import Array
from features.codes import distinct
from features.libraries import needed
from features.steps import DataStep

OFFSETS = range(-2, 10)  # days after a holiday. Its effect often lasts for a week.
MIN_COUNTRIES = 0.7  # the share of a column's values
MAX_DAYS = 20  # of one name in a year. Some countries list every Sunday.


@dataclass
class Holidays(DataStep[Array]):
    """For each of `OFFSETS`, whether the row's country had a public holiday so many days before.

    There are no columns unless a category names countries. Codes such as DE count only in a column
    that is called a country, since states have such codes too.

    Example:
        >>> from datetime import date
        >>> rows = pl.DataFrame({"land": ["France", "Spain"], "day": [date(2023, 7, 14)] * 2})
        >>> Holidays().fit_transform(rows)[:, OFFSETS.index(0)].tolist()
        [1.0, 0.0]
    """

    row_wise = True

    def _fit_transform(self, rows: pl.DataFrame) -> Array:
        roles = self.context.roles
        self.time = roles.time or next(iter(roles.dates), "")
        is_dated = bool(self.time) and rows[self.time].dtype.is_temporal()
        found = (name for name in roles.categories if is_dated and _names_countries(rows[name]))
        self.country = next(found, None)
        return self._transform(rows)

    def _transform(self, rows: pl.DataFrame) -> Array:
        if self.country is None:
            return np.zeros((len(rows), 0), np.float32)
        pairs, at = distinct(pl.DataFrame([rows[self.country], rows[self.time].dt.date()]))
        pairs, flags = pairs.with_row_index("_at"), np.zeros((len(pairs), len(OFFSETS)), np.float32)
        for (country,), own in pairs.drop_nulls().group_by(self.country):
            years = own[self.time].dt.year().unique().to_numpy()
            near = np.unique([years - 1, years, years + 1]).tolist()
            code = _code(str(country), self.country)
            days = [day for year in near for day in _holidays(code, year)] if code else []
            earlier = own[self.time].to_physical().to_numpy()[:, None] - np.array(OFFSETS)
            flags[own["_at"]] = np.isin(earlier, days)
        return flags[at]


def _names_countries(column: pl.Series) -> bool:
    values = column.drop_nulls().unique().cast(pl.String)
    if not 0 < len(values) <= 300 or not values.str.contains(r"^\pL{2}").all():
        return False
    return sum(bool(_code(value, column.name)) for value in values) >= MIN_COUNTRIES * len(values)


def _code(value: str, column: str) -> str | None:
    key = re.sub(r"[\W_]", "", value.casefold())
    is_trusted = len(key) > 3 or "countr" in column.casefold()
    return _codes().get(key) if is_trusted and key.isalpha() else None


@cache
def _codes() -> dict[str, str]:
    """Each country's code, by its name and by its codes."""
    with needed("holidays", "A forecast whose series may be named after countries"):
        from holidays.registry import COUNTRIES

    return {name.casefold(): names[1] for names in COUNTRIES.values() for name in names}


@cache
def _holidays(code: str, year: int) -> list[int]:
    """As days since 1970."""
    from holidays import country_holidays

    days = country_holidays(code, years=year, language="en_US")
    counts = Counter(days.values())
    rare = [day for day, name in days.items() if counts[name] <= MAX_DAYS]
    return pl.Series(rare, dtype=pl.Date).to_physical().to_list()

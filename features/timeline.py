"""The regular steps at which a forecast's series have their rows."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from features.arrays import Array
from features.codes import distinct
from features.periods import DAY, as_floats, period_of
from features.time_parts import as_datetimes, as_times, part_counts, part_units

# Rounding to the mean month gives each month its own step, whichever of its days stands for it.
WEEK, MONTH, YEAR = 7 * DAY, 30.436875 * DAY, 365.2425 * DAY
UNITS = {"year": YEAR, "month": MONTH, "week": WEEK, "day": DAY}
UNITS |= {"hour": DAY / 24, "minute": DAY / 1440, "second": 1e6}
EASTER_DAYS = 14  # before and after it, that each have a place of their own
MIN_EARLY = 0.02  # the share of test rows within the training period that shows own cut-offs


@dataclass(frozen=True)
class Timeline:
    """What makes a table a forecast.

    Args:
        time: The column of dates or numbers.
        series: The columns that name a series. A single series has none.
        frequency: The length of a step, such as "1 day" or "20 minutes". For numbers, a number.
        horizon: How many steps after its series' cut-off the furthest test row lies.
        zero: The time of step 0: a number, or microseconds since 1970.
        staggered: Whether each series has a cut-off of its own.
        parts: The columns that divide `time` further, as a month does a year.
        counts: How many values each part has. A time such as 202412 has one too.
        units: In place of `counts`, each part's unit, if the parts spell a date or a time on one.

    Example:
        >>> weeks = pl.DataFrame({"week": [10, 12, 14, 18]})
        >>> timeline = Timeline.measure(weeks[:3], weeks[3:], "week")
        >>> timeline.frequency, timeline.horizon, timeline.steps(weeks).tolist()
        ('2', 2, [-2.0, -1.0, 0.0, 2.0])
    """

    time: str
    series: tuple[str, ...] = ()
    frequency: str = "1 day"
    horizon: int = 1
    zero: float = 0.0
    staggered: bool = False
    parts: tuple[str, ...] = ()
    counts: tuple[int, ...] = ()
    units: tuple[str, ...] = ()

    @classmethod
    def measure(
        cls,
        train: pl.DataFrame,
        test: pl.DataFrame | None,
        time: str,
        series: tuple[str, ...] = (),
        frequency: str | None = None,
        horizon: int | None = None,
        parts: tuple[str, ...] = (),
    ) -> Self:
        """From the rows, as far as it is not given. With no test rows, a tenth of the history."""
        tables, names = [train] if test is None else [train, test], (time, *parts)
        values = [pl.concat([table[name].unique() for table in tables]) for name in names]
        units = part_units(values)
        counts = () if units else part_counts(values)
        timeline = cls(time, series, parts=parts, counts=counts, units=units)
        times = timeline.times(train).unique().drop_nulls().sort()
        first, last = period_of(as_floats(times, unit=1))
        timeline = replace(timeline, frequency=frequency or frequency_of(times), zero=last)
        distances = np.array([(last - first) / timeline.size / 10])
        if test is not None and test[time].count():
            timeline = replace(timeline, staggered=timeline._is_staggered(train, test))
            distances = timeline.since_cut_offs(train, test)[1]
        ahead = np.append(distances[distances >= 1], 1)
        # A time far beyond the others, such as one in 2099, stands for an unknown one.
        furthest = ahead[ahead <= 4 * np.quantile(ahead, 0.75, method="higher")].max()
        return replace(timeline, horizon=horizon or int(furthest))

    @property
    def size(self) -> float:
        """Of a step, in the unit of `zero`."""
        return step_size(self.frequency)

    @property
    def is_dated(self) -> bool:
        return self.frequency[-1].isalpha()

    @property
    def seasons(self) -> tuple[int, ...]:
        """The numbers of steps in a day, a week and a year. A year of days has whole weeks."""
        if not self.is_dated:  # the last part's cycle, such as 12 months
            lengths: tuple[float, ...] = self.counts[-1:]
        else:
            lengths = (DAY, WEEK, 52 * WEEK) if self.size <= WEEK else (YEAR,)
        counts = (round(length / self.size) for length in lengths)
        return tuple(count for count in counts if count > 1)

    def times(self, rows: pl.DataFrame) -> pl.Series:
        """Each row's date, or its time as one number."""
        columns = [rows[name] for name in (self.time, *self.parts)]
        if self.units:
            return as_datetimes(columns, self.units)
        if not self.counts and columns[0].dtype != pl.String:
            return columns[0]
        return pl.Series(as_times(columns, self.counts), nan_to_null=True)

    def steps(self, rows: pl.DataFrame) -> Array:
        """Each row's step as a float32, which is NaN if it has no time."""
        steps = (pl.Series(as_floats(self.times(rows), unit=1)) - self.zero) / self.size
        return steps.round().cast(pl.Float32).to_numpy()

    def since_cut_offs(self, train: pl.DataFrame, test: pl.DataFrame) -> tuple[Array, Array]:
        """The steps of the training and of the test rows, from their series' cut-offs."""
        known, tested = self.steps(train), self.steps(test)
        if not self.staggered:
            return known, tested
        keys, codes = distinct(pl.concat([rows.select(self.series) for rows in (train, test)]))
        own, asked = np.split(codes, [len(train)])
        last = np.full(len(keys), np.nan, np.float32)
        np.fmax.at(last, own, known)
        return known - last[own], tested - last[asked]

    def dates(self, steps: Array) -> pl.Series:
        return pl.Series(self.zero + steps * self.size).cast(pl.Int64).cast(pl.Datetime("us"))

    def calendar(self, steps: Array) -> dict[str, Array]:
        """Each step's place, from 0, in each cycle. Far from Easter, the place there is -1."""
        if self.size > WEEK or not self.is_dated:
            return {"year": steps % self.seasons[0]} if self.seasons else {}
        *short, year = self.seasons
        places = dict(zip(("week", "day"), (steps % count for count in short[::-1]), strict=False))
        dates, days = self.dates(steps), round(self.size / DAY)
        if self.size < DAY:
            weekend = (dates.dt.weekday() > 5).to_numpy()
            by_day = {"weekend": 2 * places["day"] + weekend} if "day" in places else {}
            return places | by_day | {"year": steps % year}
        month, day = (
            part.to_numpy().astype(int) - 1 for part in (dates.dt.month(), dates.dt.day())
        )
        weeks = dates.dt.week().to_numpy().clip(max=52) - 1
        places |= {"year": 31 * month + day if days == 1 else weeks, "month": day // days}
        after = _since_easter(dates) + EASTER_DAYS
        return places | {
            "easter": np.where(abs(after - EASTER_DAYS) <= EASTER_DAYS, after // days, -1)
        }

    def _is_staggered(self, train: pl.DataFrame, test: pl.DataFrame) -> bool:
        """Whether test rows within the training period still follow their own series' rows."""
        early = self.steps(test) <= 0
        if not self.series or early.mean() < MIN_EARLY:
            return False
        distances = replace(self, staggered=True).since_cut_offs(train, test)[1]
        return bool(np.mean(distances[early] > 0) > 0.5)


def step_size(frequency: str) -> float:
    """In microseconds, or a plain number as it is. Raises ValueError if it is neither."""
    match = re.fullmatch(rf"(\d+(?:\.\d+)?)?\s*(?:({'|'.join(UNITS)})s?)?", frequency)
    if not (frequency and match and float(match[1] or 1)):
        raise ValueError(
            'frequency must be like "1 day", "20 minutes" or "3 months" or, if the time is a '
            'number, like "1".'
        )
    return float(match[1] or 1) * UNITS.get(match[2], 1)


def frequency_of(times: pl.Series) -> str:
    """The usual distance between these times, which are distinct and in order."""
    gaps = np.diff(as_floats(times, unit=1))
    usual = float(np.quantile(gaps, 0.5, method="lower")) if len(gaps) else 1.0
    if not times.dtype.is_temporal():
        return np.format_float_positional(usual, 9, trim="-")
    for unit, size in UNITS.items():
        count, slack = round(usual / size), 2.5 * DAY if size >= MONTH and usual != 28 * DAY else 0
        if count and abs(usual - count * size) <= slack:
            return f"{count} {unit}{'s' if count > 1 else ''}"
    return f"{usual / 1e6:f} seconds"


def _since_easter(dates: pl.Series) -> Array:
    from dateutil.easter import easter

    years = dates.dt.year().clip(1583, 4099)
    sundays = {year: easter(year) for year in years.unique()}
    return (dates.dt.date() - years.replace_strict(sundays)).dt.total_days().to_numpy()

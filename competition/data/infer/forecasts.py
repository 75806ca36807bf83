"""Whether the test rows continue series of the training rows, and if so the keys that say how."""

import re

import numpy as np
import polars as pl

from competition.core.shift import are_later
from competition.data.config import Keys
from competition.data.infer.features import ConfigNotes, listed
from competition.data.infer.tables import Tables
from competition.data.names import CLOCK_PARTS, DATE_PARTS, YEARS, words
from competition.readers.categories import parse_categories
from competition.readers.cells import as_text
from features.codes import positions
from features.periods import as_floats
from features.series.keys import find_series, rows_of_some_steps
from features.time_parts import as_numbers, as_times, part_units
from features.timeline import Timeline
from models.errors import InputError

MIN_STEPS = 5
MIN_REGULAR = 0.9  # the share of the distances between times that are whole steps
MIN_FILLED_DATES, MIN_FILLED_NUMBERS = 0.25, 0.8  # shops close at night, but counters go on
MIN_FILLED_CELLS = 0.1
MIN_DIVIDED = 1.5  # the rows of a series that the last part must tell apart, on average
MIN_CONTINUED = 0.5  # the share of the test rows whose series has a history


def with_forecast(tables: Tables, keys: Keys, horizon: int | None, notes: ConfigNotes) -> Keys:
    """The keys, with `series`, `frequency` and `horizon` if the contest is a forecast."""
    given = keys.get("time", [])
    time = [given] if isinstance(given, str) else list(given)
    if not (tables.test or horizon) or ("split" in keys and not time):
        return keys
    known = [names for names in (_with_lone_year(tables, time), time) if names]
    # Where no time was found, each series may have a cut-off of its own.
    for names in [*known, *([date] for date in keys.get("dates", [])[:2] if not time)]:
        try:
            tried = (
                _timeline(tables, keys, one, horizon) for one in _spellings(tables, keys, names)
            )
            timeline = next(filter(None, tried), None)
        except InputError:  # loading reports it
            continue
        if timeline and (names in known or timeline.staggered or not tables.test):
            notes.add(_describe(timeline))
            notes.take_back(names)
            keys = keys | _time_keys(tables, keys, names, timeline)
            keys |= _codes_as_categories(tables, keys, timeline.series)
            keys = {key: value for key, value in keys.items() if value != []}
            keys |= {"series": list(timeline.series), "frequency": timeline.frequency}
            return keys | {"horizon": str(timeline.horizon)}
    return keys


def _with_lone_year(tables: Tables, time: list[str]) -> list[str]:
    """The time from its year on, if all training rows share a year, which is thus no feature.

    Without it, months would all have one length, and a test January would come first.
    """
    names = [name for name in tables.train.names if tables.test and tables.known_at_test(name)]
    years, months = _called(names, YEARS), _called(names, DATE_PARTS[0])
    if not (years and months) or (time and not _called(time[:1], "|".join(DATE_PARTS))):
        return []
    parts = list(dict.fromkeys([years[0], months[0], *time]))
    if tables.train[years[0]].n_unique() > 1 or any(map(tables.is_date, parts)):
        return []
    year, month, *rest = (as_numbers(pl.concat(tables.texts(name))) for name in parts)
    if not month.is_between(1, 12).any():  # such as 202401, which has its own year
        return []
    times = np.split(as_times([year, month, *rest]), [tables.train.size])
    return parts if are_later(*times) else []


def _called(names: list[str], pattern: str) -> list[str]:
    return [name for name in names if re.fullmatch(pattern, "".join(words(name)))]


def _spellings(tables: Tables, keys: Keys, names: list[str]) -> list[list[str]]:
    """The times to try, the finest first. Columns such as an hour may divide the one found.

    The files show only the parts that separate their rows, so the others are known by their names.
    """
    parts, others = names[:1], [*names, *keys.get("numbers", []), *keys.get("categories", [])]
    for pattern in CLOCK_PARTS if tables.is_date(names[0]) else (*DATE_PARTS, *CLOCK_PARTS):
        if not (found := [name for name in _called(others, pattern) if name not in parts]):
            break
        # Of two days, that of the month has more values than that of the week.
        parts.append(max(found, key=lambda name: tables.train[name].n_unique()))
    if len(parts) == 1:
        return [names]
    columns = _columns(tables, keys, parts)[0].get_columns()
    finer = [parts[:count] for count in range(len(parts), 1, -1) if part_units(columns[:count])]
    return finer if names in finer else [*finer, names]


def _time_keys(tables: Tables, keys: Keys, found: list[str], timeline: Timeline) -> Keys:
    """A date with parts is listed under `dates` too. What is no longer a part stays a feature."""
    time = [timeline.time, *timeline.parts]
    dates = [name for name in keys.get("dates", []) if name != timeline.time]
    dates += time[:1] if timeline.parts and tables.is_date(timeline.time) else []
    left = [name for name in found if name not in (*time, *keys.get("categories", []))]
    numbers = [*keys.get("numbers", []), *left]
    return {"numbers": numbers, "dates": dates, "time": time if timeline.parts else time[0]}


def _columns(tables: Tables, keys: Keys, names: list[str]) -> list[pl.DataFrame]:
    """A time's columns, in the training rows and in any test rows."""

    def column(name: str) -> list[pl.Series]:
        if name in keys.get("categories", []):  # such as week_12
            return tables.texts(name)
        return tables.typed(name, "time" if tables.is_date(name) else "number")

    by_table = zip(*map(column, names), strict=True)
    return [pl.DataFrame(dict(zip(names, table, strict=True))) for table in by_table]


def _timeline(tables: Tables, keys: Keys, names: list[str], horizon: int | None) -> Timeline | None:
    """`names` are the time, and any parts that divide it."""
    train, *tests = _columns(tables, keys, names)
    if train.n_unique() < MIN_STEPS:
        return None
    time, parts = names[0], tuple(names[1:])
    timeline = Timeline.measure(train, None, time, parts=parts)
    steps = timeline.steps(train)
    if not _is_regular(timeline, timeline.times(train)):
        return None
    some = rows_of_some_steps(steps)
    categories, numbers = (
        [name for name in keys.get(role, []) if name not in (keys.get("id"), *names)]
        for role in ("categories", "numbers")
    )
    rows = pl.DataFrame([tables.train[n].filter(some).alias(n) for n in (*categories, *numbers)])
    if (series := find_series(rows, steps[some], categories, numbers)) is None:
        return None
    train, *tests = (
        frame.with_columns(table.text(name).alias(name) for name in series)
        for frame, table in zip((train, *tests), (tables.train, tables.test), strict=False)
        if table
    )
    if timeline.units:  # an hour that a series has once a day is a covariate
        whole, coarser = (train.n_unique([*series, *one]) for one in (names, names[:-1]))
        if whole <= MIN_DIVIDED * coarser:
            return None
    if series:
        known = rows.select(parse_categories(as_text(rows[name])) for name in series).unique()
        asked = tests[0].select(series) if tests else known
        cells = len(known) * len(np.unique(steps[some]))
        if np.mean(positions(asked, known) >= 0) < MIN_CONTINUED:
            return None
        if len(rows) < MIN_FILLED_CELLS * cells:
            return None
    test = tests[0] if tests else None
    return Timeline.measure(train, test, time, series, timeline.frequency, horizon, parts)


def _codes_as_categories(tables: Tables, keys: Keys, series: tuple[str, ...]) -> Keys:
    """Among numbers, codes such as 12A would be read as missing, and their series as one."""
    numbers, codes = keys.get("numbers", []), []
    for name in (name for name in series if name in numbers):
        values = as_text(tables.train[name].unique())
        if values.cast(pl.Float64, strict=False).n_unique() < values.n_unique():
            codes.append(name)
    if not codes:
        return {}
    others = [name for name in numbers if name not in codes]
    return {"numbers": others, "categories": [*keys.get("categories", []), *codes]}


def _is_regular(timeline: Timeline, times: pl.Series) -> bool:
    gaps = np.diff(as_floats(times.unique().drop_nulls().sort(), unit=1)) / timeline.size
    is_whole = (abs(gaps - gaps.round()) < 0.3) & (gaps > 0.5)
    # The largest gap at either end may lead to a stray time.
    filled = len(gaps[1:-1]) / max(gaps[1:-1].sum(), 1)
    least = MIN_FILLED_DATES if timeline.is_dated else MIN_FILLED_NUMBERS
    return bool(is_whole.mean() >= MIN_REGULAR and filled >= least)


def _describe(timeline: Timeline) -> str:
    series = f"series by {listed(list(timeline.series))}" if timeline.series else "one series"
    steps = f"{timeline.horizon:,} step{'s' * (timeline.horizon > 1)}"
    length = "" if timeline.frequency == "1" else f" of {timeline.frequency}"
    return (
        f"This is a forecast of {series}, up to {steps}{length} "
        f"after {'their own cut-offs' if timeline.staggered else 'the training rows'}."
    )

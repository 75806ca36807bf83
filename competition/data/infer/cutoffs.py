"""Which column says when a main row is predicted, and which from when a side row is known."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import polars as pl

from competition.data.column_kinds import sample_rows
from competition.data.config import Keys
from competition.data.infer.keys import Keyed, Match
from competition.data.infer.tables import Tables
from competition.data.names import named, words
from competition.data.time_columns import MIN_UNIX_TIME
from competition.readers.cells import BadCell
from competition.readers.columns import Column, type_column
from features.arrays import Array
from features.periods import as_floats
from models.errors import InputError

MOMENTS = "date|time|timestamp|datetime|ts|epoch|at|when"
PERIODS = "day|week|month|year|period|step|t"
DURATIONS = "of|per|to|since|ago|left|total|num|n|count|avg|mean|spent|elapsed|taken|duration"
STARTS = "first|sign.*|join.*|since|regist.*|enrol.*|creat.*|open.*|start.*|activ.*"
BIRTHS = "birth.*|born|dob"
PLANS = (
    "end|ends|due|expir.*|until|deadline|maturity|limit|next|renew.*|estimated|expected|planned|"
    "promised|eta"
)
CUTOFFS = "cutoff|cut|snapshot|as|asof|predict.*|decision|ref|reference|obs|observation|current"
SERIAL_DAY = 40_000  # in 2009, as spreadsheets count
# Of the training keys whose log outlasts every test key's: their share, and the chance of that.
MAX_LATER_SHARE, MAX_CHANCE = 0.05, 1e-6


@dataclass(frozen=True)
class Cutoff:
    column: str | None = None
    is_date: bool = False
    times: Array | None = None
    forward: bool = False  # whether the test rows are later
    rows: Keyed | None = None  # the main table


def find_cutoff(main: Tables, keys: Keys, sides: Sequence[Keyed]) -> Cutoff:
    """The contest's time, else one of the rows' dates, else a time that a side table also has."""
    time = keys.get("time")
    if isinstance(time, list) and time[0] in keys.get("dates", []):  # a date and an hour
        time = time[0]
    if isinstance(time, str) and time not in keys.get("categories", []):
        return _cutoff(main, time, forward=True)
    dates = [_cutoff(main, name) for name in keys.get("dates", []) if not named(name, BIRTHS)]
    later = [_times(side, name) for side in sides for name in side.dates]
    dates = [date for date in dates if not _is_a_start(date, later)]
    if dates:
        return max(dates, key=_aptness)
    for name in filter(_names_a_time, keys.get("numbers", []) if time is None else []):
        cutoff = _cutoff(main, name)
        is_clear = named(name, CUTOFFS) or _median(cutoff.times) > MIN_UNIX_TIME
        if any(_like(name, side) or (is_clear and _alike(side, cutoff)) for side in sides):
            return cutoff
    return Cutoff(forward=time is not None)


def row_time(match: Match, cutoff: Cutoff) -> str | None:
    """A side table's column, if it has one. An InputError says why the table cannot be used."""
    side, is_lookup = match.side, match.is_lookup
    if cutoff.column in match.on or any(map(side.is_date, match.key)):
        return None  # its rows are matched by their time
    names = [name for name in side.cells if name not in match.key]
    names = [name for name in names if name not in rare_events(match, cutoff)]
    dates = [name for name in names if side.is_date(name) and not named(name, BIRTHS)]
    dates = [name for name in dates if not named(name, PLANS)] or ([] if is_lookup else dates)
    numbers = [name for name in names if not side.is_date(name) and _names_a_time(name)]
    numbers = [name for name in numbers if np.isfinite(_median(_times(side, name)))]
    if cutoff.column is None:
        if cutoff.forward and not is_lookup and (dates or numbers):
            raise InputError(f"{[*dates, *numbers][0]} cannot be compared with the rows' time")
        moments = [name for name in numbers if named(name, MOMENTS)]
        return None if is_lookup else _first(side, dates or moments)
    if cutoff.is_date:
        usable = dates or [name for name in numbers if _median(_times(side, name)) > MIN_UNIX_TIME]
    else:
        usable = _like(cutoff.column, side) or [n for n in _alike(side, cutoff) if n in numbers]
    if not (time := _first(side, usable)):
        if not is_lookup and dates:
            raise InputError(f"{dates[0]} is a date, and {cutoff.column} is not")
        if not is_lookup and (others := [n for n in numbers if _is_surely_a_time(side, n)]):
            raise InputError(f"{others[0]} cannot be compared with {cutoff.column}")
        return None
    return None if is_lookup and _is_known_anyway(match, time, cutoff) else time


def check_test_period(match: Match, time: str, training_rows: int) -> None:
    """Refuse a log that runs on for the training rows after it has ended for the test rows.

    With no cut-off to hide them, those later rows may tell the outcome.
    """
    rows = _last_times(match, time)
    train, test = (p.drop_nulls().unique() for p in (rows[:training_rows], rows[training_rows:]))
    if train.is_empty() or test.is_empty():
        return
    share = int((train["time"] > test["time"].max()).sum()) / len(train)
    if share > MAX_LATER_SHARE and (1 - share) ** len(test) < MAX_CHANCE:
        raise InputError(
            f"for {share:.0%} of the training rows its {time} goes on after the test rows' last, "
            "and the rows have no cut-off"
        )


def rare_events(match: Match, cutoff: Cutoff) -> tuple[str, ...]:
    """A lookup table's dates that most rows lack, as of a death. They may follow the cut-off."""
    dates = sorted(match.side.dates) if match.is_lookup and cutoff.is_date else []
    dates = [name for name in dates if name not in match.key and not named(name, PLANS)]
    return tuple(name for name in dates if np.isnan(_times(match.side, name)).mean() > 0.5)


def _cutoff(main: Tables, name: str, forward: bool = False) -> Cutoff:
    is_date = main.is_date(name)
    values = pl.concat(main.typed(name, "time" if is_date else "number"))
    return Cutoff(name, is_date, as_floats(values), forward)


def _aptness(date: Cutoff) -> tuple[bool, bool, float]:
    """A date that is named as a cut-off comes first, and a plan for the future last."""
    name = str(date.column)
    return not named(name, PLANS), named(name, CUTOFFS), _median(date.times)


def _is_a_start(date: Cutoff, side_times: list[Array]) -> bool:
    """A sign-up date, which the side rows follow, is not when the row is predicted."""
    is_later = (_median(times) > _median(date.times) for times in side_times)
    return named(str(date.column), STARTS) and bool(side_times) and all(is_later)


def _is_known_anyway(match: Match, name: str, cutoff: Cutoff) -> bool:
    """Whether a lookup table's time is never later than that of the main rows that it describes.

    It is then a copy of theirs, or the day on which a customer of several rows signed up.
    """
    assert cutoff.times is not None
    is_copy = words(name) == words(str(cutoff.column))
    if match.parent is not cutoff.rows or match.on[0] in match.parent.lists:
        return False
    last = _last_times(match, name)["time"].to_numpy()
    return (is_copy or not match.is_owned) and not (last > cutoff.times).any()


def _last_times(match: Match, name: str) -> pl.DataFrame:
    """Each parent row's key, and the latest `time` of its side rows."""
    keys, times = match.side.columns(*match.key), match.side.read({name: "time"})[name]
    last = keys.with_columns(time=as_floats(times)).fill_nan(None).group_by(keys.columns).max()
    return match.parent.columns(*match.on).join(last, keys.columns, "left", maintain_order="left")


def _names_a_time(name: str) -> bool:
    return named(name, f"{MOMENTS}|{PERIODS}") and not named(name, DURATIONS)


def _is_surely_a_time(side: Keyed, name: str) -> bool:
    """As a bare `period` or a spreadsheet's day number is. A `response_time` is none."""
    is_serial = bool(np.isclose(_median(_times(side, name)), SERIAL_DAY, rtol=0.25))
    return is_serial or all(named(word, f"{MOMENTS}|{PERIODS}") for word in words(name))


def _like(name: str, side: Keyed) -> list[str]:
    return [own for own in side.cells if words(own) == words(name) and not side.is_date(own)]


def _alike(side: Keyed, cutoff: Cutoff) -> list[str]:
    """The numbers that are named and sized like the main rows' time."""
    assert cutoff.column and cutoff.times is not None
    unit = MOMENTS if named(cutoff.column, MOMENTS) else "|".join(words(cutoff.column))
    names = [n for n in side.cells if _names_a_time(n) and named(n, unit) and not side.is_date(n)]
    return [name for name in names if (_times(side, name) >= np.nanmin(cutoff.times) / 2).any()]


def _first(side: Keyed, names: list[str]) -> str | None:
    """Of several dates, a row is known from the first that nearly all rows have."""

    def order(name: str) -> tuple[float, float]:
        times = _times(side, name)
        return round(float(np.isnan(times).mean()), 1), _median(times)

    return min(names, key=order, default=None)


def _times(side: Keyed, name: str) -> Array:
    """Of a sample of the rows."""
    with suppress(BadCell):
        column = Column(name, "time", empty=True, numeric=True, local=True)
        return as_floats(type_column(sample_rows(side.cells[name]), column))
    return np.array([np.nan])


def _median(times: Array | None) -> float:
    known = np.empty(0) if times is None else times[~np.isnan(times)]
    return float(np.median(known)) if len(known) else np.nan

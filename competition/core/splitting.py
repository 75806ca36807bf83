"""The Splitter for a contest's data: the named one, or the one that mirrors its test rows."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from competition.core.contest import Contest
from competition.core.duplicates import find_duplicates
from competition.core.shift import (
    ALL_NEW,
    NewValues,
    are_later,
    group_numbers,
    horizon_and_gap,
    new_share,
    since_cut_offs,
)
from features.arrays import Array
from features.given_splitters import GivenFolds
from features.roles import ROW
from features.splitters import FOLDS, Forward, Splitter, join_blocks
from features.time_parts import as_times
from features.timeline import Timeline
from models.errors import InputError, unknown

SPLITS = ("random", "group", "time", "matched")
OWN = "own-"  # in the name of a user's own folds, before their fingerprint
MAX_SCANNED_COLUMNS = 200


@dataclass(frozen=True)
class Splitting:
    """What the training and test rows show about how the host divided them."""

    contest: Contest
    train: pl.DataFrame
    labels: pl.Series
    test: pl.DataFrame | None
    own: dict[str, Splitter] = field(default_factory=dict)
    _made: dict[str, Splitter] = field(default_factory=dict)

    def splitter(self, name: str | None = None) -> Splitter:
        if name in self.own:
            return self.own[name]
        # A stored run may name own folds that are not at hand. Its report needs only a like rule.
        name = self.default if not name or name.startswith((OWN, f"time-{OWN}")) else name
        if name not in SPLITS:
            raise unknown("split", name, SPLITS)
        if name not in self._made:
            self._made[name] = self._forward() if name == "time" else self._dealt(name)
        return self._made[name]

    @cached_property
    def default(self) -> str:
        """The contest's own split if it has one, and the column for it. Else it is measured."""
        contest = self.contest
        available = {"time": self.times is not None, "group": contest.roles.group is not None}
        if available.get(contest.split, "split" in contest.keys):
            return contest.split
        if self.times is not None and are_later(*self.times):
            return "time"
        if not (new := self.new_values):
            return "random"
        whole = new.column.name == contest.roles.group and new.share >= ALL_NEW
        return "group" if whole else "matched"

    def held_out_column(self, split: str) -> str | None:
        """The column whose values, or some of them, that split holds out whole."""
        if split == "group":
            return self.contest.roles.group
        if isinstance(rule := self.own.get(split), GivenFolds) and not rule.forward:
            rows = pl.DataFrame({"group": self.groups, "fold": rule.test_fold})
            is_whole = rows.n_unique() == rows.n_unique("group")
            return self.contest.roles.group if is_whole else None
        if split == "random":
            return None
        if split == "matched":
            return self.new_values.column.name if self.new_values else None
        if self.timeline:
            return None
        rule = self.splitter(split)
        new = self._new_in_window(rule.times, rule.horizon) if isinstance(rule, Forward) else None
        return new.column.name if new else None

    @property
    def time_names(self) -> tuple[str, ...]:
        return self.contest.time_parts or tuple(filter(None, [self.contest.roles.time]))

    @cached_property
    def timeline(self) -> Timeline | None:
        contest, series = self.contest, self.contest.roles.series
        if series is None:
            return None
        time, *parts = self.time_names
        if not self.train[time].count():
            raise InputError(
                f"{contest.train} has no {time!r} in any row, and a forecast needs it."
            )
        given = contest.frequency, contest.horizon
        timeline = Timeline.measure(self.train, self.test, time, series, *given, tuple(parts))
        if timeline.is_dated != timeline.times(self.train.head(1)).dtype.is_temporal():
            kind, example = ("numbers", "1") if timeline.is_dated else ("dates", "1 day")
            raise InputError(f'{time!r} holds {kind}, so frequency must be like "{example}".')
        return timeline

    @cached_property
    def times(self) -> tuple[Array, Array] | None:
        """Of the training and the test rows. Series with their own cut-offs are aligned there."""
        if not (names := self.time_names):
            return None
        if self.timeline:
            later = self.train.clear() if self.test is None else self.test
            return self.timeline.since_cut_offs(self.train, later)
        tables = [self.train] if self.test is None else [self.train, self.test]
        times = as_times([pl.concat([table[name] for table in tables]) for name in names])
        train, test = times[: len(self.train)], times[len(self.train) :]
        group = self.contest.roles.group
        if group and self.test is not None and not are_later(train, test):
            series = group_numbers(pl.concat([table[group] for table in tables]))
            return since_cut_offs(train, test, series) or (train, test)
        return train, test

    @cached_property
    def groups(self) -> Array | None:
        group = self.contest.roles.group
        return group_numbers(self.train[group]) if group else None

    @cached_property
    def duplicates(self) -> NewValues | None:
        return find_duplicates(self.train, self.labels, self.test, self.contest.roles)

    @cached_property
    def new_values(self) -> NewValues | None:
        roles = self.contest.roles
        return self._newest([roles.query, *roles.dates, *roles.numbers, *roles.text])

    def _newest(self, others: list[str | None], latest: Array | None = None) -> NewValues | None:
        """Among the group, the categories and some other columns. A date counts by its day."""
        if self.test is None:
            return None
        roles, candidates = self.contest.roles, []
        names = [name for name in dict.fromkeys([roles.group, *roles.categories, *others]) if name]
        # Duplicates repeat every value, and are kept together anyway.
        duplicates = self.duplicates if latest is None else None
        originals = duplicates.column.unique().sort() if duplicates else None
        for name in names[:MAX_SCANNED_COLUMNS]:
            pair = self.train[name], self.test[name]
            train, test = (c.dt.date() if c.dtype == pl.Datetime else c for c in pair)
            if share := new_share(train if originals is None else train[originals], test, latest):
                candidates.append(NewValues(train, share))
        # A patient's height is as new as the patient, so near ties go to the earlier role. But a
        # hospital that is as new has far fewer values, and keeps the patients together too.
        most = max((new.share for new in candidates), default=0)
        sizes = [(new, new.column.n_unique()) for new in candidates if new.share > most - 0.1]
        return next((new for new, size in sizes if size < 2 * min(n for _, n in sizes)), None)

    def _dealt(self, name: str) -> Splitter:
        blocks = None
        if name == "group":
            if (blocks := self.groups) is None:
                raise self._lacks(name)
        elif name == "matched" and self.new_values:
            blocks = self.new_values.blocks()
        if duplicates := self.duplicates:
            first = duplicates.column.to_numpy() if self.test is None else duplicates.blocks()
            blocks = first if blocks is None else join_blocks(blocks, first)
        return Splitter(name, None if blocks is None else self._by_row(blocks))

    def _forward(self) -> Forward:
        if self.times is None:
            raise self._lacks("time")
        if self.timeline:
            return self._ahead(self.timeline.horizon, *self.times)
        (times, tested), rows = self.times, np.arange(len(self.train))
        periods = Forward(times=times).folds(rows, count=FOLDS).test_fold
        duplicates, roles = None, self.contest.roles
        if periods.max() >= 0:
            duplicates = find_duplicates(self.train, self.labels, self.test, roles, periods)
        if duplicates:  # all take the latest one's time, so that no label leaks back
            latest, first = times.copy(), duplicates.column.to_numpy()
            np.fmax.at(latest, first, times)
            times = latest[first]
        if not are_later(self.times[0], tested):
            return Forward(times=self._by_row(times))
        horizon, gap = horizon_and_gap(self.times[0], tested)
        new = self._new_in_window(times, horizon)
        blocks = self._by_row(new.blocks()) if new else None
        return Forward(times=self._by_row(times), horizon=horizon, gap=gap, blocks=blocks)

    def _ahead(self, horizon: int, steps: Array, tested: Array) -> Forward:
        """A forecast's windows lie as far from their training rows as the test rows do."""
        gap = float(np.min(tested, where=tested > 0, initial=np.inf)) - 1
        gap = gap if horizon / 10 < gap < horizon else 0.0
        times = self._by_row(np.where(steps > 0, np.nan, steps))  # a later one is a stray
        return Forward(times=times, horizon=horizon - gap, gap=gap, late=True)

    def _new_in_window(self, times: Array, horizon: float | None) -> NewValues | None:
        """Every period has some new groups, so groups are held out only on a clear excess."""
        new = self._newest([], times >= np.nanmax(times) - horizon) if horizon else None
        return new if new and new.share > 0.5 else None

    def _by_row(self, values: Array) -> Array:
        """Indexed by ROW, whose numbers are not consecutive in a sample of the rows."""
        rows = self.train[ROW].to_numpy()
        spread = np.zeros(rows.max() + 1, values.dtype)
        spread[rows] = values
        return spread

    def _lacks(self, name: str) -> InputError:
        return InputError(
            f"The {name} split needs a {name} column, and {self.contest.train} has none. "
            f'Name one in contest.toml, as {name} = "COLUMN".'
        )

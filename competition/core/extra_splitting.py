"""Which extra rows a fold may train on, under each of a contest's splits."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from competition.core.shift import group_numbers
from competition.core.splitting import Splitting
from features.arrays import Array
from features.codes import hash_rows
from features.pooled_splitter import PooledSplitter
from features.roles import ROW
from features.splitters import Folds, Forward
from features.time_parts import as_times
from models.errors import InputError


@dataclass(frozen=True)
class ExtraSplitting:
    own: Splitting  # of the contest's rows
    rows: pl.DataFrame  # the extra ones, without a user's features
    label: str  # their name in messages
    copies: Array  # for the contest's rows and then these, a number that copies share
    # A mask of the extra rows that are test rows. A model that labelled them had learnt from the
    # validation rows, so no fold may use them.
    pseudo: Array
    remade: int = 0  # how many rows at the end have pseudo-labels from this fold's own model
    _made: dict[str, PooledSplitter] = field(default_factory=dict)

    def splitter(self, name: str | None = None) -> PooledSplitter:
        rule = self.own.splitter(name)
        if rule.name not in self._made:
            self._made[rule.name] = PooledSplitter(
                name=rule.name,
                own=rule,
                first_extra=len(self.own.train),
                copies=self.copies,
                groups=self._groups(rule.name),
                times=self._times(rule) if isinstance(rule, Forward) else None,
            )
        return self._made[rule.name]

    def admitted(self, train: Array, valid: Array | None, split: str | None) -> Array:
        """A mask of the extra rows that may join these positions. The last fit validates none."""
        if valid is None:
            return np.ones(len(self.rows), bool)
        admitted = self.splitter(split).admits(self.rows[ROW].to_numpy(), train, valid)
        admitted &= ~self.pseudo
        admitted[len(admitted) - self.remade :] = True
        return admitted

    def in_any_fold(self, folds: Folds) -> Array:
        """A mask of the extra rows that have a part in the score."""
        admitted = [self.admitted(train, valid, folds.split) for train, valid in folds.splits()]
        return np.asarray(np.any(admitted, axis=0))

    @property
    def are_copies(self) -> Array:
        """A mask of the extra rows that repeat a training row."""
        own, extra = np.split(self.copies, [len(self.own.train)])
        return np.isin(extra, own)

    def _groups(self, split: str) -> Array | None:
        if not (name := self.own.held_out_column(split)):
            return None
        values = self._column(name, split, "Rows of other groups need values of their own.")
        return group_numbers(values.dt.date() if values.dtype == pl.Datetime else values)

    def _times(self, rule: Forward) -> Array:
        """An extra row takes the time of the contest's next row, on the scale of the folds."""
        assert self.own.times is not None
        count = len(self.own.train)
        remedy = "Rows from before the contest's may all have one early time."
        written = as_times([self._column(name, rule.name, remedy) for name in self.own.time_names])
        table = pl.DataFrame({"written": written, "series": 0}).with_row_index()
        own = table[:count].with_columns(time=self.own.times[0]).drop_nans().sort("written")
        roles = self.own.contest.roles
        if not own["time"].is_sorted() and (names := roles.series or (roles.group or "",))[0]:
            # Each series has a cut-off of its own.
            series = hash_rows(pl.DataFrame([self._column(name, rule.name, "") for name in names]))
            table = table.with_columns(series=series)
            own = own.with_columns(series=series[own["index"]])
        extra = table[count:].drop_nans().sort("written")
        found = extra.join_asof(
            own, on="written", by="series", strategy="forward", check_sortedness=False
        )
        times = np.append(rule.times, np.full(len(self.rows), np.nan))
        times[found["index"]] = found["time"].to_numpy()
        return times

    def _column(self, name: str, split: str, remedy: str) -> pl.Series:
        if not self.rows[name].count() and not self.pseudo.all():
            raise InputError(
                f"{self.label} has no {name!r}, by which the {split} split holds rows out, so its "
                f"rows could give the validation rows away. Add the column. {remedy}"
            )
        return pl.concat([self.own.train[name], self.rows[name]])

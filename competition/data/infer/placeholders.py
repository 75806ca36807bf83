"""Columns that vary in the training rows and hold one filler value in all test rows."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from competition.data.infer.tables import Tables
from competition.data.names import words
from competition.readers.cells import NO_VALUE, with_value
from competition.readers.columns import Kind
from models.errors import InputError

PLACEHOLDER = re.compile(
    r"(?i)(?:0|-1|-9+|9{2,})(?:\.(?:0|9+))?|[\W_]+"
    r"|\W*(?:false|no|x+|unk|unknown|undefined|unspecified|unavailable|none|null|n/?[ad]|nil"
    r"|(?:not?|missing)[ _](?:available|applicable|known|set|given|data|value)|missing|hidden"
    r"|masked|redacted|withheld|removed|pending|tb[acd]|placeholder|dummy|blank|empty)\W*"
    r"|(?:0000-00-00|0001-01-01|1899-12-3[01]|(?:19[07]0|2100)-01-01|[29][09]99-12-31).*"
)
CALENDAR = (
    "(?:is)?(?:year|yr|quarter|season|month|mnth|week|weekend|weekday|dayofweek|dow|day|hour)"
)
CHANCE = 0.001  # a run of equal test values that is less likely than this needs another cause


@dataclass(frozen=True)
class Placeholders:
    tables: Tables
    kinds: dict[str, Kind]

    def find(self, name: str, strong: bool = False) -> str | None:
        """The placeholder that fills this column of the test rows, if there is one.

        It is a usual one such as 0 or "unknown" or, in a `strong` predictor, any value.
        """
        test = self.tables.test
        if test is None or _varies(test[name]):
            return None
        tested = with_value(test.text(name)).drop_nulls()
        if tested.n_unique() != 1:
            return None
        written: str = tested[0]
        before, after = self._values(name)
        value = after.drop_nulls()[0]
        word_for_number = self.kinds[name] in ("number", "time") and not re.search(r"\d", written)
        usual = word_for_number or PLACEHOLDER.fullmatch(str(value))
        if not usual and (not strong or name in self._times):  # such as the next year
            return None
        if before.dtype.is_float() and before.max() == value - 1:  # week 99 follows week 98
            return None
        if value == "no" and (before == "no").any() and "yes" not in before:  # as in SE, NO, DK
            return None
        same = before == value
        share = same.sum() / max(same.count(), 1)
        if share ** (len(tested) - 1) > CHANCE:
            return None
        if share > 0 and re.fullmatch(CALENDAR, "".join(words(name))):  # weekday 0 is a Monday
            return None
        # A holiday flag is 0 for weeks on end, in the training period too.
        stretches = (_longest_stretch(same, times) for times in self._times.values())
        return None if any(rows >= len(tested) / 2 for rows in stretches) else written

    def _values(self, name: str) -> list[pl.Series]:
        """The training and test values. Typed if possible, so that $0.00 and 00:00 are both 0."""
        if self.kinds[name] in ("number", "time"):
            with suppress(InputError):
                if (typed := self.tables.typed(name, self.kinds[name]))[1].count():
                    return typed
        return [with_value(cells).str.to_lowercase() for cells in self.tables.texts(name)]

    @cached_property
    def _times(self) -> dict[str, pl.Series]:
        """The training values of each column by which the test rows are later."""
        times = {}
        for name in (name for name, kind in self.kinds.items() if kind in ("time", "number")):
            before, after = self._values(name)
            if before.dtype != pl.String and before.count():
                filler = PLACEHOLDER.fullmatch(str(after[0])) and after.n_unique() == 1
                if not filler and (after >= before.max()).sum() >= 0.9 * len(after):
                    times[name] = before
        return times


def _varies(cells: pl.Series) -> bool:
    """A quick look at the first cells, which rules out most columns."""
    values = {str(cell).strip().lower() for cell in cells.head(100).to_list()}
    return len(values - {"", *NO_VALUE}) > 1


def _longest_stretch(same: pl.Series, times: pl.Series) -> int:
    """The most rows in a period throughout which `same` is true."""
    rows = pl.DataFrame({"same": same, "time": times}).drop_nulls()
    instants = rows.group_by("time").agg(pl.col("same").all(), pl.len()).sort("time")
    stretches = instants.with_columns(stretch=pl.col("same").rle_id()).filter("same")
    return max(stretches.group_by("stretch").agg(pl.col("len").sum())["len"], default=0)

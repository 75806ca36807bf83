"""Whether two columns of two tables hold the same key, by their names and by their values."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
import polars as pl

from competition.data.column_kinds import sample_rows
from competition.data.names import CODES, IDS, QUANTITIES, named, names_a, words
from competition.readers.categories import without_float_ending
from competition.readers.cells import as_text, filled, with_value

NEARLY_UNIQUE = 0.95
MIN_SHARED, MIN_SHARED_NUMBERS = 10, 20  # distinct values that are no coincidence
MAX_KEY_BYTES = 200
GENERIC = f"{IDS}|no|nr|nbr|num|number|code|ref"


class Evidence(IntEnum):
    NONE = 0
    POSSIBLE = 1  # the values fit, as any two counters' would
    PART = 2  # the names agree, but the column alone is no key
    LIKELY = 3
    CLEAR = 4


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column that may be a key."""

    name: str
    table: str
    cells: pl.Series  # of a large table, the first rows
    is_date: bool
    leads: bool  # whether it is the table's id, or else its first column

    @cached_property
    def sample(self) -> pl.Series:
        """Some of its distinct values."""
        return key_text(sample_rows(self.cells)).drop_nulls().unique()

    @cached_property
    def values(self) -> pl.Series:
        return key_text(self.cells.unique()).drop_nulls()

    @cached_property
    def may_be_key(self) -> bool:
        """Fractions and prose are none."""
        first = key_text(self.cells.drop_nulls().head(200))
        odd = first.str.contains(r"^-?\d*\.\d+$") | (first.str.len_bytes() > MAX_KEY_BYTES)
        return odd.sum() <= len(first) / 10 and len(self.sample) > 1

    @cached_property
    def is_unique(self) -> bool:
        return len(self.values) >= NEARLY_UNIQUE * self.cells.count()

    @cached_property
    def is_generic(self) -> bool:
        """Whether its name, such as `id`, does not say what it identifies."""
        return all(named(word, GENERIC) for word in words(self.name))

    @cached_property
    def is_named_as_key(self) -> bool:
        leads = self.leads and not named(self.name, QUANTITIES)
        is_code = named(self.name, "id") or names_a(self.name, f"{CODES}|{IDS}")
        return leads or self.is_generic or is_code

    @cached_property
    def nouns(self) -> set[str]:
        """What it identifies: store_id names a store, and so does the id of stores.csv."""
        own = [word for word in words(self.name) if not named(word, GENERIC)] or words(self.table)
        return {word.removesuffix("id").rstrip("eisy") for word in own}

    @cached_property
    def span(self) -> tuple[float, float]:
        numbers = self.values.cast(pl.Float64, strict=False).drop_nulls().to_numpy()
        return (numbers.min(), numbers.max()) if len(numbers) else (np.nan, np.nan)


def evidence(on: Candidate, key: Candidate) -> Evidence:
    """That a side table's `key` matches its parent's column `on`."""
    same_name = _letters(on.name) == _letters(key.name)
    if on.is_date and key.is_date:
        # A date is the key of a calendar. In a log it is the time of an event.
        is_calendar = key.is_unique or (same_name and len(key.values) >= len(key.cells) / 10)
        return Evidence.LIKELY if is_calendar and (same_name or key.leads) else Evidence.PART
    if on.is_date or key.is_date:
        return Evidence.NONE
    if same_name and not key.is_generic and (key.is_named_as_key or on.leads):
        return Evidence.CLEAR
    if not (key.is_named_as_key or key.is_unique or on.leads):
        return Evidence.PART if same_name else Evidence.NONE
    shared = on.sample.filter(on.sample.is_in(key.values.implode()))
    if _is_no_coincidence(shared, on, key):
        return Evidence.CLEAR
    if same_name and not key.is_generic:
        return Evidence.PART
    if shared.is_empty() or named(on.name, QUANTITIES):
        return Evidence.NONE
    if same_name and not key.is_unique:  # a table's own id would not repeat
        return Evidence.CLEAR
    if on.is_generic and not on.is_unique:  # nor is this one its table's own
        return Evidence.POSSIBLE
    if not same_name and (key.nouns <= on.nouns or (on.is_generic and on.nouns <= key.nouns)):
        return Evidence.CLEAR
    if len(shared) < MIN_SHARED or not (on.is_named_as_key and key.is_named_as_key):
        return Evidence.NONE
    # Any two counters overlap. They count only if they end together, and no name speaks against it.
    tolerance = 0.03 * (on.span[1] - on.span[0])
    same_range = np.allclose(on.span, key.span, rtol=0, atol=tolerance)
    names_allow = on.is_generic or key.is_generic or on.nouns & key.nouns
    if same_range and names_allow:
        return Evidence.LIKELY
    return Evidence.POSSIBLE if same_range or names_allow else Evidence.NONE


def _is_no_coincidence(shared: pl.Series, on: Candidate, key: Candidate) -> bool:
    """Whether many values are shared, and are words or codes, or else scattered numbers."""
    numbers = shared.cast(pl.Int64, strict=False)
    is_common = len(shared) >= min(len(on.sample), len(key.values)) / 10
    if numbers.has_nulls():
        codes = shared.str.contains(r"\pL.*\d|\d.*\pL").sum()
        return is_common and (len(shared) >= MIN_SHARED or codes >= 3)
    if len(shared) < MIN_SHARED_NUMBERS or (numbers % 5 == 0).sum() > len(numbers) / 2:
        return False
    # By chance, the numbers next to the parent's would be found just as often.
    following = (on.sample.cast(pl.Int64, strict=False) + 1).cast(pl.String)
    return following.is_in(key.values.implode()).sum() < len(shared) / 2


def key_text(cells: pl.Series) -> pl.Series:
    return without_float_ending(with_value(filled(as_text(cells))))


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))

"""What kind of values a column holds, by its name and its cells. The target plays no part."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import polars as pl

from competition.data.names import CODES, IDS, QUANTITIES, TEXTS, named, names_a
from competition.readers.cells import BOOLEANS, as_text, filled, with_value
from competition.readers.columns import COMPACT_DATE, Kind
from competition.readers.durations import are_durations
from competition.readers.numbers import are_gaps, stray_words
from competition.readers.times import are_periods
from features.arrays import Array
from features.tabular.parts import WORD

SAMPLE_ROWS = 20_000
MIN_ROWS = 20  # among fewer, values may all differ by chance
MAX_LEVELS = 10  # so few numbers, mixed with words, are levels such as 0, 1, 2 and "more"
MIN_CODE = 10_000  # smaller whole numbers are codes only if their name says so
DATE = (
    r"(?:\w{3,9},? )?(?:\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|\d{1,4}/\d\d?/\d\d?"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?, \d{4})(?:[T ,].{0,5}\d:\d.{0,50})?"
    r"|\w{3} \w{3} +\d\d? \d\d:\d\d:\d\d(?: \S+)? \d{4}"
)
COMPACT_TIME = rf"{COMPACT_DATE}T\d{{6}}Z?"
SERIAL = r"[\w-]*\d[\w-]*|[0-9a-fA-F-]{6,}"  # id_0042, a hash or a UUID
UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"


@dataclass(frozen=True)
class ColumnGuess:
    kind: Kind | None  # None if there is nothing to learn from
    why: str = ""  # why not
    code: bool = False  # whole numbers that look like codes, though that alone does not settle it


SECOND_ID = ColumnGuess(None, "it is an id, with a different value in each row")


def sample_rows(cells: pl.Series) -> pl.Series:
    return cells if len(cells) <= SAMPLE_ROWS else cells.gather(_rows(len(cells)))


@lru_cache(maxsize=4)
def _rows(size: int) -> pl.Series:
    return pl.Series(np.random.default_rng(0).choice(size, SAMPLE_ROWS, replace=False)).sort()


def guess_kind(cells: pl.Series) -> ColumnGuess:
    if cells.dtype.is_float():  # in NumPy, which is quicker over thousands of short columns
        first = cells.head(100).to_numpy()
        first = first[np.isfinite(first)]
        if (first != np.floor(first)).any() and np.ptp(first) > 0:
            return ColumnGuess("number")
    if cells.dtype != pl.Object and cells.head(100).n_unique() < 2 and cells.n_unique() < 2:
        return ColumnGuess(None, "all training rows have the same value")
    if cells.dtype in (pl.Datetime, pl.Date):
        return ColumnGuess("time")
    if cells.dtype in (pl.Duration, pl.Time):
        return ColumnGuess("number")
    values = as_text(sample_rows(cells.drop_nulls()))
    numbers = values.cast(pl.Float64, strict=False)
    if numbers.has_nulls():
        values = filled(values).drop_nulls()
        known = with_value(values).drop_nulls()
        if known.is_empty() or known.is_in(list(BOOLEANS)).all():
            return ColumnGuess("category")
        if _mostly(known, DATE) or _mostly(known, COMPACT_TIME):
            return ColumnGuess("time")
        # A product may be 2024-01, and a dilution 1:20.
        if _mostly(known, r".*\d.*") and not names_a(cells.name, f"{CODES}|ratio"):
            if are_periods(known):
                return ColumnGuess("time")
            if are_durations(known):
                return ColumnGuess("number")
        words = stray_words(known)
        if not _are_numbers(known.filter(~words), known.filter(words)):
            return _guess_words(cells, values)
        values = known.filter(~words)
        numbers = values.cast(pl.Float64, strict=False)
    if numbers.has_nulls():  # prices and the like, unless they are codes such as R1 and R2
        return ColumnGuess("category" if _mostly(values, r"[Rr](?:\d\d?|0\d+)") else "number")
    return _guess_numbers(values, numbers.to_numpy())


def has_parts(cells: pl.Series) -> bool:
    """Whether values such as 0002_01 have a part that many share, but not all."""
    values = sample_rows(as_text(cells).drop_nulls())
    if not _mostly(values, r"\w+(?:[-_/:|.]\w+)+") or _mostly(values, UUID):
        return False
    parts = values.str.extract_all(r"[^-_/:|.]+")
    counts = (parts.list.get(i, null_on_oob=True).n_unique() for i in (0, 1, -1))
    return any(1 < count < 0.9 * len(values) for count in counts)


def _are_numbers(numbers: pl.Series, words: pl.Series) -> bool:
    if words.is_empty():
        return True
    if numbers.n_unique() <= MAX_LEVELS:
        return len(words) <= max(1, len(numbers) / 100) and are_gaps(words, len(numbers))
    # A few misspelt numbers are a fault, which a note should name.
    return are_gaps(words, len(numbers)) or len(words) <= len(numbers) / 10


def _guess_numbers(values: pl.Series, numbers: Array) -> ColumnGuess:
    name, numbers = values.name, numbers[np.isfinite(numbers)]
    if not len(numbers) or (numbers != np.floor(numbers)).any():
        return ColumnGuess("number")
    distinct, counts = np.unique(numbers, return_counts=True)
    if distinct[0] > 19e6 and _mostly(values, COMPACT_DATE) and named(name, "date|day|time|dt"):
        return ColumnGuess("time")
    if len(distinct) == len(numbers) > MIN_ROWS:
        return SECOND_ID if names_a(name, IDS) else ColumnGuess("number")
    if len(distinct) <= 2:
        return ColumnGuess("number")
    padded = values.str.contains(r"^0\d+$").any() and not named(name, QUANTITIES)
    if padded or (names_a(name, CODES) and len(distinct) <= 0.9 * len(numbers)):
        return ColumnGuess("category")
    # Codes are large, repeat, and unlike prices are seldom round.
    code = (
        distinct[0] >= -1
        and np.median(numbers) >= MIN_CODE
        and len(distinct) <= len(numbers) / 2
        and (distinct % 10 == 0).mean() < 0.3
        and not named(name, QUANTITIES)
    )
    # A measurement has values that occur once, where a short list of codes has next to none.
    if code and len(distinct) <= len(numbers) / 5 and (counts == 1).mean() < 0.1:
        return ColumnGuess("category")
    return ColumnGuess("number", code=bool(code))


def _guess_words(cells: pl.Series, values: pl.Series) -> ColumnGuess:
    """Labels repeat. What does not is prose, or a name, or an id."""
    distinct = values.n_unique()
    length = values.head(2000).str.count_matches(WORD).to_numpy().mean()
    if length >= 2 and (named(cells.name, TEXTS) or length >= 12) and distinct > MAX_LEVELS:
        return ColumnGuess("text")
    if distinct <= min(50, len(values) / 2):
        return ColumnGuess("category")
    whole = as_text(cells).drop_nulls()
    whole = whole.filter(whole != "")
    single = whole.is_unique().sum() / len(whole)
    if length >= 2 and single > (0.05 if length >= 4 else 0.2):
        return ColumnGuess("text")
    if single < 0.95 or len(values) <= MIN_ROWS or has_parts(values):
        return ColumnGuess("category")
    if _mostly(values, SERIAL) or names_a(cells.name, IDS):
        return SECOND_ID
    return ColumnGuess("text")  # addresses, formulas or sequences, whose pieces tell something


def _mostly(values: pl.Series, pattern: str) -> bool:
    return values.head(2000).str.contains(f"^(?:{pattern})$").sum() > 0.9 * min(len(values), 2000)

"""The parts of dates, of strings such as `B/0/P`, and of prose."""

import polars as pl

# Scripts that are written without spaces between words.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
# A word has a letter, so `location 12` is one. Scripts without spaces have two characters to one.
WORD = rf"[{UNSPACED}]{{1,2}}|[^\s{UNSPACED}]*[\p{{L}}--[{UNSPACED}]][^\s{UNSPACED}]*"
# Ends the name of a copy of local times that serves only to order rows.
UTC_SUFFIX = " (order in UTC)"


def date_parts(column: pl.Series) -> list[pl.Series]:
    """The time itself, and its place in each cycle of the calendar."""
    date = column.cast(pl.Datetime("us")).dt
    days = date.epoch("ms") / 86_400_000
    if column.name.endswith(UTC_SUFFIX):
        return [days]
    return [
        days,
        date.year(),
        date.month(),
        date.day(),
        date.weekday(),
        date.ordinal_day(),
        date.hour(),
        date.minute(),
    ]


def word_parts(values: pl.Series) -> list[pl.Series]:
    """The first, second and last run of letters: a deck, a title, a surname."""
    words = values.str.extract_all(r"[\p{L}\p{M}]+").list
    return [words.get(i, null_on_oob=True) for i in (0, 1, -1)]


def number_parts(values: pl.Series) -> list[pl.Series]:
    """The first and the last run of digits."""
    runs = values.str.extract_all(r"[0-9]+(?:\.[0-9]+)?").list
    return [runs.get(i, null_on_oob=True).cast(pl.Float64) for i in (0, -1)]


def text_statistics(texts: pl.Series) -> list[pl.Series]:
    """Length in characters and in words, and the shares of capitals, digits and punctuation."""
    length = texts.str.len_chars()
    kinds = (r"\p{Lu}", r"\d", r"\p{P}")
    shares = [texts.str.count_matches(kind) / (length + 1) for kind in kinds]
    return [length, texts.str.count_matches(r"\S+"), *shares]

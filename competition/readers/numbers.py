"""Numbers and prices as people write them."""

import math
import re
from collections.abc import Iterable

import polars as pl

from competition.readers.cells import (
    BOOLEANS,
    FormatHint,
    as_text,
    filled,
    no_hint,
    only,
    refuse,
    shown,
    with_value,
)
from competition.readers.durations import are_durations, durations_as_seconds

CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|(?i:R|Rs\.?|kr\.?|zł|ZAR|USD|EUR|GBP|CHF|CAD|AUD|INR|JPY))"
NUMBER = (
    rf"^(?<before>[-+(]?\s*(?:{CURRENCY}\s*)?[-+(]?)"
    r"(?<digits>[0-9.,](?:[0-9.,'’\s]*[0-9.,])?)(?<power>[eE][-+]?[0-9]+)?"
    rf"(?<after>\s*(?:{CURRENCY}|%)?\)?)$"
)
LIKE_NUMBER = rf"(?s)^(?:(?:{CURRENCY}|\PL).*)?\d"
LIKE_THOUSANDS = r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$"
CLEAR_DECIMAL = re.compile(rf"(?m)^(?!{LIKE_THOUSANDS}).*\.")
OTHER_SIGNS = dict(zip("−＋，－．０１２３４５６７８９", "-+,-.0123456789", strict=True))
MAX_WORD_SHARE, MAX_MISSPELT_SHARE = 0.05, 0.01
MIN_NUMBERS = 10  # among so many, one misspelt number is a missing value


def _spelling(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands}'’\s][0-9]{{3}})+"
    lakhs = rf"[1-9][0-9]?(?:[{thousands}][0-9]{{2}})+[{thousands}][0-9]{{3}}"
    return rf"^(?:(?:[0-9]+|{grouped}|{lakhs})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)$"


def parse_numbers(
    cells: pl.Series, delimiter: str, hint: FormatHint, empty: bool, words: bool = False
) -> pl.Series:
    """From cells of any type. `empty` and `words` are those of a Column."""
    dtype = cells.dtype
    if dtype == pl.Float64 or dtype.is_integer() or dtype == pl.Boolean:
        numbers = cells.cast(pl.Float64)
    elif dtype.is_numeric() or dtype == pl.Duration:
        # By way of text, a Float32's 0.1 stays 0.1, and does not become 0.10000000149.
        numbers = as_text(cells).cast(pl.Float64)
    else:
        text = as_text(cells)
        numbers = text.cast(pl.Float64, strict=False)
        if numbers.null_count() > text.null_count():
            text = filled(text)
            if empty and are_durations(text):  # a target's would be submitted as seconds
                text, delimiter, hint = durations_as_seconds(text, hint), ",", no_hint
            text = _without_words(text, empty, words)
            numbers = text.cast(pl.Float64, strict=False)
        if numbers.null_count() > text.null_count() or _all_like_thousands(text):
            numbers = _spelt(with_value(text), delimiter, hint).alias(cells.name)
    if math.isfinite(numbers.sum()):
        return numbers
    if not empty:
        refuse(cells, numbers.is_infinite(), "is not a finite number. Correct it.")
    return only(numbers, numbers.is_finite())


def _without_words(cells: pl.Series, few: bool, every: bool) -> pl.Series:
    """True is 1 and NA is null. So are a `few` other words, or `every` one."""
    words = stray_words(cells)
    if every or (few and are_gaps(cells.filter(words), cells.count() - int(words.sum()))):
        cells = only(cells, ~words)
    odd = cells.filter(cells.cast(pl.Float64, strict=False).is_null()).unique()
    markers = odd.filter(with_value(odd).is_null())
    return only(cells, ~cells.is_in(markers.implode())).replace(BOOLEANS)


def holds_plain_numbers(cells: Iterable[str], whole: bool) -> bool:
    """Whether a column's first cells have unambiguous decimal points, or are `whole` numbers."""
    text = "\n".join(cells)
    if re.search(r"[^-+.0-9eE\n]|(?m:^[-+.]+$)", text):
        return False
    return bool(CLEAR_DECIMAL.search(text)) or (whole and "." not in text)


def stray_words(cells: pl.Series) -> pl.Series:
    """Which cells hold something that is neither a finite number nor a sign for no value."""
    plain = cells.cast(pl.Float64, strict=False).is_finite().fill_null(False)
    stray = ~plain & cells.is_not_null()
    if not stray.any():
        return stray
    odd = with_value(cells.filter(stray).unique()).drop_nulls()
    words = odd.filter(~odd.is_in(list(BOOLEANS)))
    if words.str.contains(LIKE_NUMBER).any():  # splitting is slow, and words and codes need none
        words = words.filter(~_split(words)["valid"])
    return stray & cells.is_in(words.implode())


def are_gaps(words: pl.Series, numbers: int) -> bool:
    """Whether these cells, among so many numbers, stand for missing values.

    One with a digit, such as 12k, more likely is a number that is misspelt.
    """
    misspelt = words.str.contains("^[^#]*[0-9]").sum()  # #DIV/0! is a word
    few = len(words) <= max(2, MAX_WORD_SHARE * numbers) or words.n_unique() == 1
    allowed = max(1, MAX_MISSPELT_SHARE * numbers) if numbers >= MIN_NUMBERS else 0
    return numbers > 0 and few and misspelt <= allowed


def shows_decimal_comma(cells: pl.Series) -> bool:
    if cells.dtype != pl.String or not cells.str.contains(",", literal=True).any():
        return False
    return bool(_split(cells.unique())[","].any())


def _all_like_thousands(cells: pl.Series) -> bool:
    """Whether every point could be a thousands mark. The first rows mostly show that it is not."""
    for part in (cells.head(100), cells):
        dotted = part.filter(part.str.contains(".", literal=True))
        if not dotted.str.contains(LIKE_THOUSANDS).all():
            return False
    return len(dotted) > 0


def _split(cells: pl.Series) -> pl.DataFrame:
    """The parts of NUMBER. The columns "." and "," tell which cells need that decimal mark."""
    text = (
        cells.str.replace_many(OTHER_SIGNS)
        # A dash for no cents: in 1.200,- it shows the decimal mark, and 1200,- needs none.
        .str.replace(r"([.,][0-9]{3}[.,])[-–—]{1,2}([^0-9]*)$", "${1}00${2}")
        .str.replace(r"([0-9])[.,][-–—]{1,2}([^0-9]*)$", "${1}${2}")
        # Accounting programs put the minus last: 8.1- or 8,10- €.
        .str.replace(r"^(.*[0-9]\s*\p{Sc}?)-(\s*\p{Sc}?)$", "-${1}${2}")
    )
    parts = text.str.extract_groups(NUMBER).struct.unnest()
    before, digits, _, after = parts.get_columns()
    point = digits.str.contains(_spelling(".", ",")).fill_null(False)
    comma = digits.str.contains(_spelling(",", ".")).fill_null(False)
    signed = (before.str.count_matches(r"[-+(]") <= 1) & (
        before.str.contains(r"\(") == after.str.contains(r"\)")
    )
    return parts.with_columns(
        (point & ~comma).alias("."),
        (comma & ~point).alias(","),
        valid=(point | comma) & signed,
        either=digits.str.extract("([.,])").zip_with(point & comma, pl.Series([""])).fill_null(""),
        money=(before + after).str.contains(CURRENCY).fill_null(False),
    )


def _spelt(cells: pl.Series, delimiter: str, hint: FormatHint) -> pl.Series:
    parts = _split(cells)
    refuse(
        cells,
        cells.is_not_null() & ~parts["valid"],
        "is not a number. Write it like 1200.5, or leave it empty.",
    )
    before, digits, power, after = parts.get_columns()[:4]
    mark = _decimal_mark(cells, parts, delimiter, hint)
    plain = digits.str.replace_all(f"[^0-9{mark}]", "")
    numbers = (plain.str.replace(",", ".") + power.fill_null("")).cast(pl.Float64)
    numbers = only(-numbers, before.str.contains("[-(]")).fill_null(numbers)
    return only(numbers / 100, after.str.contains("%")).fill_null(numbers)


def _shown_mark(parts: pl.DataFrame) -> str | None:
    """The decimal mark that some cell needs. $1,200 is twelve hundred in any file."""
    if parts[","].any() != parts["."].any():
        return "," if parts[","].any() else "."
    return "." if (parts["money"] & (parts["either"] == ",")).any() else None


def _decimal_mark(cells: pl.Series, parts: pl.DataFrame, delimiter: str, hint: FormatHint) -> str:
    either, money = parts["either"], parts["money"]
    _refuse_mixture(cells, parts[","], parts["."])
    mark = _shown_mark(parts)
    if mark and parts[mark].any():
        # 99,50 does not make 4,000 a four, as 0,125 would.
        sure, grouped = parts[mark], either == mark
        if not (sure & parts["digits"].str.contains(f"[{mark}][0-9]{{3}}")).any():
            thousands_likely = mark == "," and delimiter != ";" and grouped.sum() >= sure.sum()
            _refuse_mixture(cells, sure, grouped if thousands_likely else grouped & money)
        return mark
    if mark is None and (either != "").any():
        other = _split(hint())
        mark = _shown_mark(other) or _mark_beside_thousands(pl.concat([parts, other]))
    if mark != ",":
        refuse(
            cells,
            (either == ".") & (money | (mark is None and delimiter == ";")),
            "could hold a decimal mark or a thousands mark, and no row settles which. "
            "Write it without a thousands mark, or with another number of decimals.",
        )
    return mark or ("," if delimiter == ";" else ".")


def _mark_beside_thousands(parts: pl.DataFrame) -> str | None:
    """Beside 950, 1.200 is twelve hundred. As decimals they would be 950.000, or else 1.2."""
    digits, either = parts["digits"], parts["either"]
    marked = digits.filter(either != "")
    bare = digits.filter((either == "") & (digits != "999"))  # which may mark a missing value
    signs = set(either.filter(either != ""))
    if len(signs) == 1 and marked.str.ends_with("0").any() and bare.str.len_chars().max() == 3:
        return "," if signs == {"."} else "."
    return None


def _refuse_mixture(cells: pl.Series, *kinds: pl.Series) -> None:
    rarer, common = sorted(kinds, key=lambda rows: rows.sum())
    if rarer.any():
        refuse(
            cells,
            rarer,
            f"has another decimal mark than rows such as {shown(cells.filter(common)[0])} seem to "
            "have. Use one throughout, and no thousands mark: 1200.5.",
        )

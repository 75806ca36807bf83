"""Times in ISO forms and as spreadsheets spell them."""

import re
from contextlib import suppress
from datetime import date

import numpy as np
import polars as pl

from competition.readers.cells import (
    FormatHint,
    as_text,
    filled,
    only,
    refuse,
    rewritten,
    with_value,
)

MONTHS = "january february march april may june july august september october november december"
MONTH_NUMBERS = {
    name[:length]: str(number)
    for number, name in enumerate(MONTHS.split(), 1)
    for length in (3, 4, len(name))
}
# All are matched against lower case.
TIME = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?(?<date>.+?)"
    r"(?:(?:t|,?\s+(?:at\s+)?)(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})"
    r"(?::(?<second>[0-9]{2})(?:[.,](?<fraction>[0-9]+))?)?\s*(?<half>[ap]\.?m\.?)?"
    r"\s*(?:z|utc|gmt)?(?:(?<sign>[-+])(?<hours>[01]?[0-9]):?(?<minutes>[0-5][0-9])?)?)?$"
)
# Rewritten in that form: 20240305t093000, Twitter's mar 05 09:30:00 +0100 2024, and Java's zone.
REWRITES = {
    r"^(\d{8}t\d\d)(\d\d)(\d\d)": "${1}:${2}:${3}",
    r" (\d\d:\d\d:\d\d(?: \S+)?) (\d{4})$": " ${2} ${1}",
    r"([-+]\d\d:\d\d|z)\[[\w/]+\]$": "${1}",
}
YEAR, DAY = r"(?<year>[0-9]{4}|[0-9]{2})", r"(?<day>[0-9]{1,2})(?:st|nd|rd|th)?"
CLEAR_DATES = (
    r"^(?<year>[0-9]{4})[-/.](?<month>[0-9]{1,2}|[a-z]+)[-/.](?<day>[0-9]{1,2})$",
    r"^(?<year>(?:19|20)[0-9]{2})(?<month>[0-9]{2})(?<day>[0-9]{2})$",
    rf"^{DAY}\.?[-/\s]*(?<month>[a-z]+)\.?,?[-/\s]*{YEAR}$",
    rf"^(?<month>[a-z]+)\.?[-/\s]+{DAY},?[-/\s]+{YEAR}$",
)
EITHER_ORDER = rf"^(?<one>[0-9]{{1,2}})[-/.](?<two>[0-9]{{1,2}})[-/.]{YEAR}$"
# Months, quarters and weeks, each of which is read as its first day.
FULL_YEAR = "(?P<year>(?:19|20)[0-9]{2})"
MONTH = f"(?P<month>0?[1-9]|1[0-2]|{'|'.join(MONTH_NUMBERS)})"
PERIODS = (
    rf"{FULL_YEAR}(?:[-/ ]|[- ]?m){MONTH}",
    rf"{MONTH}(?:[-/]|\.?,? ){FULL_YEAR}",
    rf"(?P<short>{'|'.join(MONTH_NUMBERS)})-[0-9]{{2}}",  # jan-24, as a spreadsheet saves a month
    rf"{FULL_YEAR}[-/ ]?q(?P<quarter>[1-4])",
    rf"q(?P<quarter>[1-4])[-/ ]?{FULL_YEAR}",
    rf"{FULL_YEAR}[-/ ]?w(?P<week>0?[1-9]|[1-4][0-9]|5[0-3])",
    rf"{FULL_YEAR}-{MONTH}-(?P<day>[0-9]{{2}})/[-0-9]{{10}}",  # a week, as pandas writes it
)
OFFSET = r"(?i):[0-9]{2}[.,0-9]*[ a-z.]*[-+][0-9]|t[0-9]{6}[-+]"
SERIAL_EPOCH = 25_569  # a spreadsheet's number for 1 January 1970
FIRST_YEAR = 69  # two-digit years from here on are in the 1900s
MIN_YEARS = 10  # different ones, to show where a column's century begins
MAX_YEAR_GAP = 10  # between the years on either side of FIRST_YEAR, if they run on across it
ABSURD_YEARS = 10  # a spread of dates that rules out a reading, if another needs half or less
REMEDY = "Write it like 2011-09-25 13:38:14."


def parse_times(cells: pl.Series, hint: FormatHint, local: bool = False) -> pl.Series:
    """In UTC or, if `local`, as written, with any offset ignored."""
    iso = cells.str.replace("T", " ", literal=True)
    times = iso.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False, cache=False)
    times = only(times, times.dt.year().is_between(1000, 9999))  # %Y also takes 11 for a year
    if times.null_count() == cells.null_count():
        return times
    rest = with_value(only(cells, times.is_null()))
    distinct = rest.drop_nulls().unique(maintain_order=True)
    if distinct.is_empty():
        return times
    texts = _periods_as_days(distinct)
    parts = pl.concat(_split(batch.to_series()) for batch in texts.to_frame().iter_slices(10**5))
    if local:
        parts = parts.with_columns(sign=0)
    parts = _with_centuries(_settle_order(parts, distinct, rest, hint), hint)
    times = times.fill_null(rest.replace_strict(distinct, _join(parts), default=None))
    bad = rest.is_not_null() & times.is_null()
    if bad.any() and cells.filter(bad).head(1).str.contains(r"^[0-9:.,]+$").all():
        cause = "has no calendar date, as when a spreadsheet shows a time in another format."
    else:
        cause = "is not a date or time."
    refuse(cells, bad, f"{cause} {REMEDY}")
    return times


def are_periods(texts: pl.Series) -> bool:
    """Whether all are months, quarters or weeks, such as 2024-01, 2024Q1 or 2024-W05."""
    pattern = re.sub(r"\?P<\w+>", "?:", "|".join(PERIODS))
    return all(part.str.contains(f"(?i)^(?:{pattern})$").all() for part in (texts[:1], texts))


def _periods_as_days(cells: pl.Series) -> pl.Series:
    texts = cells.str.to_lowercase()
    return pl.Series(map(_first_day, texts), dtype=pl.String) if are_periods(texts) else texts


def _first_day(period: str) -> str:
    parts = next(filter(None, (re.fullmatch(form, period) for form in PERIODS))).groupdict()
    if "short" in parts:
        return f"1-{period}"
    if "week" in parts:
        with suppress(ValueError):  # week 53 of a year that has 52
            return str(date.fromisocalendar(int(parts["year"]), int(parts["week"]), 1))
        return f"{parts['year']}-12-31"
    month = 3 * int(parts["quarter"]) - 2 if "quarter" in parts else parts["month"]
    return f"{parts['year']}-{month}-{parts.get('day', 1)}"


def has_offsets(cells: pl.Series) -> bool:
    """Whether some times have a zone or an offset from UTC."""
    if isinstance(cells.dtype, pl.Datetime):
        return cells.dtype.time_zone is not None
    return cells.dtype == pl.String and cells.str.contains(OFFSET).any()


def are_serials(cells: pl.Series) -> bool:
    """Whether these could be a spreadsheet's day numbers, for the years 1927 to 2119."""
    texts = as_text(cells)
    serials = texts.str.contains(r"^\s*[1-7][0-9]{4}(?:[.,][0-9]+)?\s*$")
    return serials.any() and not with_value(filled(texts.filter(~serials))).count()


def parse_serials(cells: pl.Series, sibling_times: pl.Series) -> pl.Series:
    """A spreadsheet's day numbers, if they fall near the dates of the sibling file.

    Some workbooks count from 1904, and their numbers would be read four years early.
    """
    days = cells.str.replace(",", ".").cast(pl.Float64, strict=False)
    known = sibling_times.dt.epoch("d").drop_nulls().to_numpy() + SERIAL_EPOCH
    serials = days.drop_nulls().to_numpy()
    if max(serials.min() - known.max(), known.min() - serials.max()) > 365:
        cause = "is a spreadsheet's serial number, where the other file has dates."
        refuse(cells, days.is_not_null(), f"{cause} {REMEDY}")
    return from_unix(((days - SERIAL_EPOCH) * 86_400).round(), 10**6)


def from_unix(numbers: pl.Series, microseconds: float) -> pl.Series:
    """Times from numbers that count units of so many microseconds since 1970."""
    return (numbers * microseconds).round().cast(pl.Int64).cast(pl.Datetime("us"))


def _split(texts: pl.Series) -> pl.DataFrame:
    """Each text's parts as integers. `one` and `two` are day and month in an unknown order."""
    parts = rewritten(texts, REWRITES).str.extract_groups(TIME).struct.unnest()
    dates = parts["date"].unique()
    clear = [dates.str.extract_groups(pattern).struct.unnest() for pattern in CLEAR_DATES]
    either = dates.str.extract_groups(EITHER_ORDER).struct.unnest()
    calendar = pl.select(
        date=dates,
        year=pl.coalesce(*(groups["year"] for groups in clear), either["year"]),
        month=pl.coalesce(groups["month"] for groups in clear).replace(MONTH_NUMBERS),
        day=pl.coalesce(groups["day"] for groups in clear),
        one=either["one"],
        two=either["two"],
        padded=either["one"].str.len_chars() == 2,
    )
    return (
        parts.join(calendar, on="date", how="left", maintain_order="left")
        .drop("date")
        .with_columns(
            pl.col("fraction").str.pad_end(6, "0").str.head(6),
            half=pl.col("half").str.starts_with("p"),
            sign=pl.col("sign") + "1",
        )
        .cast(pl.Int32, strict=False)
    )


def _settle_order(
    parts: pl.DataFrame, distinct: pl.Series, cells: pl.Series, hint: FormatHint
) -> pl.DataFrame:
    def where(mask: pl.Series) -> pl.Series:
        return cells.is_in(distinct.filter(mask).implode())

    one, two = parts["one"], parts["two"]
    orders = _orders(parts)
    if all(rows.any() for rows in orders):
        rarer = min(orders, key=lambda rows: rows.sum())
        refuse(cells, where(rarer), f"has day and month in another order than other rows. {REMEDY}")
    either = (one != two) & (one <= 12)
    order_open = either.any() and not any(rows.any() for rows in orders)
    if order_open or _year_may_lead(parts):
        pooled = pl.concat([parts, _split(hint().drop_nulls().unique())])
        orders = _orders(pooled) if order_open else orders
        ambiguous = (
            f"is ambiguous: it could be read both ways, {{}}, and no row settles which. {REMEDY}"
        )
        if _year_may_lead(parts) and _year_may_lead(pooled):
            refuse(cells, where(one != parts["year"]), ambiguous.format("year first or year last"))
        if order_open and orders[0].any() == orders[1].any():
            refuse(cells, where(either), ambiguous.format("day first or month first"))
    day, month = (one, two) if orders[0].any() else (two, one)
    return parts.with_columns(pl.col("day").fill_null(day), pl.col("month").fill_null(month))


def _orders(parts: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
    """The dates that must have the day first, and those that must have the month first."""
    one, two = parts["one"], parts["two"]
    return (one > 12) & (two <= 12), (two > 12) & (one <= 12)


def _year_may_lead(parts: pl.DataFrame) -> bool:
    """Whether dates such as 21/10/14 could, without absurdity, all begin with the year."""
    one, two, last, padded = parts.drop_nulls("one")["one", "two", "year", "padded"]
    if (one == last).all() or not ((padded == 1) & (two <= 12) & last.is_between(1, 31)).all():
        return False
    years_if_first, years_if_last = (np.ptp(years.to_numpy()) for years in (one, last))
    return bool(years_if_first < max(ABSURD_YEARS, 2 * years_if_last))


def _with_centuries(parts: pl.DataFrame, hint: FormatHint) -> pl.DataFrame:
    """Two-digit years that run on below 69, as years of birth do, stay in one century."""
    year, first = pl.col("year"), FIRST_YEAR
    if parts["year"].is_between(30, 99).any():  # most columns need not read the other file
        other = _periods_as_days(with_value(filled(hint().unique())).drop_nulls())
        years = pl.concat([parts["year"], _split(other)["year"]])
        short = set(years.filter(years < 100).unique())
        if len(short) >= MIN_YEARS and (late := {one for one in short if one >= FIRST_YEAR}):
            early = [*sorted(short - late), min(late)]
            gaps = np.diff(early, prepend=-1)
            if gaps[-1] <= MAX_YEAR_GAP:  # a stray 1/1/70 does not pull due dates back a century
                first = max(zip(gaps, early, strict=True))[1]  # after the widest gap
    century = pl.when(year < first).then(2000).when(year < 100).then(1900).otherwise(0)
    return parts.with_columns(year + century)


def _join(parts: pl.DataFrame) -> pl.Series:
    """Null where the parts make no real time."""
    year, half = pl.col("year"), pl.col("half")
    hour, minute, second, fraction, sign, hours, minutes = (
        pl.col(name).fill_null(0).cast(pl.Int64)
        for name in ("hour", "minute", "second", "fraction", "sign", "hours", "minutes")
    )
    date = pl.format("{}-{}-{}", year, "month", "day").str.to_datetime(
        "%Y-%m-%d", time_unit="us", strict=False
    )
    real = (year >= 1000) & (hour < 24) & (minute < 60) & (second <= 60)
    real &= half.is_null() | (hour <= 12)
    hour = (hour % 12 + 12 * half).fill_null(hour)
    seconds = ((hour - sign * hours) * 60 + minute - sign * minutes) * 60 + second
    time = date + pl.duration(microseconds=seconds * 10**6 + fraction, time_unit="us")
    return parts.select(pl.when(real).then(time)).to_series()

"""Durations and times of day, as seconds."""

import polars as pl

from competition.readers.cells import FormatHint, with_value

AMOUNT = r"[0-9]+(?:\.[0-9]+)?"
# Both are matched against lower case.
# 01:23:45, 9:30 pm, 09:30:00+02:00, and pandas' 1 days 02:00:00.
CLOCK = (
    r"^(?:(?<days>-?[0-9]+) days?,? ?)?(?:(?<sign>[-+])?(?<first>[0-9]+):(?<second>[0-5][0-9])"
    r"(?::(?<third>[0-5][0-9]))?(?<fraction>[.,][0-9]+)?\s*(?<half>[ap]\.?m\.?)?"
    r"(?:z|[-+][01][0-9]:?[0-5][0-9])?)?$"
)
# 1h 30m, 45 min, and ISO's PT1H30M.
UNITS = (
    rf"^p?(?:(?<days>{AMOUNT}) ?d(?:ays?)?,? ?)?t?(?:(?<hours>{AMOUNT}) ?h(?:ours?|rs?)?,? ?)?"
    rf"(?:(?<minutes>{AMOUNT}) ?m(?:inutes?|ins?)?,? ?)?"
    rf"(?:(?<seconds>{AMOUNT}) ?s(?:econds?|ecs?)?)?$"
)
# Alone, 5m could be metres and 3D a label. One of these shows that a column holds durations.
CLEAR = r":|^pt|[0-9] days?|[dhm][a-z]*,? ?t?[0-9]"
PROBE_ROWS = 1000


def are_durations(cells: pl.Series) -> bool:
    """Whether nearly all of the first values are durations or times of day."""
    texts = with_value(cells.drop_nulls().head(PROBE_ROWS)).drop_nulls().str.to_lowercase()
    matches = texts.filter(_is_duration(texts))
    return len(matches) >= 0.9 * len(texts) and matches.str.contains(CLEAR).any()


def durations_as_seconds(cells: pl.Series, hint: FormatHint) -> pl.Series:
    """Each duration rewritten as its number of seconds. Other cells stay as they are."""
    distinct = cells.drop_nulls().unique()
    distinct = distinct.filter(_is_duration(distinct.str.to_lowercase()))
    texts = distinct.str.to_lowercase()
    clock, units = (texts.str.extract_groups(form).struct.unnest() for form in (CLOCK, UNITS))
    in_units = units.cast(pl.Float64).fill_null(0).select(_seconds(*map(pl.col, units.columns)))
    on_clock = _clock_seconds(clock, _minutes_lead(texts, hint))
    seconds = on_clock.zip_with(texts.str.contains(CLOCK), in_units.to_series())
    return cells.replace(distinct, seconds.cast(pl.String))


def _is_duration(texts: pl.Series) -> pl.Series:
    return texts.str.contains("[0-9]") & (texts.str.contains(CLOCK) | texts.str.contains(UNITS))


def _minutes_lead(texts: pl.Series, hint: FormatHint) -> bool:
    """Whether 12:34 is minutes and seconds, as beside 1:02:03 or 12:34.5 on a stopwatch."""
    if not texts.str.contains(r"^[0-9]+:[0-9]{2}(?:[.,][0-9]+)?$").any():
        return False
    both = pl.concat([texts, hint()])
    if both.str.contains(r"^(?:[0-9]+:[0-9]{2}[.,][0-9]+|(?:2[5-9]|[3-5][0-9]):[0-9]{2})$").any():
        return True
    hours = both.str.extract(r"^([0-9]+):[0-9]{2}:").drop_nulls()
    return len(hours) > 0 and (hours.str.len_chars() == 1).all()


def _clock_seconds(parts: pl.DataFrame, minutes_lead: bool) -> pl.Series:
    days, first, second, third, fraction = (
        pl.col(name).str.replace(",", ".").cast(pl.Float64).fill_null(0)
        for name in ("days", "first", "second", "third", "fraction")
    )
    half, zero = pl.col("half").str.head(1), pl.lit(0)
    hours = (
        pl.when(half == "p").then(first % 12 + 12).when(half == "a").then(first % 12)
    ).otherwise(first)
    time = (
        pl.when(pl.col("third").is_null() & half.is_null() & minutes_lead)
        .then(_seconds(zero, zero, first, second + fraction))
        .otherwise(_seconds(zero, hours, second, third + fraction))
    )
    signed = pl.when(pl.col("sign") == "-").then(-time).otherwise(time)
    return parts.select(_seconds(days, zero, zero, signed)).to_series()


def _seconds(days: pl.Expr, hours: pl.Expr, minutes: pl.Expr, seconds: pl.Expr) -> pl.Expr:
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds

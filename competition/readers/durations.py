"""Durations and times of day, as seconds."""

import polars as pl

from competition.readers.cells import FormatHint, rewritten, with_value

AMOUNT = r"[0-9]+(?:\.[0-9]+)?"
UNIT_SECONDS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}  # by first letter
# The patterns are matched against lower case.
# 01:23:45, 9:30 pm, 09:30:00+02:00, and pandas' 1 days 02:00:00.
CLOCK = (
    r"^(?:-?[0-9]+ days?,? ?)?(?:(?<sign>[-+])?(?<first>[0-9]+):(?<second>[0-5][0-9])"
    r"(?::(?<third>[0-5][0-9]))?(?<fraction>[.,][0-9]+)?\s*(?<half>[ap]\.?m\.?)?"
    r"\s*(?:z|utc|gmt|[-+][01][0-9]:?[0-5][0-9])?)?$"
)
# 1h 30m, 45 min, and ISO's PT1H30M.
UNIT_WORDS = (
    "w(?:eeks?)?",
    "d(?:ays?)?",
    "h(?:ours?|rs?)?",
    "m(?:inutes?|ins?)?",
    "s(?:econds?|ecs?)?",
)
UNITS = "^p?" + "".join(f"(?:t?{AMOUNT} ?{word},? ?)?" for word in UNIT_WORDS) + "$"
# 9pm, 9h30 and .NET's 1.02:03:04, rewritten in the forms above.
REWRITES = {
    r"^([0-9]{1,2})\s*([ap]\.?m\.?)$": "${1}:00${2}",
    r"^([0-9]+)h([0-5][0-9])$": "${1}h${2}m",
    r"^([0-9]+)\.([0-9]{2}:[0-9]{2}:)": "${1} days ${2}",
}
# Alone, 5m could be metres and 3D a label. One of these shows that a column holds durations.
CLEAR = r":|^pt|week|day|hour|hr|min|sec|[dhm],? ?t?[0-9]"
START = r"(?i)^(?:p?t?[0-9]|[-+])"
PROBE_ROWS = 1000


def are_durations(cells: pl.Series) -> bool:
    """Whether nearly all of the first values are durations or times of day."""
    first = cells.drop_nulls().head(PROBE_ROWS)
    if not first.str.contains(START).any():  # a quick answer, which counts in a wide table
        return False
    texts = rewritten(with_value(first).drop_nulls(), REWRITES)
    matches = texts.filter(_is_duration(texts))
    return len(matches) >= 0.9 * len(texts) and matches.str.contains(CLEAR).any()


def durations_as_seconds(cells: pl.Series, hint: FormatHint) -> pl.Series:
    """Each duration rewritten as its number of seconds. Other cells stay as they are."""
    distinct = cells.drop_nulls().unique()
    distinct = distinct.filter(_is_duration(rewritten(distinct, REWRITES)))
    texts = rewritten(distinct, REWRITES)
    seconds = _clock_seconds(texts, _minutes_lead(texts, hint))
    for letter, size in UNIT_SECONDS.items():
        seconds += size * texts.str.extract(f"(-?{AMOUNT}) ?{letter}").cast(float).fill_null(0)
    return cells.replace(distinct, seconds.cast(pl.String))


def _is_duration(texts: pl.Series) -> pl.Series:
    return texts.str.contains("[0-9]") & texts.str.contains(f"{CLOCK}|{UNITS}")


def _minutes_lead(texts: pl.Series, hint: FormatHint) -> bool:
    """Whether 12:34 is minutes and seconds, as beside 1:02:03 or 12:34.5 on a stopwatch."""
    if not texts.str.contains(r"^[0-9]+:[0-9]{2}(?:[.,][0-9]+)?$").any():
        return False
    both = pl.concat([texts, hint()])
    if both.str.contains(r"^(?:[0-9]+:[0-9]{2}[.,][0-9]+|(?:2[5-9]|[3-5][0-9]):[0-9]{2})$").any():
        return True
    hours = both.str.extract(r"^([0-9]+):[0-9]{2}:").drop_nulls()
    return len(hours) > 0 and (hours.str.len_chars() == 1).all()


def _clock_seconds(texts: pl.Series, minutes_lead: bool) -> pl.Series:
    """The seconds of the part with colons, or 0 without one."""
    first, second, third, fraction = (
        pl.col(name).str.replace(",", ".").cast(pl.Float64).fill_null(0)
        for name in ("first", "second", "third", "fraction")
    )
    half = pl.col("half").str.head(1)
    hours = (first % 12 + half.replace_strict({"a": 0, "p": 12}, default=None)).fill_null(first)
    time = (
        pl.when(pl.col("third").is_null() & half.is_null() & minutes_lead)
        .then(first * 60 + second + fraction)
        .otherwise(hours * 3600 + second * 60 + third + fraction)
    )
    signed = pl.when(pl.col("sign") == "-").then(-time).otherwise(time)
    return texts.str.extract_groups(CLOCK).struct.unnest().select(signed).to_series()

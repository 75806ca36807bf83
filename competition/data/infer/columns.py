"""What a column of text most likely is, by its name and its values."""

import re

import polars as pl

from competition.readers.cells import with_value
from competition.readers.columns import Kind
from competition.readers.numbers import is_number

GROUPS = "user|seller|customer|client|patient|author|account|owner|member|visitor|session|group"
TITLES = "title|subject|headline"
TEXTS = f"{TITLES}|text|body|description|comments?|notes?|message|review|summary|remarks?|content"
QUERIES = "query|search|keywords?|q"
# Words in the name of a date: when the row happened, and what is plainly something else.
EVENTS = "created?|posted|published|submitted|sent|time|timestamp|datetime|clicked|click|searched"
OTHER_DATES = "birth.*|born|dob|expir.*|due|founded|built|manufactured?|released?"
DATE = (
    r"(?:\w{3,9},? )?(?:\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|\d{1,4}/\d\d?/\d\d?"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?, \d{4})(?:[T ,].{0,5}\d:\d.{0,25})?"
)


def named(name: str, pattern: str) -> bool:
    """Whether a word of the name matches: user_id, userId and "User id" all hold `user`."""
    words = re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", name)
    return any(re.fullmatch(pattern, word.lower()) for word in words)


def filled(cells: pl.Series) -> pl.Series:
    stripped = cells.str.strip_chars()
    return stripped.filter(stripped != "")


def guess_kind(cells: pl.Series) -> Kind | None:
    """None for a column that holds nothing to learn from. "id" stands for a group."""
    name, values = cells.name, filled(cells)
    if cells.str.strip_chars().n_unique() < 2:
        return None
    distinct, known = values.n_unique(), with_value(values).drop_nulls()
    # Age groups and the like are few, and are categories.
    if named(name, f"(?:{GROUPS})(?:id)?") and 10 <= distinct < len(values):
        plain = re.sub(rf"{GROUPS}|id|name|key|hash|code|no|[\W_]", "", name.lower())
        if not plain:
            return "id"
    if _mostly(known, DATE) or (_mostly(known, r"(?:19|20)\d{6}") and named(name, "date|day|time")):
        return "time"
    code = known.str.contains(r"^0\d+$|^[Rr]\d\d?$").any() or named(name, "id|zip|postcode|code")
    if is_number(known).sum() > 0.9 * len(known) and not code:
        return "number"
    words = values.str.count_matches(r"\S+").sum() / max(len(values), 1)
    varied = distinct > min(50, len(values) / 2)
    if (words >= 2 and varied and distinct > len(values) / 5) or words >= 5 or named(name, TEXTS):
        return "text"
    return None if distinct == len(values) > 20 else "category"


def _mostly(values: pl.Series, pattern: str) -> bool:
    return values.str.contains(f"^(?:{pattern})$").sum() > 0.9 * len(values)

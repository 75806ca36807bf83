"""What the words in the name of a column or a file suggest."""

import re

IDS = "id|key|uuid|guid|index|idx|row|rowid"
TARGETS = "target|label|class|y|outcome|response"
GROUPS = (
    "user|seller|customer|client|patient|subject|speaker|author|account|owner|member|visitor|"
    "session|group"
)
ITEMS = (
    "(?:item|product|article|sku|movie|film|book|song|track|artist|news|story|game|video)s?(?:id)?"
)
TITLES = "title|subject|headline"
TEXTS = f"{TITLES}|text|body|description|comments?|notes?|message|review|summary|remarks?|content"
PERIODS = "days?|hours?|months?|mon|mo|mnth|weeks?|wk|quarter|qtr"
TIMES = f"{PERIODS}|years?|yr|date|time|timestamp|ts|t|period|epoch|step"
YEARS = "years?|yr"
# What divides a year, and then a day, from the largest unit down. "Hours" is a duration.
DATE_PARTS = ("months?|mon|mo|mnth", "days?|dom|dayofmonth|dayinmonth")
CLOCK_PARTS = ("(?:hour|hr|time)(?:ofday|ending|beginning)?", "minutes?|min")
QUERIES = "query|search|keywords?|q"
CODES = (
    "id|uid|code|zip|zipcode|postcode|pincode|cat|category|type|class|region|district|zone|city|state|"
    f"country|store|shop|branch|channel|department|dept|product|item|sku|brand|(?:{GROUPS})(?:id)?"
)
QUANTITIES = (
    "n|num|count|cnt|total|sum|mean|avg|min|max|per|in|of|age|days?|years?|time|timestamp|date|"
    "seconds|hour|month|duration|price|cost|amount|amt|income|salary|revenue|sales|value|"
    "balance|premium|limit|area|size|distance|mile?age|miles|km|population|weight|score"
)


def words(name: str) -> list[str]:
    """user_id, userId and "User id" all hold `user` and `id`. Digits do not count."""
    parts = re.split(r"[\W\d_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", name)
    return [part.lower() for part in parts if part]


def named(name: str, pattern: str) -> bool:
    """Whether any word of the name matches."""
    return any(re.fullmatch(pattern, word) for word in words(name))


def names_a(name: str, pattern: str) -> bool:
    """Whether the name's last noun matches: store_no names a store, and store_area does not."""
    nouns = [word for word in words(name) if word not in ("no", "nbr", "nr", "number")]
    return bool(nouns and re.fullmatch(pattern, nouns[-1])) and not named(name, QUANTITIES)


def names_weights(name: str, is_not_a_feature: bool) -> bool:
    """Whether a column holds row weights. A feature named just `weight` does not."""
    prefix = "(?:sample|sampling|row|instance|obs|observation|case|eval|metric|score|survey)"
    optional = "?" if is_not_a_feature else ""
    return bool(re.fullmatch(f"{prefix}{optional}(?:weights?|wt|wgt|w)", "".join(words(name))))


def names_a_group(name: str) -> bool:
    return bool(re.fullmatch(f"(?:{GROUPS})(?:id|name|key|hash|code|no)?", "".join(words(name))))

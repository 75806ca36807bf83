"""A text's terms: stems, without markup, stop words or exact numbers."""

import html
import re
import unicodedata
from functools import lru_cache

import snowballstemmer

# Function words only. scikit-learn's list also drops "front", "full", "part" and "never".
_STOP_WORDS = """
a about above after again against all am an and any are aren as at be because been before being
below between both but by can couldn d did didn do does doesn doing don down during each few for
from further had hadn has hasn have haven having he her here hers herself him himself his how i if
in into is isn it its itself just ll m me more most my myself no nor not now of off on once only or
other our ours ourselves out over own re s same she should shouldn so some such t than that the
their theirs them themselves then there these they this those through to too under until up ve very
was wasn we were weren what when where which while who whom why will with won wouldn you your yours
yourself yourselves
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())
# In plain text, "<3 years" and "R500 <neg" are not tags.
MARKUP = re.compile(
    r"<(script|style)\b[^<>]*>.*?(?:</\1\s*>|\Z)|<!--.*?(?:-->|\Z)|</?[a-z][a-z0-9:-]*(?:[\s/][^<>]*)?>",
    re.IGNORECASE | re.DOTALL,
)
NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
WORD = re.compile(rf"(?:{NUMBER.pattern}|[^\W\d_])+")


def plain_text(text: str) -> str:
    """Lower-case text with single spaces, and without HTML."""
    text = html.unescape(MARKUP.sub(" ", text))
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


@lru_cache(maxsize=100_000)
def term(word: str) -> str:
    """The Porter stem of a lower-case word or, if it holds digits, its tag: 54cm is <num>cm."""
    tagged = NUMBER.sub("<num>", word)
    # A stemmer holds state, so threads cannot share one.
    return tagged if tagged != word else str(snowballstemmer.stemmer("porter").stemWord(word))


def words(text: str) -> list[str]:
    return [word for word in WORD.findall(plain_text(text)) if word not in STOP_WORDS]


@lru_cache(maxsize=50_000)  # every fold reads the same texts again
def terms(text: str) -> tuple[str, ...]:
    return tuple(map(term, words(text)))

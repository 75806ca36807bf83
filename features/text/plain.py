"""Prose without its markup."""

import html
import re
import unicodedata

# In plain text, "<3 years" and "R500 <neg" are not tags.
MARKUP = re.compile(
    r"<(script|style)\b[^<>]*>.*?(?:</\1\s*>|\Z)|<!--.*?(?:-->|\Z)|</?[a-z][a-z0-9:-]*(?:[\s/][^<>]*)?>",
    re.IGNORECASE | re.DOTALL,
)


def plain_text(text: str) -> str:
    """Lower-case text with single spaces, and without HTML."""
    text = html.unescape(MARKUP.sub(" ", text))
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())

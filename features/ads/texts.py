"""An ad's title and body, and the style in which they are written."""

import html
import re
import unicodedata

import polars as pl

from features.roles import Roles

PARTS = ("title", "body")
# In plain text, "<3 years" and "R500 <neg" are not tags.
MARKUP = re.compile(
    r"<(script|style)\b[^<>]*>.*?(?:</\1\s*>|\Z)|<!--.*?(?:-->|\Z)|</?[a-z][a-z0-9:-]*(?:[\s/][^<>]*)?>",
    re.IGNORECASE | re.DOTALL,
)


def texts(rows: pl.DataFrame, roles: Roles, part: str) -> pl.Series:
    """The title, which is the first text column, or the body, which is all the others."""
    columns = roles.text[:1] if part == "title" else roles.text[1:]
    joined = pl.concat_str(columns, separator="\n", ignore_nulls=True) if columns else pl.lit("")
    return rows.with_columns(joined.alias(part))[part]


def plain_text(text: str) -> str:
    """Lower-case text with single spaces, and without HTML."""
    text = html.unescape(MARKUP.sub(" ", text))
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


def plain_texts(rows: pl.DataFrame, roles: Roles, part: str) -> pl.Series:
    return pl.Series(part, map(plain_text, texts(rows, roles, part)), pl.String)


def words(plain: pl.Series) -> pl.DataFrame:
    """Plain texts without their punctuation, as a TokenIndex takes them."""
    return plain.str.extract_all(r"\w+").list.join(" ").to_frame("text")


def style_features(text: pl.Series) -> dict[str, pl.Series]:
    name, length = text.name, text.str.len_chars()
    kinds = {"capitals": r"\p{Lu}", "digits": r"\d", "punctuation": r"[^\w\s]"}
    return {
        f"{name} length": length,
        f"{name} lines": text.str.count_matches("\n"),
        f"{name} starts in lower case": text.str.contains(r"^\s*\p{Ll}"),
        f"{name} brackets": text.str.count_matches("[", literal=True),
        **{f"{name} {kind}": text.str.count_matches(sign) / length for kind, sign in kinds.items()},
    }

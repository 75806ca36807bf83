"""Numbers that an ad's own text and time give. Each function is one group of features.

Brands and parts are learned from the training texts, so no list of names is kept.
"""

import polars as pl

from features.text.terms import STOP_WORDS

LETTERS = r"[\p{L}\p{M}]{2,}"
AMOUNT = r"(?:\br|[$€£]) ?(?:[0-9]{1,3}(?:[ ,.][0-9]{3}){1,2}|[0-9]{3,8})\b"
SIZES = {"xs": 0, "small": 1, "medium": 2, "large": 3, "xl": 4, "xxl": 5}
MIN_TEXTS = 15  # texts that must hold a word before it gets a column


def style_features(text: pl.Expr, name: str) -> dict[str, pl.Expr]:
    length = text.str.len_chars()
    kinds = {"capitals": r"\p{Lu}", "digits": r"\d", "punctuation": r"[^\w\s]"}
    return {
        f"{name} length": length,
        f"{name} lines": text.str.count_matches("\n"),
        f"{name} starts in lower case": text.str.contains(r"^\s*\p{Ll}"),
        f"{name} brackets": text.str.count_matches("[", literal=True),
        **{f"{name} {kind}": text.str.count_matches(sign) / length for kind, sign in kinds.items()},
    }


def clock_features(time: pl.Expr) -> dict[str, pl.Expr]:
    return {"hour": time.dt.hour(), "weekday": time.dt.weekday()}


def size_features(plain: pl.Expr) -> dict[str, pl.Expr]:
    named = plain.str.extract(rf"\b({'|'.join(SIZES)})\b")
    return {
        "size in cm": plain.str.extract(r"\b([4-6][0-9])(?:[.,][0-9])? ?cm"),
        "size in inches": plain.str.extract(r'\b([0-9]{2})(?:[.,][0-9])? ?(?:inch|")'),
        "size by name": named.replace_strict(SIZES, default=None, return_dtype=pl.Int8),
    }


def depreciation_features(plain: pl.Expr, price: pl.Series) -> dict[str, pl.Expr]:
    """Ads give no list price, but many quote one, or a model year. `price` is on a log scale."""
    digits = pl.element().str.replace_all("[^0-9]", "").cast(pl.Float64)
    quoted = plain.str.extract_all(AMOUNT).list.eval(digits).list.max()
    return {
        "quoted price against price": quoted.arcsinh() - pl.lit(price),
        "model year": plain.str.extract(r"\b(19[5-9][0-9]|20[0-9]{2})\b"),
    }


def brands(titles: pl.Series, limit: int = 40) -> list[str]:
    """The commonest words that open at least half of the plain titles that hold them."""
    opening = dict(titles.str.extract(f"({LETTERS})").value_counts().iter_rows())
    present = _document_frequency(titles)
    return [word for word, count in present.items() if 2 * opening.get(word, 0) >= count][:limit]


def components(plain: pl.Series, limit: int = 150) -> list[str]:
    """The commonest words of the plain texts. In ads, these name the parts and their state."""
    return list(_document_frequency(plain))[:limit]


def word_features(present: pl.Expr, words: list[str], name: str) -> dict[str, pl.Expr]:
    """Whether each of the words is in a text's list of LETTERS."""
    return {f"{name} {word}": present.list.contains(word) for word in words}


def _document_frequency(plain: pl.Series) -> dict[str, int]:
    """How many texts hold each common word, commonest first."""
    words = plain.str.extract_all(LETTERS).list.unique().explode().drop_nulls().alias("word")
    counts = words.filter(~words.is_in(list(STOP_WORDS))).value_counts()
    counts = counts.filter(pl.col("count") >= MIN_TEXTS).sort(
        -pl.col("count").cast(pl.Int64), "word"
    )
    return dict(counts.iter_rows())

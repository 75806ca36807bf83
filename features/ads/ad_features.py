"""Numbers that an ad's own text gives. Each function is one group of features."""

import polars as pl

from features.arrays import Array

AMOUNT = r"(?:\br|[$€£]) ?(?:[0-9]{1,3}(?:[ ,.][0-9]{3}){1,2}|[0-9]{3,8})\b"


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


def depreciation_features(plain: pl.Series, price: Array, expected: Array) -> dict[str, pl.Series]:
    """Ads give no list price, but many quote one, or a model year. Prices are on a log scale."""
    digits = pl.element().str.replace_all("[^0-9]", "").cast(pl.Float64)
    quoted = plain.str.extract_all(AMOUNT).list.eval(digits).list.max()
    return {
        "quoted price against price": quoted.arcsinh() - pl.Series(price),
        "model year": plain.str.extract(r"\b(19[5-9][0-9]|20[0-9]{2})\b").cast(pl.Float64),
        "expected price": pl.Series(expected),
        "price against expected": pl.Series(price - expected),
    }

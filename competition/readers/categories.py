"""Categories, and the different spellings that one category may have."""

import polars as pl

from competition.readers.cells import LABELS, NO_VALUE, filled

# A spreadsheet writes True as TRUE, or in its own language.
TRUE = ("true", "yes", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar")
FALSE = ("false", "no", "falsch", "faux", "falso", "onwaar")
BOOLEAN_WORDS = LABELS | dict.fromkeys(TRUE, 1) | dict.fromkeys(FALSE, 0)
MAY_CHANGE = rf"^$|^\s|\s$|\.0$|[^[:ascii:]]|(?i)^(?:{'|'.join(TRUE + FALSE)})$"
MAX_STRAY_SHARE = 0.05  # of the rows; with more in a second letter case, case has a meaning
FEW_LEVELS = 6


def parse_categories(cells: pl.Series) -> pl.Series:
    """As typed, without spaces around them.

    True and TRUE get the spelling that comes first, and two Unicode forms of a word become NFC.
    """
    distinct = cells.unique(maintain_order=True).drop_nulls()
    if not distinct.str.contains(MAY_CHANGE).any():  # a quick answer, which counts in a wide table
        return cells
    clean = without_float_ending(filled(distinct))
    composed = clean.str.normalize("NFC")
    if not composed.equals(clean):
        clean = composed.zip_with(composed.is_duplicated(), clean)
    lower = clean.str.to_lowercase()
    words = clean.filter(lower.is_in([*TRUE, *FALSE])).to_list()
    first = {word.lower(): word for word in reversed(words)}
    if len(first) < len(words):
        clean = clean.replace({word: first[word.lower()] for word in words})
    return cells if clean.equals(distinct) else cells.replace(distinct, clean)


def without_float_ending(cells: pl.Series) -> pl.Series:
    """pandas writes 12 as 12.0 in a column with a missing value, and as 12 in the next file."""
    floats = cells.str.ends_with(".0")
    return cells.str.replace(r"^(-?[0-9]+)\.0$", "${1}") if floats.any() else cells


def stray_spellings(cells: pl.Series) -> dict[str, str]:
    """Rare spellings, each with the common one that differs only in case, width or a full stop."""
    spelling, count = pl.col("spelling"), pl.col("count")
    key = spelling.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")
    distinct = cells.unique().to_frame("spelling")
    if distinct.select(key.n_unique()).item() == len(distinct):
        return {}
    counts = cells.drop_nulls().alias("spelling").value_counts().sort("count", "spelling")
    strays = counts.with_columns(
        usual=spelling.last().over(key), usual_count=count.last().over(key)
    ).filter(spelling != pl.col("usual"))
    if strays["count"].sum() > max(2, MAX_STRAY_SHARE * len(cells)):
        return {}
    # Among many short codes, such as a to z and A to Z, case tells levels apart.
    is_word = spelling.str.contains(r"\p{L}{3}") | (len(distinct) <= FEW_LEVELS)
    plain = strays.filter(is_word, 3 * count <= pl.col("usual_count"))
    return dict(plain.select("spelling", "usual").iter_rows())


def respell(cells: pl.Series, train: pl.Series) -> pl.Series:
    """A column of the test rows, with its categories spelt as the training rows spell them."""
    shown, known = cells.unique(), train.unique()
    new = shown.filter(~shown.is_in(known.implode(), nulls_equal=True))
    if new.is_empty():
        return cells
    keys, wanted = _key(known), _key(new)
    if pl.concat([keys, wanted]).is_in([*BOOLEAN_WORDS, ""]).all():
        keys, wanted = keys.replace(BOOLEAN_WORDS), wanted.replace(BOOLEAN_WORDS)
    # A missing value has a new spelling only if the test rows never use the old one.
    usable = keys.is_unique() & ~((keys == "") & known.is_in(shown.implode(), nulls_equal=True))
    matched = wanted.is_in(keys.filter(usable).implode())
    # Among many new codes, a few differ from known ones only in case by chance.
    if matched.sum() < len(new) / 2:
        return cells
    spelt = wanted.filter(matched).replace_strict(keys.filter(usable), known.filter(usable))
    return cells.replace(new.filter(matched), spelt)


def _key(values: pl.Series) -> pl.Series:
    """A key that ignores case, Unicode form, leading zeros and missing-value markers."""
    lower = values.str.normalize("NFC").str.to_lowercase()
    lower = lower.replace(NO_VALUE, [""] * len(NO_VALUE)).fill_null("")
    lower = lower.str.replace(r"^(-?[0-9]+)[.,]([0-9]*[1-9])0*$", "${1}.${2}")
    return lower.str.replace(r"^0+([0-9]+)$", "${1}")

"""Categories, and the spellings of one category that saving a file again brings about."""

from collections.abc import Iterable

import polars as pl

from competition.readers.cells import NO_VALUE, filled

# A spreadsheet writes True as TRUE, or in its own language.
TRUE = ("true", "yes", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar")
FALSE = ("false", "no", "falsch", "faux", "falso", "onwaar")
BOOLEAN_WORDS = {
    **dict.fromkeys([*TRUE, "1", "t", "y"], True),
    **dict.fromkeys([*FALSE, "0", "f", "n"], False),
}


def parse_categories(cells: pl.Series) -> pl.Series:
    """As typed, without spaces around them. True and TRUE get the spelling that comes first."""
    distinct = cells.unique(maintain_order=True).drop_nulls()
    clean = without_float_ending(filled(distinct))
    lower = clean.str.to_lowercase()
    words = clean.filter(lower.is_in([*TRUE, *FALSE])).to_list()
    first = {word.lower(): word for word in reversed(words)}
    if len(first) < len(words):
        clean = clean.replace({word: first[word.lower()] for word in words})
    return cells if clean.equals(distinct) else cells.replace(distinct, clean)


def without_float_ending(cells: pl.Series) -> pl.Series:
    """pandas writes 12 as 12.0 in a file where the column has a gap, and as 12 in the next."""
    floats = cells.str.ends_with(".0")
    return cells.str.replace(r"^(-?[0-9]+)\.0$", "${1}") if floats.any() else cells


def respell(test: pl.DataFrame, train: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """The test rows, with the categories in these columns spelt as the training rows spell them."""
    return test.with_columns(_respell(test[name], train[name].unique()) for name in names)


def _respell(cells: pl.Series, known: pl.Series) -> pl.Series:
    shown = cells.unique()
    new = shown.filter(~shown.is_in(known.implode(), nulls_equal=True))
    if new.is_empty():
        return cells
    boolean = all(_key(side, True).is_in(["true", "false", ""]).all() for side in (known, shown))
    keys, wanted = _key(known, boolean), _key(new, boolean)
    # A missing value has a new spelling only if the test rows never use the old one.
    usable = keys.is_unique() & ~((keys == "") & known.is_in(shown.implode(), nulls_equal=True))
    matched = wanted.is_in(keys.filter(usable).implode())
    # Among many new codes, a few differ from known ones only in case by chance.
    if matched.sum() < len(new) / 2:
        return cells
    spelt = wanted.filter(matched).replace_strict(keys.filter(usable), known.filter(usable))
    return cells.replace(new.filter(matched), spelt)


def _key(values: pl.Series, boolean: bool) -> pl.Series:
    """What a spreadsheet or pandas leaves alone: not case, outer zeros or the sign for a gap."""
    lower = values.str.to_lowercase().replace(NO_VALUE, [""] * len(NO_VALUE)).fill_null("")
    if boolean:
        return lower.replace({word: str(value).lower() for word, value in BOOLEAN_WORDS.items()})
    lower = lower.str.replace(r"^(-?[0-9]+)[.,]([0-9]*[1-9])0*$", "${1}.${2}")
    return lower.str.replace(r"^0+([0-9]+)$", "${1}")

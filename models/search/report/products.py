"""A product catalog's fields as numbers, and the series that its names belong to."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import polars as pl
from sklearn.preprocessing import scale

from features.arrays import Array
from features.counts import BinaryWords
from features.search.normalise import normalise

ID_FIELD = re.compile(r"(?i:(^|_)(id|sku|upc|ean|isbn)s?$)|[a-z](Id|ID|Sku|Upc)s?$|modelNumber")
FEW_VALUES = 20  # up to this many, each whole text gets a bit; above it, each word does
MAX_WORDS = 300
FILLERS = frozenset(("the", "of", "a", "and", "for"))
EDITIONS = frozenset(("edition", "limited", "collectors", "platinum", "bundle", "with"))


@dataclass(frozen=True)
class Encoded:
    matrix: Array  # products by columns
    kept: list[str]
    dropped: dict[str, str]  # each field's reason: empty, id, constant or name


def encode(fields: pl.DataFrame, names: pl.Series) -> Encoded:
    """Standardised columns from fields of text. Every field that is kept weighs the same."""
    blocks, kept, dropped = [np.empty((len(fields), 0))], [], {}
    for field in fields:
        texts = field.fill_null("")
        if reason := _useless(texts, names):
            dropped[field.name] = reason
            continue
        block = _columns(texts)
        block = block[:, np.ptp(block, axis=0) > 0]
        if block.shape[1]:
            kept.append(field.name)
            # Otherwise a description's hundreds of words would drown the price.
            blocks.append(scale(block) / np.sqrt(block.shape[1]))
        else:
            dropped[field.name] = "constant"
    return Encoded(np.hstack(blocks), kept, dropped)


def series(names: pl.Series) -> list[str]:
    """What the names of a game, its sequels and its editions share; "" where nothing is left.

    That is the first two words, up to any subtitle, number or edition.
    """
    # A word that ends most names is the platform.
    ends = Counter(word for name in normalise(names) for word in _plain_words(name)[-1:])
    stops = EDITIONS | {word for word, count in ends.items() if count > len(names) / 2}
    keys = []
    for title in normalise(names.str.replace(r"(?s)(:| [-–(]).*", "")):
        words = [word for word in title.split() if word not in FILLERS]
        second = takewhile(lambda word: word not in stops and not word.isdigit(), words[1:2])
        keys.append(" ".join([*words[:1], *second]))
    return keys


def _plain_words(name: str) -> list[str]:
    return [word for word in name.split() if not word.isdigit()]


def _useless(texts: pl.Series, names: pl.Series) -> str | None:
    filled = texts.filter(texts != "")
    if len(filled) <= len(texts) / 2:
        return "empty"
    if ID_FIELD.search(texts.name):
        return "id"
    if filled.n_unique() == 1:
        return "constant"
    if (texts == names).all():
        return "name"
    # Links and codes: one word, and another for nearly every product.
    codes = filled.n_unique() > 0.9 * len(filled) and not filled.str.contains(" ").any()
    return "id" if codes and _numbers(texts) is None else None


def _numbers(texts: pl.Series) -> pl.Series | None:
    """The field as numbers or as days, if all that is filled in can be read so."""
    days = texts.str.head(10).str.to_date("%Y-%m-%d", strict=False).to_physical()
    for values in (texts.cast(pl.Float64, strict=False), days.cast(pl.Float64)):
        if values.is_finite().sum() == (texts != "").sum():
            return values
    return None


def _columns(texts: pl.Series) -> Array:
    if (numbers := _numbers(texts)) is not None:
        return numbers.fill_null(numbers.median()).to_numpy()[:, None]
    if texts.n_unique() <= FEW_VALUES:
        return texts.to_dummies().to_numpy().astype(float)
    bits = BinaryWords().fit_transform(texts)
    # A word that one product alone has says nothing of which products are alike.
    uses = bits.sum(axis=0)
    commonest = np.argsort(-uses, kind="stable")[:MAX_WORDS]
    return np.asarray(bits[:, commonest[uses[commonest] > 1]].toarray())

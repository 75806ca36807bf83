"""Which columns are read as text, and which two of them can be compared."""

from itertools import combinations

import numpy as np
import polars as pl

from features.arrays import Array
from features.libraries import needed
from features.roles import Roles
from features.tabular.numbers import sample
from features.tabular.parts import UNSPACED, WORD

Pair = tuple[str, str]  # the clearly shorter text, such as a query, is first

MIN_PHRASE_WORDS = 1.5  # on average
MIN_PHRASES = 30  # fewer distinct values are labels, however many words they have
MAX_COLUMNS, MAX_PAIRS = 8, 3
SAMPLE_ROWS, MAX_CHARACTERS = 3_000, 400
WORD_START = rf"[{UNSPACED}]|\b[\w&&[^{UNSPACED}]]{{1,4}}"  # stands in for a word's stem
MIN_OVERLAP = 0.03  # the share of words in common, beyond that with another row's text
MIN_Z = 4.0  # standard errors
SHORTER = 0.75  # the ratio of lengths under which a text is clearly the shorter


def holds_phrases(column: pl.Series) -> bool:
    """Whether a group's or a category's values are texts, such as queries, and not mere labels.

    Args:
        column: Its values.

    Example:
        >>> holds_phrases(pl.Series([f"shop {number}" for number in range(100)]))
        False
    """
    values = column.gather(sample(np.arange(len(column)), SAMPLE_ROWS)).drop_nulls().unique()
    if len(values) < MIN_PHRASES:
        return False
    words = values.cast(pl.String).str.extract_all(WORD).explode().drop_nulls()
    return len(words) >= MIN_PHRASE_WORDS * len(values) and words.n_unique() >= MIN_PHRASES / 2


def text_columns(rows: pl.DataFrame, roles: Roles) -> list[str]:
    """The columns listed as text, and the group if it holds phrases and is no category.

    Args:
        rows: A table.
        roles: Its columns' roles.

    Example:
        >>> text_columns(pl.DataFrame({"note": ["a red bike"]}), Roles("y", text=("note",)))
        ['note']
    """
    group = roles.group
    if group and group not in (*roles.text, *roles.categories) and holds_phrases(rows[group]):
        return [*roles.text, group]
    return list(roles.text)


def find_pairs(rows: pl.DataFrame, roles: Roles, y: Array | None = None) -> tuple[Pair, ...]:
    """The pairs of columns that share more words within a row than across rows, best first.

    Args:
        rows: A table. Its texts are looked at, and the categories that hold phrases.
        roles: Its columns' roles.
        y: The rows' labels, as columns of numbers. With them, a pair counts only if its
            similarity says something about them, which that of a title and its body seldom does.

    Example:
        >>> asked = [f"{number} bike" for number in range(50)]
        >>> rows = pl.DataFrame({"title": [f"A very fine {a}" for a in asked], "query": asked})
        >>> find_pairs(rows, Roles("y", text=("title", "query")))
        (('query', 'title'),)
    """
    chosen = sample(np.arange(len(rows)), SAMPLE_ROWS)
    names = text_columns(rows, roles)
    names += [n for n in roles.categories if n != roles.id and holds_phrases(rows[n])]
    if len(names) < 2:
        return ()
    texts = {name: _Texts(rows[name].gather(chosen)) for name in names[:MAX_COLUMNS]}
    evidence: dict[Pair, float] = {}
    for first, second in combinations(texts, 2):
        if texts[second].lengths.sum() < SHORTER * texts[first].lengths.sum():
            first, second = second, first
        if not (overlap := _excess_overlap(texts[first], texts[second])):
            continue
        if y is None:
            evidence[first, second] = overlap
        elif (z := _relevance(texts[first], texts[second], y[chosen])) >= MIN_Z:
            evidence[first, second] = z
    return tuple(sorted(evidence, key=lambda pair: -evidence[pair])[:MAX_PAIRS])


class _Texts:
    """A sample of one column."""

    def __init__(self, column: pl.Series) -> None:
        column = column.cast(pl.String).fill_null("")
        starts = column.str.head(MAX_CHARACTERS).str.to_lowercase()
        self.lengths, self.starts = column.str.len_chars().to_numpy(), starts.to_list()
        self.words = np.array(list(map(set, starts.str.extract_all(WORD_START).to_list())))
        self.sizes = _sizes(self.words).clip(min=1)


def _sizes(sets: Array) -> Array:
    return np.array(list(map(len, sets)))


def _excess_overlap(first: _Texts, second: _Texts) -> float:
    """How much more the texts share within a row than across rows, or 0 if that may be chance."""
    own = np.arange(len(first.words))
    within, across = (
        _sizes(first.words & second.words[order]) / np.minimum(first.sizes, second.sizes[order])
        for order in (own, np.random.default_rng(0).permutation(own))
    )
    excess = within - across
    floor = max(MIN_OVERLAP, MIN_Z * excess.std() / len(own) ** 0.5)
    return float(excess.mean()) if excess.mean() >= floor else 0.0


def _relevance(first: _Texts, second: _Texts, y: Array) -> float:
    """The largest correlation of a similarity with a label, given the lengths, as a z-score."""
    with needed("rapidfuzz", "Comparing two texts"):
        from rapidfuzz import fuzz, process

    shared = _sizes(first.words & second.words)
    ratio = process.cpdist(first.starts, second.starts, scorer=fuzz.ratio)
    similarities = np.column_stack([shared / first.sizes, shared / second.sizes, ratio])
    lengths = np.log1p([first.lengths, second.lengths, first.sizes, second.sizes]).T
    known = np.column_stack([np.ones(len(y)), lengths])

    def unexplained(values: Array) -> Array:
        values = values.reshape(len(y), -1).astype(float)
        residuals: Array = values - known @ np.linalg.lstsq(known, values)[0]
        residuals /= np.linalg.norm(residuals, axis=0) + 1e-9 * np.linalg.norm(values) + 1e-30
        return residuals

    return float(np.abs(unexplained(similarities).T @ unexplained(y)).max() * len(y) ** 0.5)

"""The features of two texts that are compared: a query and a title, or two questions."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from features.arrays import Array
from features.codes import distinct
from features.steps import DataStep
from features.tabular.similarities import RELATIVE, Comparer, relative
from features.tabular.table import stack
from features.tabular.terms import Blocks
from features.tabular.text_columns import Pair, find_pairs

MIN_REPEATED = 0.3  # the share of pairs whose text is in another pair too, if it is like a query


@dataclass(frozen=True)
class TextFeatures:
    numbers: Array  # float32, with NaN for a missing value
    blocks: Blocks  # sparse, for linear models
    vectors: Array  # dense, for linear models

    def __getitem__(self, rows: Array) -> "TextFeatures":
        blocks = [block[rows] for block in self.blocks]
        return TextFeatures(self.numbers[rows], blocks, self.vectors[rows])


@dataclass
class PairEncoder(DataStep[TextFeatures]):
    """The similarities of pairs of texts, and which words they share or differ in.

    Where a text recurs, as a query does, its pairs are also compared with each other.

    Args:
        pairs: The columns to compare. By default those that `find_pairs` gives.

    Example:
        >>> rows = pl.DataFrame({"query": ["red bikes", "blue car"], "title": ["A red bike"] * 2})
        >>> encoder = PairEncoder(pairs=(("query", "title"),))
        >>> encoder.fit_transform(rows).numbers[:, encoder.names.index("first share")].tolist()
        [1.0, 0.0]
    """

    pinned = True

    pairs: tuple[Pair, ...] | None = None

    def _fit_transform(self, rows: pl.DataFrame) -> TextFeatures:
        pairs = find_pairs(rows, self.context.roles) if self.pairs is None else self.pairs
        forward = self.context.splitter.forward
        self.peers = {pair: Peers(rows, pair, forward) for pair in pairs}
        self.comparers = {pair: Comparer() for pair in pairs}
        return self._encode(rows, fit=True)

    def _transform(self, rows: pl.DataFrame) -> TextFeatures:
        return self._encode(rows, fit=False) if len(rows) else self.whole[np.arange(0)]

    def _encode(self, rows: pl.DataFrame, fit: bool) -> TextFeatures:
        numbers, blocks = [], []
        # Of each column of the numbers, and of each block.
        self.names: list[str] = []
        self.sources: list[Pair] = []
        self.block_sources: list[Pair] = []
        for pair, comparer in self.comparers.items():
            peers = self.peers[pair]
            texts, codes = peers.around(rows)
            columns, words = comparer.fit_transform(texts) if fit else comparer.transform(texts)
            if "first" not in peers.keys:
                del columns["peers"]
            chosen = {name: columns[name] for name in RELATIVE if name in columns}
            for key in peers.keys:
                columns |= relative(chosen, texts[key])
            numbers += [values[codes] for values in columns.values()]
            blocks += [block[codes] for block in words]
            self.names += columns
            self.sources += [pair] * len(columns)
            self.block_sources += [pair] * len(words)
        return TextFeatures(stack(numbers, len(rows)), blocks, stack([], len(rows)))


class Peers:
    """The known pairs of two columns, and the sides by which they are grouped.

    Forward in time there are none, since a row's peers may be later rows.
    """

    def __init__(self, rows: pl.DataFrame, pair: Pair, forward: bool) -> None:
        self.pair = pair
        self.known = self._texts(rows).unique()
        shares = {texts.name: texts.is_duplicated().sum() / len(texts) for texts in self.known}
        self.keys = [] if forward else [key for key in shares if shares[key] >= MIN_REPEATED]

    def around(self, rows: pl.DataFrame) -> tuple[pl.DataFrame, Array]:
        """The rows' distinct pairs with the known ones of the same texts, and each row's place."""
        own = self._texts(rows)
        related = (self.known.join(own, key, "semi") for key in self.keys)
        texts, codes = distinct(pl.concat([own, *related]))
        return texts, codes[: len(rows)]

    def _texts(self, rows: pl.DataFrame) -> pl.DataFrame:
        first, second = self.pair
        return rows.select(first=rows[first], second=rows[second]).cast(pl.String).fill_null("")

"""The most similar of some known texts. Both tables have the columns `partition` and `text`."""

import polars as pl
from scipy import sparse

from features.search.tokens import TokenIndex, Tokens, grams, words
from models.search.matrices import best_products, keep_top

POSTINGS = 1_000  # known texts that one token can lead to


class SimilarityIndex:
    def __init__(self, known: pl.DataFrame, sizes: tuple[int, ...] = ()) -> None:
        """By runs of letters of those `sizes`, or by words where there are none."""
        self.sizes = sizes
        self.index = TokenIndex(self._tokens(known), known["partition"].to_numpy())
        self.postings = keep_top(self.index.vectors.T.tocsr(), POSTINGS)

    def nearest(
        self, texts: pl.DataFrame, count: int, least: float = 0.08, near: float = 0
    ) -> sparse.csr_array:
        """Cosines, texts by known texts. `least` and `near` are as in `best_products`."""
        vectors = self.index.transform(self._tokens(texts), texts["partition"].to_numpy())
        return best_products(vectors, self.postings, count, least, near)

    def _tokens(self, texts: pl.DataFrame) -> Tokens:
        partitions = texts["partition"].to_numpy()
        if not self.sizes:
            return words(texts["text"], partitions)
        return grams(texts["text"].str.replace_all(" ", ""), partitions, self.sizes)

"""The most similar of some known texts. Every table has the columns `partition` and `text`."""

import polars as pl
from scipy import sparse

from features.search.tokens import TokenIndex, Tokens, grams, words
from features.sparse import best_products, keep_top

POSTINGS = 1_000  # known texts that one token can lead to


class TextVectors:
    def __init__(self, known: pl.DataFrame, sizes: tuple[int, ...] = ()) -> None:
        """Tf-idf of character n-grams of those `sizes`, or of words where there are none."""
        self.sizes = sizes
        self.index = TokenIndex(self._tokens(known), known["partition"].to_numpy())
        self.known = self.index.vectors

    def transform(self, texts: pl.DataFrame) -> sparse.csr_array:
        return self.index.transform(self._tokens(texts), texts["partition"].to_numpy())

    def _tokens(self, texts: pl.DataFrame) -> Tokens:
        partitions = texts["partition"].to_numpy()
        if not self.sizes:
            return words(texts["text"], partitions)
        return grams(texts["text"].str.replace_all(" ", ""), partitions, self.sizes)


class SimilarityIndex:
    def __init__(self, known: pl.DataFrame, sizes: tuple[int, ...] = ()) -> None:
        self.vectors = TextVectors(known, sizes)
        self.postings = keep_top(self.vectors.known.T.tocsr(), POSTINGS)

    def nearest(
        self, texts: pl.DataFrame, count: int, min_value: float = 0.08, min_ratio: float = 0
    ) -> sparse.csr_array:
        """Cosines, texts by known texts. The two limits are as in `best_products`."""
        vectors = self.vectors.transform(texts)
        return best_products(vectors, self.postings, count, min_value, min_ratio)

"""The tf-idf of a frame's text columns: of words and of character n-grams, in any script."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from features.arrays import Array
from features.sparse import tally, unit_rows
from features.steps import DataStep
from features.tabular.parts import UNSPACED
from features.tabular.text_columns import text_columns

# In a script without spaces, each letter with its vowel signs is a token, so that pairs of tokens
# stand in for words. Each punctuation mark is a token too, since it carries style.
TOKEN = rf"[เ-ไເ-ໄ]?[{UNSPACED}][\p{{M}}ะาະາ]*|[\w&&[^{UNSPACED}]]+|\S"
MAX_BUCKETS = 2**22  # into which terms are hashed
MAX_TOKENS = 3_000_000  # in a column; beyond it, each text is cut to its share
MAX_CHARACTER_TOKENS = 1_000_000  # beyond it, character n-grams take too much memory
MAX_TERMS = 100_000
Blocks = list[sparse.csr_array]


class TfIdf:
    """Two blocks for a text column: word 1- and 2-grams, and character 2- to 5-grams of words.

    Terms that occur in only one text are dropped. Each block's rows have length 1.
    """

    def fit_transform(self, texts: pl.Series) -> Blocks:
        lengths = texts.cast(pl.String).str.count_matches(TOKEN).fill_null(0).to_numpy()
        self.limit = max(int(lengths.max(initial=0)), 1000)
        while self.limit > 16 and np.minimum(lengths, self.limit).sum() > MAX_TOKENS:
            self.limit = self.limit * 4 // 5
        self.characters = np.minimum(lengths, self.limit).sum() <= MAX_CHARACTER_TOKENS
        self.buckets = min(1024 + 64 * int(lengths.sum()), MAX_BUCKETS)
        blocks = self._counts(texts)
        self.terms: list[Array] = []
        self.idf: list[Array] = []
        for block in blocks:
            frequency = np.bincount(block.indices, minlength=1)
            terms = np.flatnonzero(frequency > 1)
            terms = np.sort(terms[np.argsort(-frequency[terms], kind="stable")[:MAX_TERMS]])
            self.terms.append(terms)
            self.idf.append(1 + np.log((1 + len(texts)) / (1 + frequency[terms])))
        return self._weigh(blocks)

    def transform(self, texts: pl.Series) -> Blocks:
        return self._weigh(self._counts(texts))

    def _weigh(self, blocks: Blocks) -> Blocks:
        weighted = []
        for block, terms, idf in zip(blocks, self.terms, self.idf, strict=True):
            if len(terms):
                block = block[:, terms]
                block.data = (1 + np.log(block.data)) * idf.astype(np.float32)[block.indices]
                weighted.append(unit_rows(block))
        return weighted

    def _counts(self, texts: pl.Series) -> Blocks:
        texts = texts.cast(pl.String).fill_null("").str.normalize("NFKC")
        lists = texts.str.extract_all(TOKEN).list.head(self.limit)
        lengths = lists.list.len().to_numpy()
        row = np.repeat(np.arange(len(texts), dtype=np.int32), lengths)
        tokens = lists.filter(lengths > 0).explode()
        # Strings are handled once for each distinct token, and the rest is arithmetic.
        vocabulary = tokens.unique().sort().to_list()
        token = (tokens.rank("dense") - 1).to_numpy().astype(np.int32)
        if not vocabulary:
            return [tally(row, token, (len(texts), self.buckets))] * (2 if self.characters else 1)
        word = self._hash([token.lower()] for token in vocabulary).indices[token].astype(np.int64)
        follows = row[1:] == row[:-1]
        bigram = (word[:-1] * 1_000_003 + word[1:] + 1)[follows] % self.buckets
        terms = np.append(word, bigram).astype(np.int32)
        blocks = [tally(np.append(row, row[1:][follows]), terms, (len(texts), self.buckets))]
        if self.characters:
            grams = self._hash(_character_grams(token) for token in vocabulary)
            blocks.append(tally(row, token, (len(texts), len(vocabulary))) @ grams)
            blocks[-1].sort_indices()
        return blocks

    def _hash(self, documents: Iterable[list[str]]) -> sparse.csr_array:
        from sklearn.feature_extraction import FeatureHasher

        hasher = FeatureHasher(
            self.buckets, input_type="string", dtype=np.float32, alternate_sign=False
        )
        return sparse.csr_array(hasher.transform(documents))


def _character_grams(token: str) -> list[str]:
    padded = f" {token[:40]} "
    return [padded[i : i + n] for n in range(2, 6) for i in range(len(padded) - n + 1)]


@dataclass
class TermEncoder(DataStep[Blocks]):
    """Sparse tf-idf blocks: one of words and one of character n-grams for each text column.

    Example:
        >>> rows = pl.DataFrame({"note": ["ring the bell twice", "ring the old door"]})
        >>> words, characters = TermEncoder().fit_transform(rows)
        >>> words.shape  # ring, the, and "ring the"
        (2, 3)
    """

    pinned = True

    def _fit_transform(self, rows: pl.DataFrame) -> Blocks:
        self.columns = {name: TfIdf() for name in text_columns(rows, self.context.roles)}
        blocks = {name: tfidf.fit_transform(rows[name]) for name, tfidf in self.columns.items()}
        self.sources = [name for name in blocks for _ in blocks[name]]
        return [block for name in blocks for block in blocks[name]]

    def _transform(self, rows: pl.DataFrame) -> Blocks:
        return [b for name, tfidf in self.columns.items() for b in tfidf.transform(rows[name])]

    def _take(self, rows: Array) -> Blocks:
        return [block[rows] for block in self.whole]

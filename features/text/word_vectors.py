"""Texts as the words that they hold. Unlike the bike report's terms, these keep model numbers."""

from collections.abc import Iterable

from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer


class WordVectors:
    """Plain texts to their words' idf at unit length, so that a product is a cosine."""

    def __init__(self, plain: Iterable[str]) -> None:
        self.vectors = TfidfVectorizer(token_pattern=r"\w+", binary=True, lowercase=False)
        self.vectors.fit([*plain, "_"])  # the added text keeps the vocabulary from being empty

    def transform(self, plain: Iterable[str]) -> sparse.csr_array:
        return sparse.csr_array(self.vectors.transform(plain))

    def knows(self, word: str) -> bool:
        return word in self.vectors.vocabulary_

"""Texts as the words that they hold. Unlike the bike report's terms, these keep model numbers."""

from collections.abc import Iterable

from sklearn.feature_extraction.text import TfidfVectorizer


def fit_word_tfidf(plain: Iterable[str]) -> TfidfVectorizer:
    """Binary tf-idf of plain texts at unit length, so that a dot product is a cosine."""
    vectorizer = TfidfVectorizer(token_pattern=r"\w+", binary=True, lowercase=False)
    return vectorizer.fit([*plain, "_"])  # the added text keeps the vocabulary from being empty

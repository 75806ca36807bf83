"""Tf-idf of words and of character n-grams. Unlike `terms`, these keep exact numbers."""

from collections.abc import Iterable

from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

MIN_TEXTS = 5  # that must hold a character n-gram


def fit_word_tfidf(plain: Iterable[str]) -> TfidfVectorizer:
    """Binary tf-idf of plain texts at unit length, so that a dot product is a cosine."""
    vectorizer = TfidfVectorizer(token_pattern=r"\w+", binary=True, lowercase=False)
    return vectorizer.fit([*plain, "_"])  # the added text keeps the vocabulary from being empty


def fit_character_tfidf(plain: Iterable[str]) -> tuple[TfidfVectorizer, sparse.csr_array]:
    """Tf-idf of runs of three or four characters, which survive typos; and the texts' vectors."""
    vectorizer = TfidfVectorizer(
        analyzer="char_wb", ngram_range=(3, 4), min_df=MIN_TEXTS, sublinear_tf=True
    )
    vectors = vectorizer.fit_transform([*["_"] * MIN_TEXTS, *plain])
    return vectorizer, sparse.csr_array(vectors[MIN_TEXTS:])

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from features.counts import BinaryWords, CharacterCounts, CharacterPairs


def bags(transformer, texts):
    matrix = transformer.transform(texts)
    assert sparse.issparse(matrix)
    names = transformer.get_feature_names_out()
    return [{n: v for n, v in zip(names, row, strict=True) if v} for row in matrix.toarray()]


@pytest.mark.parametrize(
    ("make", "text", "expected"),
    [
        (CharacterCounts, "Été II!", {"e": 2, "t": 1, "2": 1}),
        (CharacterCounts, "ゲーム", {"ゲ": 1, "ー": 1, "ム": 1}),
        (CharacterPairs, "Aba b", {"ab": 2, "ba": 1}),
        (BinaryWords, "Dance dance2", {"dance": 1, "2": 1}),
    ],
)
def test_tokens(make, text, expected):
    assert bags(make().fit([text]), [text]) == [expected]


@given(st.lists(st.text("abc", min_size=2, max_size=8), min_size=1, max_size=8))
def test_counts_equal_count_vectorizer(texts):
    for make, size in ((CharacterCounts, 1), (CharacterPairs, 2)):
        plain = CountVectorizer(analyzer="char", ngram_range=(size, size)).fit_transform(texts)
        assert np.array_equal(make().fit_transform(texts).toarray(), plain.toarray())


def test_unknown_tokens_and_empty_texts_give_zeros():
    fitted = BinaryWords().fit(["red fox"])
    assert bags(fitted, ["blue fox", "", None, "?"]) == [{"fox": 1}, {}, {}, {}]
    assert fitted.transform([]).shape == (0, 2)
    assert BinaryWords().fit_transform(["", "!"]).shape == (2, 0)


@pytest.mark.parametrize(
    "wrap", [list, pd.Series, pl.Series, pd.DataFrame, lambda texts: pl.DataFrame({"q": texts})]
)
def test_any_kind_of_column(wrap):
    texts = wrap(["ab", None, "b"])
    assert bags(CharacterCounts().fit(texts), texts) == [{"a": 1, "b": 1}, {}, {"b": 1}]


@pytest.mark.parametrize("wrong", ["one text", [["a", "b"]]])
def test_refuses_what_is_not_a_column(wrong):
    with pytest.raises(ValueError, match="one column"):
        CharacterCounts().fit(wrong)


def test_works_in_a_pipeline():
    pipeline = clone(make_pipeline(CharacterPairs(), LinearSVC())).fit(["ab", "ba"], [0, 1])
    assert list(pipeline.predict(["BA", "xab"])) == [1, 0]


def test_a_query_that_is_a_numpy_integer_is_read():
    words = BinaryWords().fit([np.int64(2012), "halo"])
    assert words.get_feature_names_out().tolist() == ["2012", "halo"]

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.metrics import mutual_info_score

from features.ads.ad_features import depreciation_features, size_features
from features.ads.splines import LinearSplines
from features.text.information_gain import information_gain, ranked_terms
from features.text.term_vectors import TermVectors
from features.text.terms import terms


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The <b>Redline</b> bicycles are DURABLE", "redlin bicycl durabl"),
        ("54cm, 52.5cm, R1,200 or 105", "<num>cm <num>cm r<num> <num>"),
        ("front<br/>wheel&nbsp;&amp; <a href='x'>tyre</a>", "front wheel tyre"),
        ("<script>var x</script><!-- hidden -->seat", "seat"),
        ("ridden <3 times, weight > 8kg", "ridden <num> time weight <num>kg"),
        ("It's not", ""),
    ],
)
def test_terms(text, expected):
    assert " ".join(terms(text)) == expected


def test_tfidf_by_hand():
    vectors = TermVectors().fit(["red bike", "blue bike", "blue frame bike", "bike"])
    assert list(vectors.get_feature_names_out()) == ["bike", "blue", "frame", "red"]
    weights = np.array([0, np.log(2), 0, 2 * np.log(4)])
    found = vectors.transform(["red red blue bike new", "new"]).toarray()
    np.testing.assert_allclose(found, [weights / np.linalg.norm(weights), np.zeros(4)])


def test_information_gain_is_mutual_information():
    random = np.random.default_rng(0)
    counts, y = random.poisson(0.4, (50, 6)), random.integers(2, size=50)
    counts[:, 2], counts[:, 4] = 0, 3 * y
    expected = [mutual_info_score(y, column > 0) / np.log(2) for column in counts.T]
    assert information_gain(sparse.csr_array(counts), y) == pytest.approx(expected)
    ranked = ranked_terms(sparse.csr_array(counts), y)
    assert ranked[0] == 4
    assert 2 not in ranked


def test_splines_share_a_value_and_mark_a_gap():
    splines = LinearSplines(np.array([[0.0], [10], [1000], [np.nan]]), knots=3)
    found = splines.transform(np.array([[5.0], [1e9], [np.nan]])).toarray()
    assert found.tolist() == [[0.5, 0.5, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]


def test_sizes():
    texts = pl.DataFrame({"text": ["54.5 cm large", '26" wheels', "154cm tall"]})
    found = texts.select(**size_features(pl.col("text"))).cast(pl.Float64).rows()
    assert found == [(54, None, 3), (None, 26, None), (None, None, None)]


def test_a_quoted_price_and_a_model_year():
    texts = pl.DataFrame(
        {"text": ["2018 model, was r20 000, now r5000", "$1,250.00 new", "gear 105"]}
    )
    prices = pl.Series(np.arcsinh([5000, 1250, 900]))
    found = texts.select(**depreciation_features(pl.col("text"), prices)).cast(pl.Float64)
    expected = [[np.log(4), 2018], [0, np.nan], [np.nan, np.nan]]
    np.testing.assert_allclose(found.to_numpy(), expected, atol=1e-6)

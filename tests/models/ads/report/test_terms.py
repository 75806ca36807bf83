import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import mutual_info_score

from models.ads.report.terms import TermVectors, information_gain, ranked_terms, terms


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

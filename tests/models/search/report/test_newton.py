"""The fit on merged rows against plain scikit-learn on the rows as they were."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.calibration import _sigmoid_calibration
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC

from features.sparse import tally
from models.search.report import losses, newton
from models.search.report.losses import LOGISTIC, SQUARED_HINGE
from models.search.report.scorers import LinearScorer
from models.search.report.svm import fit_sigmoids, stratified_folds

CLASSES = 7


@pytest.fixture(autouse=True)
def several_blocks_and_chunks(monkeypatch):
    monkeypatch.setattr(newton, "BLOCK", 3)
    monkeypatch.setattr(losses, "CHUNK", 16)


@pytest.fixture(params=[(8, 0.7), (80, 0.3), (80, 0.04)], ids=["narrow", "dense", "sparse"])
def log(request):
    """Distinct rows, their counts, and the same as plain rows and labels."""
    (width, mean), random = request.param, np.random.default_rng(0)
    rows = random.poisson(mean, (50, width)).astype(float)
    at = random.integers(50, size=600)
    liking = rows @ random.normal(size=(width, CLASSES))
    labels = (liking[at] + random.gumbel(size=(600, CLASSES))).argmax(axis=1)
    return sparse.csr_array(rows), tally(at, labels, (50, CLASSES)), rows[at], labels


@pytest.mark.parametrize("C", [0.1, 3])
@pytest.mark.parametrize(
    ("loss", "plain"),
    [(LOGISTIC, LogisticRegression(solver="liblinear")), (SQUARED_HINGE, LinearSVC(dual=False))],
    ids=["logistic", "svm"],
)
def test_one_versus_rest_equals_liblinear(log, loss, plain, C):
    distinct, counts, rows, labels = log
    expected = OneVsRestClassifier(plain.set_params(C=C, tol=1e-9)).fit(rows, labels)
    weights = newton.one_versus_rest(distinct, counts, loss, C)
    assert LinearScorer(weights)(rows) == pytest.approx(expected.decision_function(rows), abs=0.01)
    assert weights.tobytes() == newton.one_versus_rest(distinct, counts, loss, C, 2).tobytes()


def test_the_order_of_the_sums_does_not_move_the_solution(log):
    # Another order of rows rounds differently, as another processor does.
    distinct, counts, rows, _ = log
    orders = [np.random.default_rng(seed).permutation(50) for seed in range(6)]
    margins = [
        LinearScorer(newton.one_versus_rest(distinct[order], counts[order], SQUARED_HINGE, 3))(rows)
        for order in orders
    ]
    assert np.ptp(margins, axis=0).max() < 2e-3


def test_softmax_equals_scikit_fit_rankers(log):
    distinct, counts, rows, labels = log
    ones = np.column_stack([rows, np.ones(len(rows))])  # our intercept is penalised too
    expected = LogisticRegression(C=2, fit_intercept=False, solver="newton-cg", tol=1e-9)
    weights = newton.multinomial(distinct, counts, 2)
    found = softmax(LinearScorer(weights)(rows), axis=1)
    assert found == pytest.approx(expected.fit(ones, labels).predict_proba(ones), abs=1e-3)
    assert weights.tobytes() == newton.multinomial(distinct, counts, 2, threads=2).tobytes()


def test_a_fit_that_is_cut_short_says_so(log, monkeypatch, caplog):
    monkeypatch.setattr(newton, "STEPS", 1)
    newton.multinomial(*log[:2], 1)
    assert "without converging" in caplog.text


def test_sigmoids_equal_platts():
    random = np.random.default_rng(0)
    margins, at = random.normal(size=(40, 3)), random.integers(40, size=500)
    labels = (2 * margins[at] + random.gumbel(size=(500, 3))).argmax(axis=1)
    found = np.array(fit_sigmoids(margins, tally(at, labels, (40, 3)).tocsc())).T
    expected = [_sigmoid_calibration(margins[at, item], labels == item) for item in range(3)]
    assert found == pytest.approx(-np.array(expected), abs=1e-3)


def test_each_click_is_dealt_to_one_fold(log):
    hands = stratified_folds(log[1], 3, seed=0)
    assert np.array_equal(sum(hands).toarray(), log[1].toarray())
    assert np.ptp([hand.sum(axis=0) for hand in hands], axis=0).max() <= 1

import pickle
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from competition.data.load import load
from competition.runs.cross_validation import evaluate
from competition.runs.folds import make_folds
from competition.runs.model_spec import make_spec
from features.catalog import Catalog
from features.context import Context
from features.roles import ROW, Roles
from models.errors import InputError
from models.search import MODELS
from models.search.report import base, svm

NAMES = [name for name, entry in MODELS.items() if ".report." in entry.location]
ROLES = Roles("sku", time="time", query="query", category="category")


def frame(queries, categories="c", days=0):
    columns = np.broadcast_arrays(np.array(queries, dtype=object), categories, days)
    times = [datetime(2011, 8, 1) + timedelta(int(day)) for day in columns[2]]
    table = {"query": list(columns[0]), "category": list(columns[1]), "time": times}
    return pl.DataFrame(table).with_row_index(ROW)


def fit(name, rows, labels, catalog=None, **params):
    model = MODELS[name].create().with_params(params)
    return model.fit(rows, pl.Series(labels), Context(ROLES, rows.clear(), catalog))


def first(model, rows):
    return model.predict(rows).top(1).list.first().to_list()


@pytest.mark.parametrize(
    ("name", "plain"),
    [
        ("letters-nb", MultinomialNB(alpha=0.1)),
        ("letters-logistic", OneVsRestClassifier(LogisticRegression(C=3, solver="liblinear"))),
        ("letters-svm", LinearSVC(dual=False, tol=1e-8)),
    ],
)
def test_equals_the_plain_pipeline_on_unmerged_rows(name, plain):
    random = np.random.default_rng(0)
    words = np.array(["".join(random.choice(list("abcdefg"), 5)) for _ in range(30)])
    at = random.integers(30, size=400)
    labels = ((at + random.integers(2, size=400)) % 6).astype(str)
    pipeline = make_pipeline(CountVectorizer(analyzer="char"), plain).fit(words[at], labels)
    found = fit(name, frame(words[at].tolist()), labels).predict(frame(words.tolist()))
    columns = np.searchsorted(pipeline.classes_, found.names.to_numpy())[found.codes]
    if name == "letters-svm":
        expected = np.exp(svm.SHARPNESS * pipeline.decision_function(words))
        expected /= expected.sum(axis=1, keepdims=True)
    else:
        expected = pipeline.predict_proba(words)
    assert found.scores == pytest.approx(np.take_along_axis(expected, columns, 1), abs=2e-3)


@pytest.mark.parametrize("name", NAMES)
def test_learns_the_query_and_keeps_to_the_category(name):
    rows = frame(["ogre", "fizz", "ogre", "quay"] * 9, ["games", "games", "films", "films"] * 9)
    model = pickle.loads(pickle.dumps(fit(name, rows, ["1", "2", "3", "4"] * 9)))
    asked = frame(["Ogre", "ogre", "fizz", "quay"], ["games", "films", "new", ""])
    assert first(model, asked) == ["1", "3", "2", "4"]
    assert first(model, frame(["quay"], "games"))[0] in ("1", "2")
    assert model.predict(asked).scores.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("queries", "labels", "best"),
    [(["ogre"], ["1"], "1"), (["", "?", "!"] * 3, ["1", "2", "2"] * 3, "2")],
    ids=["one row", "no features"],
)
def test_next_to_nothing_to_learn_from(name, queries, labels, best):
    assert first(fit(name, frame(queries), labels), frame(["ogre", ""])) == [best, best]


@pytest.mark.parametrize("name", ["letters-nb", "words-svm", "letters-softmax"])
def test_any_estimator_takes_the_date(name):
    rows = frame(["ogre"] * 40, days=np.arange(40))
    model = fit(name, rows, ["old"] * 22 + ["new"] * 18, features="words + date")
    assert first(model, frame(["ogre"] * 4, days=[-50, 3, 38, 500])) == ["old", "old", "new", "new"]


def test_pairs_tell_anagrams_apart():
    rows, labels = frame(["evil", "live", "live"] * 5), ["1", "2", "2"] * 5
    assert first(fit("letters-logistic", rows, labels), rows[:2]) == ["2", "2"]
    assert first(fit("bigrams-logistic", rows, labels), rows[:2]) == ["1", "2"]


def test_the_kernel_learns_what_no_line_can():
    rows, labels = frame(["a", "aaaaa", "aaaaaaaaa"] * 20), ["1", "2", "1"] * 20
    assert first(fit("letters-svm", rows, labels), rows[:3]) == ["1", "1", "1"]
    assert first(fit("letters-svm-rbf", rows, labels), rows[:3]) == ["1", "2", "1"]


def test_platt_is_not_fooled_by_margins_on_training_rows():
    # Every word is used once, so the SVM fits its own rows perfectly and learns nothing.
    queries = [first + second for first in "abcdefgh" for second in "jklmnopq"]
    rows = frame(queries)
    model = fit("letters-svm-platt", rows, ["1", "2"] * 32, features="words")
    assert model.predict(rows).scores.max() < 0.7


@pytest.mark.parametrize("name", ["clusters-logistic", "clusters-svm"])
def test_two_stages_reach_an_item_that_the_catalog_lacks(name):
    products = pl.DataFrame({"item": ["1", "2", "3"], "name": ["Ogre 1", "Ogre 2", "Fizz"]})
    rows, labels = frame(["ogre 1", "ogre 2", "fizz", "quay"] * 5), ["1", "2", "3", "9"] * 5
    model = fit(name, rows, labels, Catalog(products, products))
    assert [list(classes) for classes, _ in model.scorer.second] == [[0, 1]]
    assert first(model, rows[:4]) == labels[:4]


def test_slices_do_not_change_predictions(monkeypatch):
    rows = frame(["ogre", "fizz", "quay", "ogre 2", "fizz"])
    model = fit("words-logistic", rows, list("12342"))
    whole = model.predict(rows)
    monkeypatch.setattr(base, "CELLS_AT_ONCE", 200)
    assert model.predict(rows).to_frame().equals(whole.to_frame())


def test_refuses_too_much_data_and_names_other_models():
    numbers = pl.int_range(40_000, eager=True).cast(pl.String)
    with pytest.raises(InputError, match=r"40,000 rows by 40,000 items.*query-nb or rerank"):
        MODELS["letters-logistic"].create().check_size(numbers.to_frame(), numbers)
    with pytest.raises(InputError, match=r"6,000 distinct rows.*query-nb or rerank"):
        fit("letters-logistic", frame(numbers[:6_000].to_list()), numbers[:6_000])


def test_unknown_features_get_the_nearest_name():
    with pytest.raises(InputError, match="Did you mean 'date'"):
        MODELS["letters-svm"].create().with_params({"features": "letters+dates"})


@pytest.mark.parametrize(("name", "least"), [("letters-nb", 0.67), ("clusters-logistic", 0.70)])
def test_real_scores(shared, name, least):
    data = replace(load("xbox", shared / "xbox"), test=None)
    [run] = evaluate(data, [make_spec(data.contest, name)], make_folds(data, 5))
    assert least <= run.score < 0.79

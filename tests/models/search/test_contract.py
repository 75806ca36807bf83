"""What every ranking model must do. A model joins by being in the registry."""

import pickle
from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl
import pytest

from competition import from_frames, load
from competition.contests.xbox import XBOX
from competition.core.parallel import call
from competition.runs.fits import Fit, fit_and_predict
from features.roles import Roles
from models.search import MODELS

ODD_QUERIES = ["", " ", "?!", "zzzz", "ガンダム", "0", "x" * 50_000, "a b " * 10_000]


def fitted(name, data, threads=1):
    def fit(data, model, threads):
        return model.fit(data.train, data.labels, data.context(threads=threads))

    return call(fit, data, MODELS[name].create(), threads)


@pytest.fixture(scope="module")
def data(small_log):
    return load("xbox", small_log)


@pytest.fixture(scope="module", params=MODELS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def model(name, data):
    return fitted(name, data)


def assert_well_formed(found, rows, least=5):
    assert len(found) == rows
    assert all(len(set(items)) == len(items) >= least for items in found.top(99).to_list())
    assert (found.scores >= 0).all() and (found.scores.sum(axis=1) < 1.001).all()
    assert (np.diff(found.scores, axis=1) <= 0).all()


def test_any_row_gets_different_items_in_order(model, data):
    odd = data.test[: len(ODD_QUERIES)].with_columns(query=pl.Series(ODD_QUERIES))
    blank = odd.with_columns(
        pl.all().exclude("_row", "query").map_batches(lambda s: s.clear(len(s)))
    )
    later = odd.with_columns(category=pl.lit("new"), click_time=datetime(2040, 1, 1))
    rows = pl.concat([data.test, odd, blank, later])
    assert_well_formed(model.predict(rows), len(rows), least=10)
    assert_well_formed(model.predict(odd[:1]), 1, least=10)
    assert len(model.predict(data.test.clear())) == 0


def test_a_row_is_predicted_alike_alone_and_among_others(model, data):
    among = model.predict(data.test).take(np.array([7, 3]))
    alone = model.predict(data.test[[7, 3]])
    assert alone.top(5).to_list() == among.top(5).to_list()
    assert alone.scores == pytest.approx(among.scores, abs=1e-5)


def test_same_bytes_with_more_threads_and_after_pickling(name, model, data):
    again = pickle.loads(pickle.dumps(fitted(name, data, threads=2)))
    first, second = model.predict(data.test), again.predict(data.test)
    assert first.codes.tobytes() == second.codes.tobytes()
    assert first.scores.tobytes() == second.scores.tobytes()


def test_it_beats_popularity_on_rows_that_it_was_not_fitted_on(name, data):
    training = np.arange(len(data.train)) % 4 > 0
    fit = Fit(MODELS[name].create(), training, ~training)
    y = data.labels.filter(~training)
    hits = (call(fit_and_predict, data, fit, 1)[0].top(1).list.first() == y).mean()
    commonest = (y == data.labels.filter(training).mode().min()).mean()
    assert hits == pytest.approx(commonest) if name == "popular" else hits > 2 * commonest


@pytest.mark.parametrize("name", sorted(set(MODELS) - {"popular", "query-exact-nb"}))
def test_it_generalises_to_queries_that_it_has_not_seen(name):
    """Memorising whole queries cannot pass: each test query adds a new word."""
    titles = ["amber", "cobalt", "duskily", "frosty", "jungle", "whisp"]
    log = pl.DataFrame({"sku": titles * 20, "query": titles * 20})
    contest = replace(XBOX, roles=Roles("sku", query="query"), catalog=None)
    data = from_frames(contest, log, log[:6].select(pl.col("query") + " xq"))
    assert fitted(name, data).predict(data.test).top(1).list.first().to_list() == titles


@pytest.mark.parametrize("items", [1, 2, 7])
def test_a_few_rows_with_only_a_query(name, items):
    contest = replace(XBOX, roles=Roles(target="sku", query="query"), catalog=None)
    log = pl.DataFrame({"sku": [f"0{n % items}" for n in range(7)], "query": list("aabbcc ")})
    data = from_frames(contest, log, log.drop("sku"))
    assert_well_formed(fitted(name, data).predict(data.test), 7, least=items)


@pytest.mark.parametrize("name", ["rerank", "embedding"])
def test_a_log_of_one_row(name, data):
    single = replace(data, train=data.train[:1], labels=data.labels[:1])
    assert_well_formed(fitted(name, single).predict(data.test[:3]), 3)


def test_the_category_decides_between_items_with_one_query(name):
    rows = [(f"{shop}{n % 6}", shop, f"word{n % 6}") for shop in ("tv", "book") for n in range(36)]
    log = pl.DataFrame(rows, ["sku", "category", "query"], orient="row")
    contest = replace(XBOX, roles=Roles("sku", query="query", category="category"), catalog=None)
    data = from_frames(contest, log, log.drop("sku"))
    first = fitted(name, data).predict(data.test).top(1).list.first()
    assert first.str.head(-1).to_list() == log["category"].to_list()

"""What every recommender must do, and what is learnt from generated logs of several kinds."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from scipy import sparse

from competition import cv, from_frames
from competition.core.worker import call
from competition.data.example_log import shop_files, shop_log
from competition.runs.fits import Fit, fit_and_predict
from competition.runs.folds import make_folds
from features.interactions.history import History
from features.interactions.log import Log
from models.recommend import MODELS
from models.recommend.als import ALS
from models.recommend.counts import Popular
from models.recommend.ease import EASE
from models.recommend.neighbours import RP3beta

every_model = pytest.mark.parametrize("name", MODELS)
PURCHASES, CUSTOMERS, ARTICLES, SAMPLE, _ = shop_files(*shop_log(4_000, 400, 150)).values()


def shop(purchases=PURCHASES):
    sample = pl.concat([SAMPLE, SAMPLE[:1].with_columns(customer=pl.lit("newcomer"))])
    tables = {"customers": CUSTOMERS, "articles": ARTICLES}
    return from_frames(purchases, sample=sample, tables=tables, metric="map@10", horizon="14d")


def fold_predictions(data, name, fold, split=None, threads=1):
    folds = make_folds(data, split=split)
    fit = Fit(MODELS[name].create(), folds.train_mask(fold), folds.valid_mask(fold), split=split)
    frame = call(fit_and_predict, data, fit, threads).predictions.to_frame()
    return frame.with_columns(data.ids().filter(folds.valid_mask(fold)))


@pytest.fixture(scope="module")
def data():
    return shop()


@every_model
def test_every_user_gets_k_different_items_and_a_cold_one_too(data, name):
    ranked = call(fit_and_predict, data, Fit(MODELS[name].create(), None, None), 1).predictions
    assert len(ranked) == 401 and data.ids(test=True)[-1] == "newcomer"
    assert ranked.top(10).list.n_unique().to_list() == [10] * 401
    assert (np.diff(ranked.scores, axis=1) <= 0).all() and ranked.scores.sum(axis=1).max() < 1.001


@every_model
def test_nothing_after_a_cut_off_changes_a_prediction(data, name):
    cutoff = data.train["bought"].filter(make_folds(data).valid_mask(1))[0]
    late = pl.col("bought") > cutoff
    others = pl.col("article").cast(pl.String).reverse()
    changed = PURCHASES.with_columns(
        article=pl.when(late).then("00000" + others).otherwise(pl.col("article").cast(pl.String)),
        quantity=pl.when(late).then(99).otherwise("quantity"),
    )
    later = changed.filter(pl.col("bought") > cutoff + timedelta(days=15))
    strangers = later.with_columns(customer="b" + pl.col("customer").cast(pl.String))
    changed = pl.concat([changed, later, strangers], how="vertical_relaxed")
    assert fold_predictions(shop(changed), name, 1).equals(fold_predictions(data, name, 1))


def test_a_random_fold_sees_none_of_its_held_out_interactions(data):
    folds = make_folds(data, split="random")
    known = data.context(folds.train_mask(0), split="random").log
    valid = data.train.with_columns(data.labels).filter(folds.valid_mask(0))
    held_out = data.log.to_frame().join(known.to_frame(), ["user", "item", "time"], "anti")
    pairs = valid.explode("article").select("customer", "article")
    assert set(pairs.rows()) == set(held_out.select("user", "item").rows())
    assert len(held_out) / len(PURCHASES) == pytest.approx(0.2, abs=0.03)


def test_threads_do_not_change_a_prediction(data, monkeypatch):
    monkeypatch.setattr("features.interactions.history.BATCH_ITEMS", 500)
    one, two = (fold_predictions(shop(), "two-stage", 2, threads=n) for n in (1, 2))
    assert one.equals(two)


def test_the_ranker_beats_each_source_and_cold_users_are_scored(data):
    runs = cv(data, ["two-stage", "popular", "repeat", "rp3beta"], runs=None)
    assert runs[0].score > max(run.score for run in runs[1:])
    slices = runs[0].info.scores["slices"]
    assert list(slices) == ["cold users", "light users", "heavy users"]
    assert sum(part["rows"] for part in slices.values()) == runs[0].info.scores["rows"]
    users = data.ids()[runs[0].rows["row"]]
    assert runs[0].rows["group"].n_unique() == users.n_unique() < len(users)


def test_a_log_without_structure_gives_no_gain():
    random = np.random.default_rng(0)
    log = pl.DataFrame(
        {"who": random.integers(300, size=5000), "sku": random.integers(200, size=5000)}
    )
    data = from_frames(log, id="who", target="sku", metric="recall@10")
    assert cv(data, runs=None).score < 1.4 * 10 / 200


def test_news_go_stale_within_hours_and_are_not_read_twice():
    clicks = shop_log(8_000, 500, 1_200, life=3, repeats=0)[0].unique(
        ["customer", "article"], keep="first", maintain_order=True
    )
    hours = (pl.col("bought") - pl.col("bought").min()).dt.total_seconds() // 24
    clicks = clicks.select(reader="customer", story="article", stamp=1_500_000_000 + hours)
    data = from_frames(clicks, id="reader", target="story", metric="ndcg@10", horizon="2h")
    fresh, stale = cv(data, ["popular"], {"half_life": "0,1000"}, runs=None)
    assert fresh.score > 4 * stale.score
    own = data.trainable(None, None)
    model = RP3beta().fit(data.train.filter(own), data.labels.filter(own), data.context())
    assert model.history.habits.trend_half_life <= 2 and not model.history.habits.repeats


def test_ratings_count_where_they_help():
    random = np.random.default_rng(0)
    user, liked = np.repeat(np.arange(300), 16), random.random(4800) < 0.4
    film = np.where(
        liked,
        user % 10 * 20 + random.integers(20, size=4800),
        (user // 10 + random.integers(6, size=4800)) % 10 * 20 + random.integers(20, size=4800),
    )
    ratings = pl.DataFrame({"user": user, "item": film, "value": np.where(liked, 5, 1)})
    ratings = ratings.unique(["user", "item"], keep="first", maintain_order=True)
    model = RP3beta().fit(ratings)
    assert model.history.habits.value_power > 0
    seen = ratings.filter(user=0)["item"].cast(pl.String)
    assert not set(model.predict([0]).top(10)[0]) & set(seen)


def test_a_user_who_has_had_every_item_still_gets_a_list():
    taken = sparse.csr_array(np.tril(np.ones((4, 4))))
    assert Popular().fit(taken).predict([3, 1]).top(4).to_list() == [list("0123"), list("2301")]


@pytest.fixture(scope="module")
def taken():
    x = (np.random.default_rng(0).random((40, 9)) < 0.4).astype(float)
    x[:, 0] = 1
    user, item = np.nonzero(x)
    frame = pl.DataFrame({"user": [f"{u:02}" for u in user], "item": item})
    return x, History(Log.of(frame))


def test_ease_is_the_closed_form(taken):
    x, history = taken
    inverse = np.linalg.inv(x.T @ x + 2 * x.sum() / 9 * np.eye(9))
    expected = np.eye(9) - inverse / np.diag(inverse)
    assert EASE(l2=2).on(history).weights == pytest.approx(expected, abs=1e-4)


def test_rp3beta_is_the_walk(taken):
    x, history = taken
    to_items, to_users = x / x.sum(axis=1)[:, None], x.T / x.sum(axis=0)[:, None]
    expected = to_users**0.7 @ to_items**0.7 / x.sum(axis=0) ** 0.4
    similar = RP3beta(alpha=0.7, beta=0.4).on(history).similar
    assert similar.toarray() == pytest.approx(expected, abs=1e-4)


def test_als_gives_a_user_the_least_squares_vector(taken):
    x, history = taken
    model = ALS(factors=3, confidence=5, l2=1).on(history)
    items, confidence = model.vectors, 1 + 5 * x[0]
    user = np.linalg.solve(items.T * confidence @ items + np.eye(3), items.T @ (confidence * x[0]))
    scores = model.scores(np.array([0]), 9).toarray()[0]
    assert scores == pytest.approx((items @ user).clip(0), abs=1e-3)

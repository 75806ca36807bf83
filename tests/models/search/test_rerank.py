import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from benchmarks import big_log
from competition import cv, load
from competition.core.metrics import find_metric
from competition.runs.cross_validation import Fit, fit_and_predict
from competition.runs.folds import make_folds
from features.search.candidates import step
from features.search.partitions import CategoryPartitions
from models.search.embedding.model import Embedding
from models.search.query_nb import QueryNB
from models.search.rerank import model as rerank


@pytest.fixture(scope="module")
def data(small_log):
    return load("xbox", small_log)


def one_fold(data, model=None):
    folds = make_folds(data, 3)
    fit = Fit(model or rerank.Rerank(), folds.train_mask(0), folds.valid_mask(0))
    return fit_and_predict(data, fit, 1)[0], folds.valid_mask(0)


@pytest.mark.parametrize(
    "model", [rerank.Rerank(), Embedding(size=32)], ids=["rerank", "embedding"]
)
def test_labels_of_the_scored_rows_cannot_change_their_predictions(data, model):
    before, scored = one_fold(data, model)
    labels = data.labels.clone().scatter(
        np.flatnonzero(scored), data.labels.filter(scored).reverse()
    )
    assert (labels != data.labels).mean() > 0.25
    after, _ = one_fold(replace(data, labels=labels), model)
    assert after.to_frame().equals(before.to_frame())


def test_shuffled_labels_score_no_better_than_popular(data):
    # Without the catalog, whose names would find the right item with no labels at all.
    shuffled = replace(data, labels=data.labels.shuffle(0), catalog=None)
    popular = cv(shuffled, "popular", folds=3, runs=None)
    found = cv(shuffled, "rerank", folds=3, runs=None)
    assert found.score < popular.score + 2 * popular.info.scores["se"]
    truly = find_metric("map@5").score(data.labels, found.oof)
    assert truly < popular.score + 4 * popular.info.scores["se"]


def test_it_beats_query_nb_and_its_probabilities_are_calibrated():
    demo = load("xbox")
    found, scored = one_fold(demo)
    y, score = demo.labels.filter(scored), find_metric("map@5").score
    assert score(y, found) > score(y, one_fold(demo, QueryNB())[0])
    hits = (found.top(1).list.first() == y).mean()
    assert found.scores[:, 0].mean() == pytest.approx(hits, abs=0.05)


def test_without_user_and_delay_those_columns_change_nothing(data):
    live = rerank.Rerank(user=False, delay=False, trees=10, networks=1)
    mixed = data.train.with_columns(pl.col("user", "click_time").shuffle(1))
    assert (
        one_fold(replace(data, train=mixed), live)[0]
        .to_frame()
        .equals(one_fold(data, live)[0].to_frame())
    )


def test_trials_share_the_candidate_features(data, monkeypatch):
    def predict(data, **params):
        return one_fold(data, rerank.Rerank(embedding=0, **params))[0].to_frame()

    alone, shared = predict(replace(data), hidden=8), replace(data)
    predict(shared, hidden=16)
    monkeypatch.setattr(step, "Block", None)  # building the features again would fail
    assert predict(shared, hidden=8).equals(alone)
    with pytest.raises(TypeError):
        predict(shared, hidden=8, time=False)


def test_another_shop_in_several_blocks(tmp_path, monkeypatch):
    for name, size in {"TRAIN_ROWS": 1500, "TEST_ROWS": 500, "PRODUCTS": 900}.items():
        monkeypatch.setattr(big_log, name, size)
    monkeypatch.setattr(step, "BLOCK_ROWS", 500)
    big_log.write(tmp_path, 1)
    shop, answers = (
        load("xbox", tmp_path),
        pl.read_csv(tmp_path / "answers.csv", infer_schema=False),
    )
    model = rerank.Rerank(inner_folds=4).fit(shop.train, shop.labels, shop.context(threads=2))
    assert model.features.blocks == 3
    assert find_metric("map@5").score(answers["sku"], model.predict(shop.test)) > 0.8


def test_categories_that_sell_the_same_items_share_a_partition():
    clicks = pl.DataFrame({"category": list("aaabbcc"), "query": [""] * 7})
    partitions = CategoryPartitions(clicks, np.array([0, 0, 1, 0, 1, 2, 3], dtype=np.int32))
    assert partitions.of_category.tolist() == [0, 0, 1]


def test_missing_lightgbm_says_what_to_install(podium, small_log, monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    result = podium("submission", "xbox", "--data", small_log, "--set", "trees=10")
    assert result.code == 2
    assert "brew install libomp" in result.err


def test_one_real_fold(shared):
    real = load("xbox", shared / "xbox")
    folds = make_folds(real)
    found, *_ = fit_and_predict(
        real, Fit(rerank.Rerank(), folds.train_mask(0), folds.valid_mask(0)), 1
    )
    assert 0.80 < find_metric("map@5").score(real.labels.filter(folds.valid_mask(0)), found) < 0.82


def test_a_row_without_any_candidate_gets_popular_items_and_disturbs_no_other(data):
    day = (pl.col("click_time") - pl.col("click_time").min()).dt.total_days()
    kept = data.train.select(~day.is_between(25, 50)).to_series()
    with_gap = replace(data, train=data.train.filter(kept), labels=data.labels.filter(kept))
    model = rerank.Rerank(embedding=0).fit(with_gap.train, with_gap.labels, with_gap.context())
    in_gap = data.train.filter(day == 38)[:1].with_columns(query=pl.lit("?"), user=pl.lit("new"))
    both = model.predict(pl.concat([in_gap, data.test[:1]])).top(3).to_list()
    assert both[0] == model.items[:3].to_list() == model.predict(in_gap).top(3).to_list()[0]
    assert both[1] == model.predict(data.test[:1]).top(3).to_list()[0]

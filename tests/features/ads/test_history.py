import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from features.ads import history as module
from features.ads.history import Ads, History
from features.ads.history_features import (
    market_features,
    outcome_features,
    repost_features,
    seller_features,
)
from features.ads.prices import ExpectedPrice
from features.search.tokens import TokenIndex

NAN = np.nan


def made(rows):
    days, sellers, titles, prices = zip(*rows, strict=True)
    vectors = TokenIndex(pl.DataFrame({"text": titles})).vectors
    return Ads(np.array(days, float), np.array(sellers), vectors, vectors, np.array(prices, float))


ADS = made(
    [
        (40, 0, "red bike", 7),
        (0, 0, "red bike", 9),
        (30, 0, "pump", 2),
        (40, 0, "pump", 2),
        (10, 1, "red bike", 8),
        (NAN, 0, "red bike", 1),
        (20, -1, "lamp", 3),
        (25, -1, "lamp", 4),
    ]
)
HISTORY = History(ADS, np.array([0, 1, 0, 0, NAN, 1, 1, 1]))


def test_only_a_known_sellers_strictly_earlier_ads_count():
    features = seller_features(HISTORY, ADS)
    assert_array_equal(features["seller's ads"], [2, 0, 1, 2, 0, 0, 0, 0])
    assert_array_equal(features["days since seller's last ad"][:4], [10, NAN, 30, 10])


def test_reposts():
    features = repost_features(HISTORY, ADS)
    assert_array_equal(features["days since last posted"][:4], [40, NAN, NAN, 10])
    assert_array_equal(features["price change"][:4], [-2, NAN, NAN, 0])


def test_outcomes_wait():
    features = outcome_features(HISTORY, ADS, np.full(8, 28), base_rate=0.5)
    assert features["seller's known outcomes"][0] == 1
    assert features["seller's rate"][0] == pytest.approx(0.5 / 3)


def test_prices_are_set_against_other_sellers_earlier_ads():
    against = market_features(HISTORY, ADS)["price against similar ads"]
    np.testing.assert_allclose(against, [-1, NAN, NAN, NAN, -1, NAN, NAN, 1])


def test_the_same_ad_under_another_name_matches():
    features = market_features(HISTORY, ADS)
    assert features["match with another seller's ad"][[0, 2]] == pytest.approx([1, 0], abs=1e-5)
    assert_array_equal(features["days since matching ad"][[0, 2, 4]], [30, NAN, 10])


def test_a_price_is_expected_from_other_sellers_ads():
    rows = [(0, n, "carbon bike" if n % 3 else "pump", 9 if n % 3 else 3) for n in range(60)]
    ads = made([*rows, *[(0, 60, "pump rare", 9)] * 5])
    expected = ExpectedPrice().fit_predict(ads)
    assert expected[[1, 0, -1]] == pytest.approx([9, 3, 4], abs=1.2)


def test_later_ads_change_no_digit_even_past_the_window(monkeypatch):
    monkeypatch.setattr(module, "RECENT", 90)
    random, words = np.random.default_rng(0), ["red", "blue", "bike", "frame", "old"]
    ads = made(
        (random.integers(200), random.integers(-1, 4), " ".join(random.choice(words, 2)), price)
        for price in random.random(700)
    )
    outcomes, early = random.integers(2, size=700), np.flatnonzero(ads.days < 120)
    whole, cut = History(ads, outcomes), History(ads.take(early), outcomes[early])
    for group in (seller_features, repost_features, market_features):
        without = group(cut, ads.take(early))
        for name, values in group(whole, ads).items():
            assert_array_equal(values[early], without[name], name)

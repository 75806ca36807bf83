"""Numbers about an ad, from the ads before it. Each function is one group of features."""

import numpy as np

from features.ads.history import Ads, Array, History

Features = dict[str, Array]
REPOST = 0.7  # the cosine above which two texts are taken to offer the same thing
HALF_LIFE = 60  # days


def seller_features(history: History, ads: Ads) -> Features:
    own, count = history.own(ads)
    ago = _ago(history, ads, own)
    return {
        "seller's ads": count,
        "days since seller's last ad": ago[:, 0],
        "days since seller's last batch": _min(ago, ago > 0.5),
        **{f"seller's ads in {days} days": (ago < days).sum(axis=1) for days in (1, 7, 28, 90)},
        "price against seller's": ads.prices - _mean(_at(history.ads.prices, own)),
    }


def repost_features(history: History, ads: Ads) -> Features:
    own, count = history.own(ads)
    similarity = history.similarity(ads, own)
    same = similarity > REPOST
    latest = np.where(same.any(axis=1), own[np.arange(len(own)), same.argmax(axis=1)], -1)
    return {
        "similarity to seller's ads": np.where(count > 0, similarity.max(axis=1), np.nan),
        "times posted before": same.sum(axis=1),
        "days since last posted": ads.days - _at(history.ads.days, latest),
        "price change": ads.prices - _at(history.ads.prices, latest),
    }


def outcome_features(history: History, ads: Ads, waits: Array, base_rate: float) -> Features:
    """How the seller's ads at least `waits` days old ended, smoothed toward `base_rate`."""
    own, _ = history.own(ads)
    ago = _ago(history, ads, own)
    known = np.where(ago >= waits[:, None], _at(history.outcomes, own), np.nan) - base_rate
    return {
        "seller's known outcomes": np.isfinite(known).sum(axis=1),
        "seller's rate": _mean(known, smoothing=2),
        "seller's recent rate": _mean(known, 0.5 ** (ago / HALF_LIFE), smoothing=0.5),
    }


def market_features(history: History, ads: Ads) -> Features:
    similar, cosines = history.similar(ads)
    prices = _at(history.ads.prices, similar)
    market = _mean(prices, cosines**3)
    return {
        "price of similar ads": market,
        "price against similar ads": ads.prices - market,
        "rank among similar prices": _mean(np.sign(ads.prices[:, None] - prices), cosines**3),
        "similarity to closest ad": np.where(cosines[:, 0] > 0, cosines[:, 0], np.nan),
        "days since closest ad": _ago(history, ads, similar)[:, 0],
    }


def _at(values: Array, places: Array) -> Array:
    """NaN where the place is -1."""
    found: Array = np.append(values, np.nan)[places]
    return found


def _ago(history: History, ads: Ads, places: Array) -> Array:
    return np.asarray(ads.days[:, None] - _at(history.ads.days, places))


def _min(values: Array, among: Array) -> Array:
    return np.asarray(np.fmin.reduce(np.where(among, values, np.nan), axis=1))


def _mean(values: Array, weights: Array | float = 1.0, smoothing: float = 0.0) -> Array:
    """Each row's weighted mean without its NaNs. `smoothing` is the weight of an added zero."""
    weights = np.where(np.isnan(values), 0, weights)
    total = weights.sum(axis=1) + smoothing
    return np.asarray(
        (np.nan_to_num(values) * weights).sum(axis=1) / np.where(total, total, np.nan)
    )

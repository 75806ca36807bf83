"""Numbers about an ad, from the ads before it. Each function is one group of features."""

import numpy as np

from features.ads.history import Ads, History, cosines
from features.arrays import Array

Features = dict[str, Array]
REPOST = 0.7  # the cosine above which two texts are taken to offer the same thing
SAME_KIND = 0.4  # and a thing of the same kind
MATCH = 0.6  # the same thing in two sellers' ads, by title, body and price together
HALF_LIFE = 60  # days


def seller_features(history: History, ads: Ads) -> Features:
    own, count = history.own(ads)
    ago = _ago(history, ads, own)
    return {
        "seller's ads": count,
        "days since seller's last ad": ago[:, 0],
        "days since seller's last batch": _min(ago, ago > 0.5),
        **{f"seller's ads in {days} days": (ago < days).sum(axis=1) for days in (1, 7, 28, 90)},
        "days since seller's oldest ad": -_min(-ago, own >= 0),
        "seller's ads in this batch": (ago < 0.1).sum(axis=1),
        "seller's batches in 28 days": ((np.diff(ago, prepend=0) > 0.5) & (ago < 28)).sum(axis=1),
        "price against seller's": ads.prices - _mean(_at(history.ads.prices, own)),
    }


def repost_features(history: History, ads: Ads) -> Features:
    own, count = history.own(ads)
    similarity = history.similarity(ads, own)
    same = similarity > REPOST
    ago, same_price = _ago(history, ads, own), _at(history.ads.prices, own) == ads.prices[:, None]
    latest = np.where(same.any(axis=1), own[np.arange(len(own)), same.argmax(axis=1)], -1)
    return {
        "similarity to seller's ads": np.where(count > 0, similarity.max(axis=1), np.nan),
        "times posted before": same.sum(axis=1),
        "days since last posted": ads.days - _at(history.ads.days, latest),
        **{f"times posted in {days} days": (same & (ago < days)).sum(axis=1) for days in (7, 28)},
        "days since a like ad": _min(ago, (similarity > SAME_KIND) & (ago > 0.5)),
        "days since the same price": _min(ago, same_price),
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
        "seller's latest rate": _mean(known, 0.5 ** np.isfinite(known).cumsum(axis=1), 0.1),
        "seller's rate on like ads": _mean(known, history.similarity(ads, own) ** 3, 0.3),
        "age of latest outcome": _min(ago, np.isfinite(known)),
    }


def market_features(history: History, ads: Ads) -> Features:
    similar, similarity = history.similar(ads)
    prices = _at(history.ads.prices, similar)
    market = _mean(prices, similarity**3)
    # The same title, body and price under another name is often the same seller again.
    bodies = cosines(ads.bodies, history.ads.bodies, similar)
    match = (similarity + bodies) / 2 + np.where(prices == ads.prices[:, None], 0.2, 0)
    ago = _ago(history, ads, similar)
    return {
        "match with another seller's ad": match.max(axis=1),
        "days since matching ad": _min(ago, match > MATCH),
        "price of similar ads": market,
        "price against similar ads": ads.prices - market,
        "rank among similar prices": _mean(np.sign(ads.prices[:, None] - prices), similarity**3),
        "similarity to closest ad": np.where(similarity[:, 0] > 0, similarity[:, 0], np.nan),
        "days since closest ad": ago[:, 0],
    }


def _at(values: Array, places: Array) -> Array:
    """NaN where the place is -1."""
    return np.asarray(np.append(values, np.nan)[places])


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

"""Numbers about an ad, from the ads before it. Each function is one group of features."""

import numpy as np

from features.ads.history import Ads, Array, History

Facts = dict[str, Array]
REPOST = 0.7  # the cosine above which two texts are taken to offer the same thing
HALF_LIFE = 60  # days


def seller_facts(history: History, ads: Ads) -> Facts:
    own, count = history.own(ads)
    ago = _ago(history, ads, own)
    return {
        "seller's ads": count,
        "days since seller's last ad": ago[:, 0],
        "days since seller's last batch": _least(ago, ago > 0.5),
        **{f"seller's ads in {days} days": (ago < days).sum(axis=1) for days in (1, 7, 28, 90)},
        "price against seller's": ads.prices - _mean(_at(history.ads.prices, own)),
    }


def repost_facts(history: History, ads: Ads) -> Facts:
    own, count = history.own(ads)
    likeness = history.likeness(ads, own)
    same = likeness > REPOST
    latest = np.where(same.any(axis=1), own[np.arange(len(own)), same.argmax(axis=1)], -1)
    return {
        "likeness to seller's ads": np.where(count > 0, likeness.max(axis=1), np.nan),
        "times posted before": same.sum(axis=1),
        "days since last posted": ads.days - _at(history.ads.days, latest),
        "price change": ads.prices - _at(history.ads.prices, latest),
    }


def outcome_facts(history: History, ads: Ads, waits: Array, usual: float) -> Facts:
    """How the seller's ads ended, among those at least `waits` days old, drawn toward `usual`."""
    own, _ = history.own(ads)
    ago = _ago(history, ads, own)
    known = np.where(ago >= waits[:, None], _at(history.outcomes, own), np.nan) - usual
    return {
        "seller's known outcomes": np.isfinite(known).sum(axis=1),
        "seller's rate": _mean(known, doubt=2),
        "seller's recent rate": _mean(known, 0.5 ** (ago / HALF_LIFE), doubt=0.5),
    }


def market_facts(history: History, ads: Ads) -> Facts:
    similar, cosines = history.similar(ads)
    prices = _at(history.ads.prices, similar)
    usual = _mean(prices, cosines**3)
    return {
        "price of similar ads": usual,
        "price against similar ads": ads.prices - usual,
        "rank among similar prices": _mean(np.sign(ads.prices[:, None] - prices), cosines**3),
        "likeness to closest ad": np.where(cosines[:, 0] > 0, cosines[:, 0], np.nan),
        "days since closest ad": _ago(history, ads, similar)[:, 0],
    }


def _at(values: Array, places: Array) -> Array:
    """NaN where the place is -1."""
    found: Array = np.append(values, np.nan)[places]
    return found


def _ago(history: History, ads: Ads, places: Array) -> Array:
    return np.asarray(ads.days[:, None] - _at(history.ads.days, places))


def _least(values: Array, among: Array) -> Array:
    return np.asarray(np.fmin.reduce(np.where(among, values, np.nan), axis=1))


def _mean(values: Array, weights: Array | float = 1.0, doubt: float = 0.0) -> Array:
    """Each row's weighted mean without its NaNs. `doubt` is the weight of an added zero."""
    weights = np.where(np.isnan(values), 0, weights)
    total = weights.sum(axis=1) + doubt
    return np.asarray(
        (np.nan_to_num(values) * weights).sum(axis=1) / np.where(total, total, np.nan)
    )

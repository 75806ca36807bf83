"""Features of pairs of a user and a candidate item.

Counts grow between validation and the last fit, so an item's enter as shares of the whole log.
"""

import numpy as np
from scipy import sparse

from features.arrays import Array
from features.interactions.history import History
from features.sparse import gather

Features = dict[str, Array]
RARE = 1e-7  # the share that stands in for none
PRIOR = 5  # interactions of the mean kind that are added to an item's own


class PairFeatures:
    """What the log and the side tables say about a user, an item, and the two together.

    Args:
        history: All that may be known.

    Example:
        >>> import polars as pl
        >>> from features.interactions.log import Log
        >>> rows = {"user": ["ann", "ann", "bo"], "item": ["tea", "tea", "jam"]}
        >>> log = Log.of(pl.DataFrame(rows))
        >>> step = PairFeatures(History(log))
        >>> step.of(np.array([0]), row=np.array([0, 0]), item=np.array([0, 1]))["times"].tolist()
        [0.0, 2.0]
    """

    def __init__(self, history: History) -> None:
        self.history, log = history, history.log
        self.of_pairs: dict[str, sparse.csr_array] = {}
        if len(log.starts) < len(log.user) or history.habits.repeat_share:
            self.of_pairs["times"] = log.matrix(np.ones(len(log.user), np.float32))
        if history.habits.repeat_share and log.time is not None:
            freshness = 1 / (1 + log.ages)
            self.of_pairs["latest time"] = log.matrix(freshness, np.maximum)
            self.of_pairs["first time"] = log.matrix(freshness, np.minimum)
            self.of_pairs["recent times"] = log.matrix(freshness)
        if history.habits.repeat_share and log.value is not None:
            self.of_pairs["own value"] = log.matrix(history.quantiles, np.maximum)
        self.of_items = self._item_features()
        self.of_users = self._user_features()

    def of(self, users: Array, row: Array, item: Array) -> Features:
        """`row` is each pair's position in `users`."""
        features = {name: values[item] for name, values in self.of_items.items()}
        features |= {name: values[users][row] for name, values in self.of_users.items()}
        features |= {name: gather(m[users], row, item) for name, m in self.of_pairs.items()}
        for name in self.of_items:
            if f"usual {name}" in features:
                features[f"gap in {name}"] = np.abs(features[name] - features[f"usual {name}"])
        if attributes := self.history.log.item_attributes:
            tastes = (self.history.profile[users] @ attributes.common[:-1]).toarray()
            tokens = attributes.common[item]
            owner = np.repeat(np.arange(len(row)), np.diff(tokens.indptr))
            products = tokens.data * tastes[row[owner], tokens.indices]
            features["shared attributes"] = np.bincount(owner, products, len(row))
        return features

    def _item_features(self) -> Features:
        history, log = self.history, self.history.log
        size = len(log.items)
        counts = np.bincount(log.item, minlength=size)

        def mean(values: Array) -> Array:
            prior = PRIOR * values.mean(dtype=float) if len(values) else 0
            return np.asarray((np.bincount(log.item, values, size) + prior) / (counts + PRIOR))

        users = np.bincount(history.seen.indices, minlength=size)
        features = {
            "popularity": np.log(users / max(history.seen.nnz, 1) + RARE),
            "repeat rate": np.log((counts + PRIOR) / (users + PRIOR)),
            "users' activity": mean(np.log1p(log.lengths, dtype=np.float32)[log.user]),
        }
        if log.time is not None:
            half_life = min(history.habits.trend_half_life, 4)
            for factor in (1 / 4, 1, 4):
                features[f"trend {factor}"] = np.log(history.popularity(factor * half_life) + RARE)
            oldest, newest = np.zeros(size, np.float32), np.full(size, 1e3, np.float32)
            np.maximum.at(oldest, log.item, log.ages)
            np.minimum.at(newest, log.item, log.ages)
            features["age"] = 1 / (1 + oldest)
            features["pause"] = np.log(newest + 0.01)
            features["era"] = mean(log.ages) / max(oldest.max(), 1e-9)
        if log.value is not None:
            features["value"] = mean(history.quantiles)
        if attributes := log.item_attributes:
            features |= {f"number {i}": c[:-1] for i, c in enumerate(attributes.numbers.T)}
        return {name: values.astype(np.float32) for name, values in features.items()}

    def _user_features(self) -> Features:
        history, log = self.history, self.history.log
        counts = np.bincount(log.user, minlength=len(log.lengths))
        features = {
            "activity": np.log1p(log.lengths),
            "own repeat rate": np.log((counts + 1) / (log.lengths + 1)),
        }
        if log.time is not None:
            features["idle"] = np.where(counts > 0, 1 / (1 + history.idle), 0)
        for name, values in self.of_items.items():
            if name in ("popularity", "repeat rate", "era", "value") or name.startswith("number"):
                usual = history.profile @ values
                middle = np.median(usual[counts > 0]) if counts.any() else 0
                features[f"usual {name}"] = np.where(counts > 0, usual, middle)
        if attributes := log.user_attributes:
            features |= {f"user's number {i}": c for i, c in enumerate(attributes.numbers.T)}
        return {name: values.astype(np.float32) for name, values in features.items()}

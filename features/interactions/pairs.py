"""Features of pairs of a user and a candidate item.

Counts grow between validation and the last fit, so an item's enter as shares of the whole log.
"""

import numpy as np
from scipy import sparse

from features.arrays import Array
from features.interactions.attributes import Attributes
from features.interactions.history import History
from features.sparse import gather, scale_rows, shares

Features = dict[str, Array]
RARE = 1e-7  # the share that stands in for none
FACTORS, PASSES = 96, 3  # of the items' vectors
MAX_COLUMNS = 6  # of the items' attributes that get a feature each; the others share the last
MAX_SEGMENTS = 32  # of the users' commonest tokens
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
        vectors = _item_vectors(history)
        lengths = np.linalg.norm(vectors, axis=1)
        self.directions = vectors / lengths[:, None].clip(1e-9)
        self.of_items = self._item_features() | {"vector's length": np.log(lengths + 1e-4)}
        if log.user_attributes:
            self.segments, self.lifts = _segment_lifts(history, log.user_attributes)
        self.of_users = self._user_features()

    def of(self, users: Array, row: Array, item: Array) -> Features:
        """`row` is each pair's position in `users`."""
        features = {name: values[item] for name, values in self.of_items.items()}
        features |= {name: values[users][row] for name, values in self.of_users.items()}
        features |= {name: gather(m[users], row, item) for name, m in self.of_pairs.items()}
        for name in self.of_items:
            if f"usual {name}" in features:
                features[f"gap in {name}"] = np.abs(features[name] - features[f"usual {name}"])
        profiles, log = self.history.profile[users], self.history.log
        centres = profiles @ self.directions
        focus = np.linalg.norm(centres, axis=1)[row]
        closeness = _dots(centres, row, self.directions, item)
        features |= {"closeness": closeness, "focus": focus, "cosine": closeness / focus.clip(1e-9)}
        if log.user_attributes:
            features["lift"] = _dots(self.segments[users].toarray(), row, self.lifts, item)
        if log.item_attributes:
            features |= _shared_attributes(log.item_attributes, profiles, row, item)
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


def _item_vectors(history: History) -> Array:
    """A randomised SVD of the normalised history. It links items that share no user."""
    sample, taken = history.sample, np.flatnonzero(history.audience)
    damping = sparse.diags_array((history.audience + 2) ** -0.35)
    matrix = scale_rows(sample, (np.diff(sample.indptr) + 2.0) ** -0.5) @ damping
    vectors = np.zeros((sample.shape[1], FACTORS), np.float32)
    vectors[taken] = np.random.default_rng(0).standard_normal((len(taken), FACTORS), np.float32)
    for _ in range(PASSES):
        spanned = (matrix.T @ (matrix @ vectors))[taken]
        variances, axes = np.linalg.eigh((spanned.T @ spanned).astype(float))
        scales = np.where(variances > 1e-6 * variances[-1], variances.clip(1e-30) ** -0.5, 0)
        vectors[taken] = spanned @ (axes * scales).astype(np.float32)
    return np.asarray(matrix.T @ (matrix @ vectors))


def _segment_lifts(history: History, users: Attributes) -> tuple[sparse.csr_array, Array]:
    """Users by segments, and the log of how much more each segment takes an item than all do."""
    segments = users.common[:, :MAX_SEGMENTS]
    counts = (history.sample.T @ segments[history.sampled]).toarray()
    expected = np.outer(history.audience, counts.sum(axis=0) / max(history.sample.nnz, 1))
    return shares(segments), np.log((counts + 2) / (expected + 2))


def _shared_attributes(
    items: Attributes, profiles: sparse.csr_array, row: Array, item: Array
) -> Features:
    """For each column, the share of the user's items that have the same token as the candidate."""
    column = np.unique(items.column[items.commonest], return_inverse=True)[1].clip(
        max=MAX_COLUMNS - 1
    )
    count, tokens = int(column.max(initial=0)) + 1, items.common[item]
    tastes, pair = (profiles @ items.common[:-1]).toarray(), tokens.tocoo().row
    cells, values = pair * count + column[tokens.indices], tastes[row[pair], tokens.indices]
    sums = np.bincount(cells, values, len(row) * count).reshape(-1, count)
    return {f"shared attribute {i}": np.log(one + 0.01) for i, one in enumerate(sums.T)}


def _dots(of_rows: Array, row: Array, of_items: Array, item: Array) -> Array:
    """The product of each pair's vectors, a few pairs at a time to stay in the cache."""
    parts = [slice(start, start + 1_024) for start in range(0, len(row) + 1, 1_024)]
    return np.concatenate(
        [np.einsum("ij,ij->i", of_rows[row[p]], of_items[item[p]]) for p in parts]
    )

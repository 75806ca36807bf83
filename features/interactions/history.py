"""The matrices that recommenders read, from the part of a log that they may know."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from features.arrays import Array
from features.interactions.log import Log
from features.sparse import best_products, keep_top, scale_rows, shares, shortlist, top_sparse

MAX_PROFILE = 300  # items of a user that count toward similarities and scores
MAX_PRODUCTS = 300_000_000  # pairs of items in one user's history, over all users that are used
MAX_HALVINGS = 30  # so that an old weight does not vanish
BATCH_USERS, BATCH_ITEMS = 2_000, 30_000


@dataclass(frozen=True)
class Habits:
    """How a log's users behave. Half-lives count in horizons."""

    trend_half_life: float = np.inf  # of an item's popularity
    taste_half_life: float = np.inf  # of an item in a user's history
    value_power: float = 0.0  # an interaction weighs its value's quantile to this power
    repeat_share: float = 0.0  # of the held-out items, that their user already had
    repeats: bool = False  # whether a user's own items are better guesses than popular new ones


@dataclass(frozen=True)
class History:
    """Its matrices are users by items. Each is made when it is first needed.

    Args:
        log: The interactions that may be known.
        habits: How to weigh them.

    Example:
        >>> import polars as pl
        >>> rows = {"user": ["ann", "bo", "ann"], "item": ["tea", "tea", "jam"]}
        >>> log = Log.of(pl.DataFrame(rows))
        >>> History(log).profile.toarray()[:2].tolist()
        [[0.5, 0.5], [0.0, 1.0]]
    """

    log: Log
    habits: Habits = Habits()

    @cached_property
    def seen(self) -> sparse.csr_array:
        return self.log.matrix()

    @cached_property
    def quantiles(self) -> Array:
        """Each value's place among all, from 0 to 1. A missing one is in the middle."""
        values = self.log.value
        assert values is not None
        known = np.sort(values[:: len(values) // 10_000 + 1])
        known = known[~np.isnan(known)]
        levels, counts = np.unique(known, return_counts=True)
        if not len(levels):
            return np.full(len(values), 0.5, np.float32)
        middles = (np.cumsum(counts) - counts / 2) / len(known)
        return np.nan_to_num(np.interp(values, levels, middles), nan=0.5).astype(np.float32)

    @cached_property
    def idle(self) -> Array:
        """The age of each user's latest interaction."""
        idle = np.full(len(self.log.lengths), self.log.ages.max(initial=0), np.float32)
        np.minimum.at(idle, self.log.user, self.log.ages)
        return idle

    def weights(self, half_life: float) -> sparse.csr_array:
        """What each of a user's items weighs, by its repeats, recency and value."""
        log, power = self.log, self.habits.value_power
        weights = _decay(log.ages - self.idle[log.user], half_life)
        return log.matrix(weights * self.quantiles**power if power else weights)

    @cached_property
    def profile(self) -> sparse.csr_array:
        """Each user's weightiest items, as shares of 1. Repeats count less and less."""
        weights = self.weights(self.habits.taste_half_life)
        np.sqrt(weights.data, out=weights.data)
        return shares(keep_top(weights, MAX_PROFILE))

    @cached_property
    def sampled(self) -> Array:
        """The users that similarities are learnt from: of a large log, the latest."""
        sizes = np.diff(self.profile.indptr).astype(np.int64)
        users = np.flatnonzero(sizes)
        users = users[np.random.default_rng(0).permutation(len(users))]
        users = users[np.argsort(self.idle[users], kind="stable")]
        return np.sort(users[np.cumsum(sizes[users] ** 2) <= MAX_PRODUCTS])

    @cached_property
    def sample(self) -> sparse.csr_array:
        """A 1 for each item in those users' profiles."""
        return self.profile[self.sampled].sign()

    @cached_property
    def audience(self) -> Array:
        """How many of those users have each item."""
        return np.asarray(self.sample.sum(axis=0))

    def popularity(self, half_life: float) -> Array:
        """Each item's share of the interactions, which fade with that half-life."""
        weights = _decay(self.log.ages, half_life)
        counts = np.bincount(self.log.item, weights, len(self.log.items))
        return (counts / max(weights.sum(dtype=float), 1e-30)).astype(np.float32)

    @cached_property
    def current(self) -> Array:
        return self.popularity(self.habits.trend_half_life)

    def trend(self, power: float) -> Array:
        """A factor for each item that is low if it has gone stale, and high if it is rising."""
        if np.isinf(self.habits.trend_half_life):
            return np.ones(len(self.log.items), np.float32)
        usual = (self.audience + 1) / max(self.sample.nnz, 1)
        return np.asarray((self.current / usual) ** power, np.float32)

    def similar_items(self, of_users: Array, of_items: Array, count: int) -> sparse.csr_array:
        """Items by items: the summed weights of the users that share them, times the column's."""
        left = scale_rows(self.sample, of_users).T.tocsr()
        return best_products(left, self.sample @ sparse.diags_array(of_items.astype("f")), count)

    def walk(self, alpha: float, beta: float, trend: float, count: int) -> sparse.csr_array:
        """RP3beta: the chance to step from an item over a user to another, less its popularity."""
        sizes, audience = np.diff(self.sample.indptr).astype(float), self.audience.clip(1)
        steps = self.similar_items(sizes**-alpha, audience**-beta * self.trend(trend), count)
        return scale_rows(steps, audience**-alpha)

    def batches(self, users: Array) -> Iterator[Array]:
        """Positions in `users`. A batch is small, and its histories are about equally long."""
        order = np.argsort(self.log.lengths[users], kind="stable")
        work = np.cumsum(np.maximum(self.log.lengths[users][order], BATCH_ITEMS / BATCH_USERS))
        cuts = np.flatnonzero(np.diff(work // BATCH_ITEMS)) + 1
        yield from filter(len, np.split(order, cuts))

    def depth(self, users: Array, width: int) -> int:
        """How many items a list needs for `width` to be left without any user's own."""
        return width + int(self.log.lengths[users].max(initial=0))

    def same_for_all(self, scores: Array, users: Array, width: int) -> sparse.csr_array:
        """The best of the items' scores, in a row for each user."""
        best = shortlist(sparse.csr_array(scores[None]), self.depth(users, width))
        return keep_top(best, self.depth(users, width))[np.zeros(len(users), np.int32)]

    def top(
        self, scores: sparse.csr_array, users: Array, width: int, repeats: bool
    ) -> tuple[Array, Array]:
        """The codes and scores of each user's best items: new ones alone, unless `repeats`."""
        if not repeats:
            scores = shortlist(scores, self.depth(users, width)).sorted_indices()
            scores = scores - scores.multiply(self.seen[users])
        return top_sparse(scores, width)


def _decay(ages: Array, half_life: float) -> Array:
    return np.asarray(np.exp2(-np.minimum(ages / np.float32(half_life), MAX_HALVINGS)))

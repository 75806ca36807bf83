"""Recommenders that add up the votes of similar items or users."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from features.arrays import Array
from features.sparse import best_products, keep_top, scale_rows, shares, shortlist
from models.params import param
from models.recommend.base import Recommender

NEIGHBOURS = "Similar items that each item votes for"
TREND = "The power of an item's recent popularity over its usual one"
MAX_USERS_OF_ITEM, MAX_ITEMS_OF_USER = 200, 100  # that a search for similar users goes through
MIN_SEGMENT, SEGMENT_ITEMS = 20, 60


@dataclass
class ItemVotes(Recommender):
    """Each of a user's items votes for its neighbours. `_learn` sets `similar`, items by items."""

    def _learn(self) -> None:
        self.similar = self._similarities()

    def _similarities(self) -> sparse.csr_array:
        """By the side tables alone, which also reaches items that nobody has taken yet."""
        history = self.history
        assert history.log.item_attributes is not None
        rising = np.sqrt(history.current + 1 / max(history.sample.nnz, 1), dtype=np.float32)
        return history.log.item_attributes.similar @ sparse.diags_array(rising)

    def scores(self, users: Array, width: int) -> sparse.csr_array:
        return self.history.profile[users] @ self.similar


@dataclass
class ItemKNN(ItemVotes):
    """Item neighbours by a shrunk cosine, in which heavy users count less, as in BM25.

    Example:
        >>> bought = sparse.csr_array([[1, 1, 0], [1, 1, 0], [0, 0, 1], [1, 0, 0]])
        >>> ItemKNN().fit(bought).predict([3]).top(1).to_list()
        [['1']]
    """

    neighbours: int = param(60, NEIGHBOURS, ge=1, search=(10, 300), log=True)
    shrink: float = param(
        3.0, "Mean audiences added to an item's", ge=0, search=(0.1, 20), log=True
    )
    power: float = param(0.5, "That of the audiences; 0.5 is a cosine", ge=0, le=2, search=(0.2, 1))
    sharpness: float = param(1.5, "The power of a similarity", gt=0, le=4, search=(0.8, 3))
    trend: float = param(0.5, TREND, ge=0, le=2, search=(0, 1))

    def _similarities(self) -> sparse.csr_array:
        history = self.history
        items = max(np.count_nonzero(history.audience), 1)
        added = self.shrink * history.sample.nnz / items
        norms = (history.audience.clip(1) + added) ** -self.power
        idf = np.log1p(items / np.diff(history.sample.indptr))
        columns = norms * history.trend(self.trend)
        similar = scale_rows(history.similar_items(idf**2, columns, self.neighbours), norms)
        return similar.power(self.sharpness)


@dataclass
class RP3beta(ItemVotes):
    """A random walk from the user over items and users to items (Paudel and others, 2016).

    Example:
        >>> bought = sparse.csr_array([[1, 1, 0], [1, 1, 0], [0, 0, 1], [1, 0, 0]])
        >>> RP3beta().fit(bought).predict([3]).top(1).to_list()
        [['1']]
    """

    neighbours: int = param(100, NEIGHBOURS, ge=1, search=(10, 300), log=True)
    alpha: float = param(
        0.35, "The power of each step's probability", ge=0, le=3, search=(0.1, 1.2)
    )
    beta: float = param(0.12, "How much popular items are damped", ge=0, le=2, search=(0, 0.8))
    trend: float = param(0.5, TREND, ge=0, le=2, search=(0, 1))

    def _similarities(self) -> sparse.csr_array:
        return self.history.walk(self.alpha, self.beta, self.trend, self.neighbours)


@dataclass
class UserKNN(Recommender):
    """The users with the most similar histories, by cosine, vote for their items.

    Example:
        >>> bought = sparse.csr_array([[1, 1, 0], [1, 1, 0], [0, 0, 1], [1, 0, 0]])
        >>> UserKNN().fit(bought).predict([3]).top(1).to_list()
        [['1']]
    """

    microseconds = 12
    neighbours: int = param(150, "Similar users that vote", ge=1, search=(20, 400), log=True)
    power: float = param(1.5, "The power of a vote's similarity", gt=0, le=8, search=(0.7, 3))
    rarity: float = param(0.3, "How much more a rare item counts", ge=0, le=2, search=(0, 0.7))
    trend: float = param(0.5, TREND, ge=0, le=2, search=(0, 1))

    def _learn(self) -> None:
        history = self.history
        unit = scale_rows(history.sample, (np.diff(history.sample.indptr) + 2.0) ** -0.5)
        by_item = scale_rows(unit.T.tocsr(), history.audience.clip(1) ** -self.rarity)
        self.holders = keep_top(by_item, MAX_USERS_OF_ITEM)
        self.votes = history.sample @ sparse.diags_array(history.trend(self.trend))

    def scores(self, users: Array, width: int) -> sparse.csr_array:
        history = self.history
        similar = keep_top(history.profile[users], MAX_ITEMS_OF_USER) @ self.holders
        similar = shortlist(similar, self.neighbours + 1)
        is_self = history.sampled[similar.indices] == np.repeat(users, np.diff(similar.indptr))
        similar.data[is_self & (not history.habits.repeats)] = 0
        similar.eliminate_zeros()
        return shares(keep_top(similar, self.neighbours)).power(self.power) @ self.votes


@dataclass
class Segments(Recommender):
    """What users with the same attributes take. It serves cold users."""

    def _learn(self) -> None:
        history, attributes = self.history, self.history.log.user_attributes
        assert attributes is not None
        self.tokens = attributes.tokens[:, attributes.commonest]
        members = attributes.common[history.sampled].T.tocsr()
        sizes = np.diff(members.indptr)
        members = scale_rows(members, (sizes >= MIN_SEGMENT) / sizes.clip(1))
        members.eliminate_zeros()
        taken = history.sample @ sparse.diags_array(history.trend(1))
        self.favourites = best_products(members, taken, SEGMENT_ITEMS)

    def scores(self, users: Array, width: int) -> sparse.csr_array:
        return self.tokens[users] @ self.favourites

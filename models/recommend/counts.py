"""The two baselines: what everyone takes, and what the user took."""

from dataclasses import dataclass

from scipy import sparse

from features.arrays import Array
from models.params import param
from models.recommend.base import Recommender

HALF_LIFE = "Horizons after which an interaction counts half; 0 learns it from the log"


@dataclass
class Popular(Recommender):
    """The items with the most interactions, of which old ones count less.

    Example:
        >>> import polars as pl
        >>> log = pl.DataFrame({"user": ["ann", "bo", "bo"], "item": ["tea", "tea", "jam"]})
        >>> Popular().fit(log).predict(["someone new"]).top(2).to_list()
        [['tea', 'jam']]
    """

    microseconds = 1
    half_life: float = param(0.0, HALF_LIFE, ge=0)

    def _learn(self) -> None:
        history = self.history
        self.shares = history.popularity(self.half_life) if self.half_life else history.current

    def scores(self, users: Array, width: int) -> sparse.csr_array:
        return self.history.same_for_all(self.shares, users, width)


@dataclass
class Repeat(Recommender):
    """The user's own items by how often and how lately they were taken, and then popular ones.

    Example:
        >>> import polars as pl
        >>> log = pl.DataFrame({"user": ["ann"] * 3, "item": ["jam", "tea", "tea"]})
        >>> Repeat().fit(log).predict(["ann"]).top(2).to_list()
        [['tea', 'jam']]
    """

    only_repeats, microseconds = True, 1
    half_life: float = param(0.0, HALF_LIFE, ge=0, search=(0.5, 50), log=True)
    popularity: float = param(0.2, "The power of an item's popularity", ge=0, le=2, search=(0, 0.6))

    def _learn(self) -> None:
        history = self.history
        self.own = history.weights(self.half_life or history.habits.taste_half_life)
        self.own.data *= (history.current**self.popularity)[self.own.indices]

    def scores(self, users: Array, width: int) -> sparse.csr_array:
        return self.own[users]

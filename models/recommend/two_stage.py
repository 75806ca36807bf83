"""`two-stage`: candidates from the other recommenders, put in order by the shared rankers."""

from copy import copy
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from features.arrays import Array
from features.cache import release_free_memory
from features.context import Context
from features.interactions.habits import HeldOut
from features.interactions.history import History
from features.interactions.log import PART, SHARES
from features.pairs import Pairs
from features.sparse import gather, tally, top_sparse
from models.boosting import lightgbm
from models.params import param
from models.predictions import Candidates
from models.rankers import Networks, Trees
from models.recommend.als import ALS
from models.recommend.base import LogModel, Recommender
from models.recommend.counts import Popular, Repeat
from models.recommend.ease import EASE
from models.recommend.neighbours import ItemKNN, ItemVotes, RP3beta, Segments, UserKNN
from models.recommend.retrieval import Retrieval

MIN_TRAIN_ROWS = 100  # with fewer rows to learn from, the first stage ranks alone
MIN_REPEAT_SHARE = 0.002  # of the held-out items, for a user's own to be candidates
MIN_EASE_SHARE = 0.6  # of the interactions, that the items which EASE knows must have
LARGE_LOG = 3_000_000  # interactions, from which the slow sources are left out


@dataclass
class TwoStage(LogModel):
    """Fuses the lists of several recommenders, and orders the candidates by learnt rankers.

    The rankers learn from held-out parts of the log, with features from the rest of it.

    Example:
        >>> from scipy import sparse
        >>> bought = sparse.csr_array([[1, 1, 0], [1, 1, 0], [0, 0, 1], [1, 0, 0]])
        >>> TwoStage().fit(bought).predict([3]).top(1).to_list()
        [['1']]
    """

    candidates: int = param(50, "Items that are retrieved for each user", ge=1, le=1000)
    rows: int = param(20_000, "The most rows that the rankers learn from", ge=1)
    parts: int = param(4, "The most held-out parts that they come from", ge=1)
    networks: int = param(1, "Networks to average", ge=0, search=(1, 4))
    hidden: int = param(48, "Units in each network", ge=1, le=4096, search=(24, 128), log=True)
    epochs: int = param(8, "Passes of each network over the training rows", ge=1, search=(4, 16))
    ridge: float = param(
        1.0, "How little the networks whiten their inputs", gt=0, search=(0.3, 10), log=True
    )
    trees: int = param(0, "LightGBM trees, averaged with the networks", ge=0, search=(0, 100, 200))
    ease: int = param(2_000, "Items that the EASE source knows; 0 for none", ge=0, le=30_000)
    als: int = param(0, "Factors of the ALS source; 0 for none", ge=0, le=2048)

    def _sources(self) -> dict[str, Recommender]:
        """The recommenders that suit the log."""
        log = self.history.log
        sources: dict[str, Recommender] = {"popular": Popular(), "rp3beta": RP3beta()}
        if self.history.habits.repeat_share >= MIN_REPEAT_SHARE:
            sources["repeat"] = Repeat()
        if len(log.user) < LARGE_LOG:
            sources["near item-knn"] = ItemKNN(neighbours=30, shrink=2, power=0.7, sharpness=2.5)
            sources["broad item-knn"] = ItemKNN(neighbours=80, shrink=10, power=0.8)
            sources["user-knn"] = UserKNN()
            if np.sort(self.history.current)[::-1][: self.ease].sum() >= MIN_EASE_SHARE:
                sources["ease"] = EASE(items=self.ease)
        sources |= {"als": ALS(factors=self.als)} if self.als else {}
        sources |= {"similar attributes": ItemVotes()} if log.item_attributes else {}
        return sources | ({"similar users": Segments()} if log.user_attributes else {})

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        assert context.log is not None
        size, users = len(context.log.user), len(context.log.users)
        own = rows.filter((pl.col(PART) >= SHARES) == context.splitter.forward)
        share = min(self.parts / max(own[PART].n_unique(), 1), self.rows / max(len(own), 1), 1)
        fits, items = 1 + share * own[PART].n_unique(), min(self.ease, len(context.log.items))
        learning = size * (3 + self.als / 10) / 1e6 + items**3 / 1e11
        per_pair = 2 + self.networks * self.hidden / 150 + self.trees / 50
        return fits * learning + (users + share * len(own)) * self.candidates * per_pair / 1e6

    def candidates_of(self, rows: pl.DataFrame) -> dict[str, Candidates]:
        """What each source retrieves for the rows, and then what their fusion does."""
        width, lists = self.count, {}
        for name, model in (self.retrieval.sources | {"all candidates": self}).items():
            wide = copy(model)
            wide.context, wide.width = self.context, width
            lists[name] = wide.predict(rows)
        return lists

    def _training_rows(self) -> int:
        return self.rows

    def _fit(self, held_out: list[HeldOut]) -> None:
        if self.trees:
            lightgbm()  # fail before the work, if it is going to
        context, self.weights = self.context, dict[str, float]()
        self.count = max(self.candidates, self.width)
        parts = [pairs for one in held_out[: self.parts] for pairs in self._training_pairs(one)]
        self.rankers: list[Trees | Networks] = []
        if sum(len(part.starts) for part in parts) >= MIN_TRAIN_ROWS:
            if self.trees:
                self.rankers.append(Trees(parts, self.trees, context))
            if self.networks:
                shape = self.networks, self.hidden, self.epochs
                self.rankers.append(Networks(parts, *shape, context, embedded=0, ridge=self.ridge))
        release_free_memory()
        self.retrieval = Retrieval(self._sources(), self.history, self.count)

    def _training_pairs(self, held_out: HeldOut) -> list[Pairs]:
        """Those of the rows with a right candidate. The first part also weighs the sources."""
        context, sources = self.context, self._sources()
        history = History(self.history.log.without(held_out.part), self.history.habits)

        def make() -> tuple[dict[str, float], list[Pairs]]:
            retrieval = Retrieval(sources, history, self.count)
            weights = self.weights or retrieval.weigh(held_out)
            answers = np.diff(held_out.right.indptr).clip(max=context.k)

            def labelled(rows: Array) -> Pairs:
                pairs = retrieval.pairs(held_out.users[rows], weights)
                row = rows[pairs.row]
                y = gather(held_out.right, row, pairs.item) / answers[row].astype(np.float32)
                pairs = replace(pairs, row=row, y=y)
                return pairs[pairs.row_weights > 0] if len(row) else pairs

            parts = context.map(labelled, list(history.batches(held_out.users)), "features")
            return weights, _shuffled([part for part in parts if len(part.row)])

        inputs = history.log.key, history.habits, held_out.part, len(held_out.users), context.k
        key = type(self), inputs, repr(sources), self.count, tuple(self.weights.items())
        self.weights, parts = context.cache.get(key, make)
        return parts

    def _rank(self, users: Array) -> tuple[Array, Array]:
        pairs = self.retrieval.pairs(users, self.weights)
        shape = len(users), len(self.history.log.items)
        return top_sparse(tally(pairs.row, pairs.item, shape, self._shares(pairs)), self.width)

    def _shares(self, pairs: Pairs) -> Array:
        if not len(pairs.row):
            return np.zeros(0)
        adjustments = [ranker.adjust(pairs) for ranker in self.rankers] or [np.zeros(1)]
        return pairs.softmax(pairs.first + np.mean(adjustments, axis=0))


def _shuffled(parts: list[Pairs]) -> list[Pairs]:
    """One part, in which light and heavy users are mixed, as a network's batches need."""
    if not parts:
        return []
    columns = (
        np.concatenate([getattr(p, name) for p in parts])
        for name in ("row", "item", "y", "first", "values")
    )
    row, item, y, first, values = columns
    row = np.random.default_rng(0).permutation(row.max() + 1)[row]
    order = np.argsort(row, kind="stable")
    return [Pairs(row[order], item[order], y[order], first[order], values[order], parts[0].names)]

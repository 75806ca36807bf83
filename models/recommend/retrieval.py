"""The first stage: several recommenders' lists, fused into each user's candidates."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from features.arrays import Array
from features.interactions.habits import HeldOut
from features.interactions.history import History
from features.interactions.pairs import PairFeatures
from features.pairs import Pairs
from features.sparse import gather, shortlist, tally, top_sparse
from models.recommend.base import Recommender

FUSION_CONSTANT = 5  # added to an item's place in a list
PROBE_USERS = 1_000
MIN_WEIGHT = 0.02  # of a list, as a share of the best one's


class Retrieval:
    """Recommenders that have learnt from one history.

    Args:
        sources: Unfitted recommenders, by name.
        history: All that may be known.
        count: How many candidates a user gets.
    """

    def __init__(self, sources: Mapping[str, Recommender], history: History, count: int) -> None:
        self.history, self.count = history, count
        self.sources = {name: one.with_params({}).on(history) for name, one in sources.items()}
        self.features = PairFeatures(history)

    def weigh(self, held_out: HeldOut) -> dict[str, float]:
        """Each list's weight in the fusion: the square of how well it does alone."""
        some, gains = held_out.some(PROBE_USERS), {}
        for name, source in self.sources.items():
            scores = partial(source.scores, width=self.count)
            gains[name] = some.gain(self.history, scores, source.only_repeats) ** 2
        best = max(gains.values()) or 1.0
        return {name: max(gain / best, MIN_WEIGHT) for name, gain in gains.items()}

    def pairs(self, users: Array, weights: Mapping[str, float]) -> Pairs:
        """The users' candidates with their features. A pair's `row` is a position in `users`."""
        history, count, lists, codes, votes = self.history, self.count, {}, [], []
        for name, source in self.sources.items():
            scores = shortlist(source.scores(users, count), history.depth(users, count))
            lists[name] = scores = scores.sorted_indices()
            codes.append(history.top(scores, users, count, source.only_repeats)[0])
            votes.append(weights.get(name, 1) / (FUSION_CONSTANT + np.arange(count)))
        listed = np.hstack(codes)
        row, place = np.nonzero(listed >= 0)
        shape = len(users), len(history.log.items)
        fused = tally(row, listed[row, place], shape, np.concatenate(votes)[place])
        best, points = top_sparse(fused, count)
        row, place = np.nonzero(best >= 0)
        item = best[row, place]
        features = {"first": np.log(points[row, place])}
        for name, scores in lists.items():
            top = scores.max(axis=1).toarray().clip(1e-30)
            features[name] = gather(scores, row, item) / top[row]
            features[f"best of {name}"] = np.log(top.clip(1e-6))[row]
        return Pairs.of(row, item, features | self.features.of(users, row, item))

"""Joint assignment: a user who clicks twice after one query seldom clicks the same item.

A labelled click is a feature of the user's other rows. An unlabelled one is known only as a
prediction, so each row is first ranked alone, and then its rivals' likely items are discounted.
"""

from collections.abc import Callable

import numpy as np
import polars as pl

from features.arrays import Array
from features.roles import ROW
from features.sparse import gather, tally

MAX_CLICKS = 8  # of one user after one query; more are a robot's, or a shared account's
PRIOR_PAIRS = 4  # so a log with few repeated queries is left nearly as it is
MAX_PROBA = 0.99
NO_USER = 0  # in place of a search's number
BATCH = 10_000
Ranked = tuple[Array, Array]  # item codes and their probabilities, rows by width


class JointAssignment:
    def __init__(self, clicks: pl.DataFrame, codes: Array, unlabelled: pl.DataFrame) -> None:
        """Both tables are `RankingModel.clicks`."""
        self.repeat_ratio = _repeat_ratio(clicks, codes)
        self.unlabelled = unlabelled

    def rank(self, clicks: pl.DataFrame, rank_alone: Callable[[pl.DataFrame], Ranked]) -> Ranked:
        """A row's rivals are the unlabelled rows of its user and query, in `clicks` or not."""
        row, rival, further = self._rivals(clicks)
        codes, proba = rank_alone(pl.concat([clicks, further]))
        rows = np.unique(row)
        joint = proba[rows]  # a copy, since each row needs its rivals' original probabilities
        for start in range(0, len(rows), BATCH):
            batch, shares = rows[start : start + BATCH], joint[start : start + BATCH]
            pairs = slice(*np.searchsorted(row, [batch[0], batch[-1] + 1]))
            owner, theirs = np.searchsorted(batch, row[pairs]), rival[pairs]
            free = _free(codes[batch], owner, codes[theirs], proba[theirs])
            total = shares.sum(axis=1, keepdims=True)
            shares *= free + self.repeat_ratio * (1 - free)
            shares *= total / (shares.sum(axis=1, keepdims=True) + 1e-30)
        proba[rows] = joint
        return codes[: len(clicks)], proba[: len(clicks)]

    def _rivals(self, clicks: pl.DataFrame) -> tuple[Array, Array, pl.DataFrame]:
        """Positions of rows, rising, and of their rivals; and those rivals that `clicks` lacks."""
        asked, theirs = _searches(clicks), _searches(self.unlabelled)
        order = np.argsort(theirs, kind="stable")
        first, end = (np.searchsorted(theirs[order], asked, side) for side in ("left", "right"))
        counts = np.where((asked != NO_USER) & (end - first <= MAX_CLICKS), end - first, 0)
        row = np.repeat(np.arange(len(clicks)), counts)
        other = order[(end - np.cumsum(counts))[row] + np.arange(len(row))]
        itself = clicks[ROW].to_numpy()[row] == self.unlabelled[ROW].to_numpy()[other]
        position = np.full(len(theirs), -1)
        position[other[itself]] = row[itself]
        further = np.unique(other[position[other] < 0])
        position[further] = len(clicks) + np.arange(len(further))
        return row[~itself], position[other[~itself]], self.unlabelled[further]


def _free(codes: Array, owner: Array, rival_codes: Array, rival_proba: Array) -> Array:
    """The chance that none of a row's rivals has each of its items, given that at most one has."""
    listed = rival_codes >= 0
    proba = np.minimum(rival_proba[listed], MAX_PROBA)
    shape = (len(codes), int(max(codes.max(), rival_codes.max())) + 1)
    odds = tally(owner[listed.nonzero()[0]], rival_codes[listed], shape, proba / (1 - proba))
    return np.asarray(1 / (1 + gather(odds, np.arange(len(codes))[:, None], codes)))


def _searches(clicks: pl.DataFrame) -> Array:
    """A number for each row's user and query."""
    search = pl.when(pl.col("user").is_not_null()).then(pl.struct("user", "query").hash())
    return clicks.select(search.fill_null(NO_USER)).to_series().to_numpy()


def _repeat_ratio(clicks: pl.DataFrame, codes: Array) -> float:
    """How often one user's two clicks after a query agree, over how often two users' do."""
    search = _searches(clicks)
    own = _others(search)
    kept = (search != NO_USER) & (own < MAX_CLICKS)
    search, own, item = search[kept], own[kept], pl.Series(codes[kept]).hash().to_numpy()
    query = clicks["query"].hash().to_numpy()[kept]
    repeats = _others(search + item)
    strangers, agreeing = _others(query) - own, _others(query + item) - repeats
    query = np.unique(query, return_inverse=True)[1]
    pairs = np.bincount(query, strangers)
    chance = (np.bincount(query, agreeing) / np.maximum(pairs, 1))[query]
    observed, expected = repeats[pairs[query] > 0].sum(), np.sum(own * chance)
    return min(1.0, float((observed + PRIOR_PAIRS) / (expected + PRIOR_PAIRS)))


def _others(keys: Array) -> Array:
    """How many other rows have each row's key."""
    _, group, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    others: Array = sizes.astype(np.int32)[group] - 1
    return others

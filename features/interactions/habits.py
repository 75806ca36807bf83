"""Half-lives, the use of values, and whether items are taken again, as training rows show them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np
import polars as pl
from scipy import sparse

from features.arrays import Array
from features.codes import positions
from features.interactions.history import Habits, History
from features.interactions.log import Log
from features.sparse import gather, tally

T = TypeVar("T")
TREND_HALF_LIVES = (np.inf, 16, 4, 2, 1, 1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 64)
TASTE_HALF_LIVES = (np.inf, 16, 4, 1, 1 / 4)
VALUE_POWERS = (0.0, 1.0, 3.0)
MIN_GAIN = 1.01  # over the first, plainest choice
PROBE_USERS, PLACES = 2_000, 20


@dataclass(frozen=True)
class HeldOut:
    """The training rows of one part.

    Args:
        part: Its number.
        users: Their user codes.
        right: Rows by items: a 1 for each item of a row's label.
    """

    part: int
    users: Array
    right: sparse.csr_array

    @classmethod
    def each(cls, log: Log, users: pl.Series, parts: Array, y: pl.Series, limit: int) -> list[Self]:
        """The last parts first, with up to `limit` rows in all."""
        found: list[Self] = []
        for part in np.unique(parts)[::-1]:
            rows = np.flatnonzero(parts == part)
            if found and limit < len(rows) / 2:
                break
            rows = np.sort(np.random.default_rng(0).permutation(rows)[:limit])
            owner = np.repeat(np.arange(len(rows)), y[rows].list.len().to_numpy())
            items = positions(y[rows].explode(), log.items)
            right = tally(owner, items, (len(rows), len(log.items)))
            found.append(cls(int(part), positions(users[rows], log.users), right))
            limit -= len(rows)
        return found

    def some(self, count: int) -> Self:
        rows = np.arange(0, len(self.users), len(self.users) // count + 1)
        return type(self)(self.part, self.users[rows], self.right[rows])

    def gain(
        self, history: History, scores: Callable[[Array], sparse.csr_array], repeats: bool
    ) -> float:
        """Like the MAP of the scores that a function gives some users, but smoother."""
        total, answers = 0.0, np.diff(self.right.indptr).clip(max=PLACES)
        for rows in history.batches(self.users):
            users = self.users[rows]
            codes = history.top(scores(users), users, PLACES, repeats)[0]
            hits = gather(self.right, rows[:, None], codes) / answers[rows, None]
            total += float(np.sum(hits / (np.arange(PLACES) + 3)))
        return total / len(self.users)


def learn_habits(log: Log, held_out: Sequence[HeldOut], forward: bool) -> Habits:
    """Each choice is what best predicts the held-out parts from the rest of the log.

    Args:
        log: All that may be known.
        held_out: Parts of it, the latest first.
        forward: Whether they are windows of time. Only then does anything fade.

    Example:
        >>> from features.interactions.log import PART
        >>> weekly = {"user": list("ab") * 20, "item": ["tea", "jam"] * 20, "time": range(40)}
        >>> log = Log.of(pl.DataFrame(weekly), horizon=4)
        >>> rows = log.rows()
        >>> parts = HeldOut.each(log, rows["user"], rows[PART].to_numpy(), rows["items"], 2)
        >>> learn_habits(log, parts, forward=True).repeats
        True
    """
    if not held_out:
        return Habits()
    latest, past = held_out[0].some(PROBE_USERS), log.without(held_out[0].part)
    habits = Habits()
    if forward:
        pasts = [past, *(log.without(one.part) for one in held_out[1:3])]
        habits = Habits(_trend_half_life(pasts, held_out))
    history = History(past, habits)
    is_asked = np.isin(past.user, latest.users, kind="table")
    asked = History(past.take(is_asked, "probe"), habits)
    own = asked.weights(np.inf)
    again = latest.gain(asked, lambda users: own[users], True)
    new = latest.gain(
        asked, lambda users: asked.same_for_all(history.current, users, PLACES), False
    )
    share = latest.right.multiply(asked.seen[latest.users]).sum() / latest.right.nnz
    habits = replace(habits, repeat_share=float(share), repeats=again > new)
    if not forward and log.value is None:
        return habits
    steps = None if habits.repeats else history.walk(0.35, 0.12, 0.5, 50)

    def gain(tried: Habits) -> float:
        profile = History(asked.log, tried).profile
        if steps is None:
            return latest.gain(asked, lambda users: profile[users], True)
        return latest.gain(asked, lambda users: profile[users] @ steps, False)

    if forward:
        habits = _best([replace(habits, taste_half_life=one) for one in TASTE_HALF_LIVES], gain)
    if log.value is not None:
        habits = _best([replace(habits, value_power=one) for one in VALUE_POWERS], gain)
    return habits


def _trend_half_life(pasts: Sequence[Log], held_out: Sequence[HeldOut]) -> float:
    def gain(half_life: float) -> float:
        total = 0.0
        for past, one in zip(pasts, held_out, strict=False):
            popularity = History(past).popularity(half_life)
            best = np.argsort(-popularity, kind="stable")[: 3 * PLACES]
            best = best[popularity[best] > 0]
            total += np.sum(one.right.sum(axis=0)[best] / (np.arange(len(best)) + 10))
        return total

    return _best(TREND_HALF_LIVES, gain)


def _best(choices: Sequence[T], gain: Callable[[T], float]) -> T:
    gains = np.array([gain(choice) for choice in choices])
    gains[0] *= MIN_GAIN
    return choices[int(gains.argmax())]

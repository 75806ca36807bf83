"""The part that all recommenders share: the log, its habits, batches, and full lists."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import polars as pl
from scipy import sparse

from features.arrays import Array
from features.codes import positions
from features.context import Context, Frame, as_rows
from features.interactions.habits import HeldOut, learn_habits
from features.interactions.history import History
from features.interactions.log import PART, SHARES, Log
from features.roles import Roles
from models.base import Model
from models.predictions import Candidates
from models.predictions.candidates import WIDTH, filled_up

HABIT_ROWS = 10_000
DENSE_CELLS = 4_000_000  # scores of some users for the most popular items, at one time


@dataclass
class LogModel(Model):
    """A subclass supplies `_fit` and `_rank`."""

    def fit(
        self,
        rows: "Frame | sparse.sparray",
        y: pl.Series | None = None,
        context: Context | None = None,
    ) -> Self:
        """Learn from a contest's rows and log, or from interactions alone.

        Args:
            rows: Without a context: a sparse matrix of users by items, or a pandas or polars
                frame with the columns `user` and `item`, and perhaps `time` and `value`.
            y: With a context: each row's list of items.
            context: The contest's, which holds the log.
        """
        if context is None or y is None:
            rows, y, context = _contest_of(rows)
        log, table = context.log, as_rows(rows)
        assert log is not None
        self.context, parts = context, table[PART].to_numpy()

        def held_out(limit: int) -> list[HeldOut]:
            return HeldOut.each(log, table[str(context.roles.id)], parts, y, limit)

        forward = bool((parts >= SHARES).any())
        key = learn_habits, log.key, tuple(np.unique(parts))
        habits = context.cache.get(key, lambda: learn_habits(log, held_out(HABIT_ROWS), forward))
        self.history = History(log, habits)
        taken = int(np.count_nonzero(self.history.current))
        self.width = min(max(WIDTH, 2 * context.k), max(taken, 1))
        self._fit(held_out(self._training_rows()))
        return self

    def predict(self, rows: "Frame | Sequence[object]") -> Candidates:
        """`rows` are a contest's, or else users' ids. A user who is not in the log is cold."""
        history, name = self.history, str(self.context.roles.id)
        ids = as_rows(rows)[name] if hasattr(rows, "columns") else pl.Series(rows)
        users = positions(ids.cast(pl.String), history.log.users)
        codes = np.empty((len(users), self.width), np.int32)
        scores = np.empty(codes.shape, np.float32)

        def rank(batch: Array) -> None:
            best, scores[batch] = self._rank(users[batch])
            if len(short := np.flatnonzero(best[:, -1] < 0)):
                some = users[batch[short]]
                popular = history.same_for_all(history.current, some, self.width)
                choices = (history.habits.repeats, True)  # a user may have had nearly every item
                spares = [history.top(popular, some, self.width, one)[0] for one in choices]
                best[short] = filled_up(best[short], *spares)
            codes[batch] = best

        self.context.map(rank, list(history.batches(users)), "ranking")
        return Candidates(history.log.items, codes, scores)

    def _training_rows(self) -> int:
        """How many rows `_fit` wants."""
        return 0

    @abstractmethod
    def _fit(self, held_out: list[HeldOut]) -> None: ...

    @abstractmethod
    def _rank(self, users: Array) -> tuple[Array, Array]:
        """Item codes and their shares, users by `width`, best first. -1 is no item."""


@dataclass
class Recommender(LogModel):
    """A model of one stage. A subclass supplies `_learn` and `scores`."""

    only_repeats: ClassVar[bool] = False  # if not, a user's own items count where the log says so
    microseconds: ClassVar[float] = 3  # for each interaction

    def on(self, history: History) -> Self:
        """Learn from a history whose habits are known."""
        self.history = history
        self._learn()
        return self

    @abstractmethod
    def _learn(self) -> None: ...

    @abstractmethod
    def scores(self, users: Array, width: int) -> sparse.csr_array:
        """Users by items, none negative: at least each one's `width` best new items, if any."""

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        return 0.3 + self.microseconds * (len(context.log.user) if context.log else 0) / 1e6

    def _fit(self, held_out: list[HeldOut]) -> None:
        self._learn()

    def _rank(self, users: Array) -> tuple[Array, Array]:
        repeats = self.only_repeats or self.history.habits.repeats
        codes, scores = self.history.top(self.scores(users, self.width), users, self.width, repeats)
        return codes, scores / scores.sum(axis=1, keepdims=True).clip(1e-30)


@dataclass
class DenseRecommender(Recommender):
    """One that scores all of a bounded number of items: `codes`, the most popular ones."""

    def _choose_items(self, count: int) -> None:
        history = self.history
        codes = np.argsort(-history.audience * history.trend(0.5), kind="stable")[:count]
        self.codes = np.sort(codes[history.audience[codes] * history.current[codes] > 0])

    @abstractmethod
    def _dense_scores(self, profiles: sparse.csr_array) -> Array:
        """From some users' profiles to their scores, both over `codes`."""

    def scores(self, users: Array, width: int) -> sparse.csr_array:
        history, size = self.history, len(self.codes)
        profiles, parts = history.profile[users][:, self.codes], []
        skipped, step = max(size - history.depth(users, width), 0), DENSE_CELLS // max(size, 1)
        for start in range(0, len(users), step):
            dense = self._dense_scores(profiles[start : start + step])
            floors = np.partition(dense, skipped, axis=1)[:, skipped, None] if size else 0
            cells = np.flatnonzero(dense >= np.maximum(floors, 1e-9))
            row, column = np.divmod(cells, max(size, 1))
            entries = dense.ravel()[cells], (row.astype(np.int32), self.codes[column].astype("i"))
            parts.append(sparse.csr_array(entries, (len(dense), len(history.log.items))))
        return sparse.vstack(parts, format="csr")


def _contest_of(data: "Frame | sparse.sparray") -> tuple[pl.DataFrame, pl.Series, Context]:
    if sparse.issparse(data):
        cells = sparse.coo_array(data)
        frame = pl.DataFrame({"user": cells.row, "item": cells.col, "value": cells.data})
        frame = frame.filter(pl.col("value") != 0)
    else:
        frame = as_rows(data)
    if not {"user", "item"} <= set(frame.columns) or frame.is_empty():
        raise ValueError("Give a sparse matrix, or rows with the columns user and item.")
    log = Log.of(frame)
    rows = log.rows().filter(pl.col(PART).is_in(log.parts(forward=bool(log.cutoffs))))
    return rows, rows["items"], Context(Roles("item", id="user"), rows.clear(), k=10, log=log)

"""The part that all ranking models share: clean input, item codes, and full, ordered output."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self, cast

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from features.arrays import Array
from features.codes import positions
from features.context import Context, Frame, as_rows
from features.periods import in_days
from features.roles import ROW, Roles
from features.sparse import tally, top_sparse
from models.base import Model
from models.predictions import Candidates
from models.predictions.candidates import WIDTH, filled_up

BATCH = 10_000


@dataclass
class RankingModel(Model):
    """A subclass supplies `_fit` and `_rank`, which get rows in the form that `clicks` gives.

    Items are numbered by falling clicks, then by id; those that only the catalog knows come
    after the first `clicked`. So the lower code wins every tie.
    """

    def fit(self, rows: Frame, y: ArrayLike, context: Context | None = None) -> Self:
        """Learn from a pandas or polars frame.

        Args:
            rows: The search log.
            y: The id of each row's clicked item.
            context: The contest's. Without it, only the column `query` is read.
        """
        rows, labels = as_rows(rows), pl.Series(cast(Array, y), nan_to_null=True).cast(pl.String)
        if labels.count() != len(rows):
            raise ValueError(f"{type(self).__name__} needs an item id for each row.")
        self.context = context = context or Context(Roles("item", query="query"), rows.clear())
        counted = labels.rename("item").value_counts()
        self.items = counted.sort("count", "item", descending=[True, False])["item"]
        self.clicked = len(self.items)
        if context.catalog is not None:
            listed = context.catalog.products["item"].sort()
            self.items = pl.concat([self.items, listed]).unique(maintain_order=True)
        self.width = min(max(WIDTH, 2 * context.k), len(self.items))
        self._median_day = rows.select(self._day(rows, context.roles.time).median()).item() or 0.0
        clicks, codes = self.clicks(rows), positions(labels, self.items)
        self.categories = clicks["category"].unique().sort()
        self._popular_items = self._count_popular_items(clicks, codes)
        self._fit(clicks, codes)
        return self

    def predict(self, rows: Frame) -> Candidates:
        clicks, empty = self.clicks(rows), np.empty((0, self.width))
        ranked, proba = self._rank(clicks) if len(rows) else (empty, empty)
        # A million rows' arrays take 200 MB, so the model's own are used again where they fit.
        codes, scores = (
            np.require(given, dtype, ["C", "W"])
            if given.shape[1] == self.width
            else np.empty((len(rows), self.width), dtype)
            for given, dtype in ((ranked, np.int32), (proba, np.float32))
        )
        for start in range(0, len(rows), BATCH):
            batch = slice(start, start + BATCH)
            codes[batch], scores[batch] = self._complete(clicks[batch], ranked[batch], proba[batch])
        return Candidates(self.items, codes, scores)

    @abstractmethod
    def _fit(self, clicks: pl.DataFrame, codes: Array) -> None: ...

    @abstractmethod
    def _rank(self, clicks: pl.DataFrame) -> tuple[Array, Array]:
        """Item codes and their probabilities, rows by any width, in any order; -1 is no item."""

    def clicks(self, frame: Frame) -> pl.DataFrame:
        """Rows under fixed names, whatever the contest calls them.

        `query` and `category` are "" where missing, and `user` is null. `day` (the click) and
        `query_day` count days since 1970; either stands in for the other.
        """
        rows, roles = as_rows(frame), self.context.roles
        day, query_day = self._day(rows, roles.time), self._day(rows, roles.query_time)
        text = [pl.col(c) if c else pl.lit(None, pl.String) for c in (roles.category, roles.group)]
        return rows.select(
            ROW,
            query=pl.col(str(roles.query)).cast(pl.String).fill_null(""),
            category=text[0].fill_null(""),
            user=text[1],
            day=pl.coalesce(day, query_day, self._median_day),
            query_day=pl.coalesce(query_day, day, self._median_day),
        )

    def popular_items(self, clicks: pl.DataFrame) -> tuple[Array, Array]:
        """The most clicked items of each row's category, and their shares of its clicks."""
        category = positions(clicks["category"], self.categories)
        return self._popular_items[0][category], self._popular_items[1][category]

    @staticmethod
    def _day(rows: pl.DataFrame, column: str | None) -> pl.Expr:
        return pl.lit(in_days(rows[column])) if column else pl.lit(None, pl.Float64)

    def _count_popular_items(self, clicks: pl.DataFrame, codes: Array) -> tuple[Array, Array]:
        # The last row counts every click, and serves unknown categories, whose position is -1.
        last = len(self.categories)
        rows = np.append(positions(clicks["category"], self.categories), np.full(len(codes), last))
        weights = self.context.weights_of(clicks)
        twice = 1.0 if weights is None else np.tile(weights, 2)
        counts = tally(rows, np.tile(codes, 2), (last + 1, self.clicked), twice)
        best, clicked = top_sparse(counts, self.width)
        return best, (clicked / counts.sum(axis=1)[:, None]).astype(np.float32)

    def _complete(self, clicks: pl.DataFrame, codes: Array, scores: Array) -> tuple[Array, Array]:
        """Order each row, and fill a short one with popular items."""
        scores = np.where(codes < 0, 0, scores).astype(np.float32)
        order = np.lexsort((codes, -scores, codes < 0), axis=1)[:, : self.width]
        missing = ((0, 0), (0, self.width - order.shape[1]))
        codes = np.pad(np.take_along_axis(codes, order, 1), missing, constant_values=-1)
        scores = np.pad(np.take_along_axis(scores, order, 1), missing)
        short = np.flatnonzero(codes[:, -1] < 0)
        if len(short):
            overall = np.tile(np.arange(self.width), (len(short), 1))
            codes[short] = filled_up(codes[short], self.popular_items(clicks[short])[0], overall)
        return codes, scores


@dataclass
class Popular(RankingModel):
    """The baseline that ignores the query."""

    def uses_weights(self) -> bool:
        return True

    def _fit(self, clicks: pl.DataFrame, codes: Array) -> None:
        """The base class has counted the clicks already."""

    def _rank(self, clicks: pl.DataFrame) -> tuple[Array, Array]:
        return self.popular_items(clicks)

"""Ranked items for each row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from features.arrays import Array
from features.codes import positions
from models.predictions.base import Points, Predictions

WIDTH = 20  # more than a submission needs, so that runs can be blended
UNLISTED = 1e-3  # under the link, the probability of an item that is not listed


@dataclass(frozen=True)
class Candidates(Predictions):
    """The predictions of a ranking contest: scored items for each row, best first.

    Args:
        names: The distinct item ids.
        codes: Positions in `names`, as int32, rows by width. -1 pads the end of a short row.
        scores: Probabilities, as float32, in the same shape. Padding has 0.

    Example:
        >>> import polars as pl
        >>> from models.predictions import Candidates
        >>> ranked = Candidates.from_frame(pl.DataFrame({"items": [["b", "a", "c"], ["c"]]}))
        >>> ranked.top(2).to_list()
        [['b', 'a'], ['c']]
    """

    similarity_measure = "the share of rows with the same first item"

    names: pl.Series
    codes: Array
    scores: Array

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def width(self) -> int:
        return int(self.codes.shape[1])

    def take(self, rows: Array) -> Self:
        return type(self)(self.names, self.codes[rows], self.scores[rows])

    def top(self, k: int) -> pl.Series:
        """Each row's first k item ids, as a list column."""
        codes = self.codes[:, :k]
        flat = pl.Series(codes.ravel()).replace(-1, None)
        return self.names.gather(flat).reshape(codes.shape).arr.to_list().list.drop_nulls()

    @classmethod
    def align(cls, parts: Sequence[Self]) -> list[Self]:
        """The same predictions over one list of names and at one width."""
        names = pl.concat([part.names for part in parts]).unique(maintain_order=True)
        width = max(part.codes.shape[1] for part in parts)
        aligned = []
        for part in parts:
            recode = np.append(positions(part.names, names), np.int32(-1))
            pad = ((0, 0), (0, width - part.codes.shape[1]))
            codes = np.pad(recode[part.codes], pad, constant_values=-1)
            aligned.append(cls(names, codes, np.pad(part.scores, pad)))
        return aligned

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        parts = cls.align(parts)
        codes = np.concatenate([part.codes for part in parts])
        return cls(parts[0].names, codes, np.concatenate([part.scores for part in parts]))

    @classmethod
    def mean(cls, parts: Sequence[Self], weights: Sequence[float] | None = None) -> Self:
        """Average each item's scores. Ties keep the order in which the parts list the items."""
        parts = cls.align(parts)
        shares = np.ones(len(parts)) if weights is None else np.asarray(weights, dtype=float)
        shares = shares / shares.sum()
        rows, width = parts[0].codes.shape
        codes = np.stack([part.codes for part in parts], axis=2).reshape(rows, -1)
        scores = np.stack([part.scores for part in parts], axis=2) * shares.astype(np.float32)
        codes, scores = merge_repeats(codes, scores.reshape(rows, -1))
        order = np.argsort(np.where(codes < 0, np.inf, -scores), axis=1, kind="stable")[:, :width]
        return cls(
            parts[0].names,
            np.take_along_axis(codes, order, 1),
            np.take_along_axis(scores, order, 1),
        )

    def link(self) -> Self:
        """Log odds against an item that is not listed."""
        return replace(self, scores=np.log1p(self.scores / UNLISTED))

    def inverse_link(self, slope: float = 1.0, intercept: float = 0.0) -> Self:
        odds = np.where(self.codes >= 0, np.exp(slope * (self.scores - self.scores[:, :1])), 0)
        return replace(self, scores=odds / np.maximum(odds.sum(axis=1, keepdims=True), 1))

    def to_ranks(self, points: Points) -> Self:
        """By each item's place in its row. An item with a score of 0 only fills the row up."""
        scores = np.where(self.scores > 0, points(np.arange(1, self.width + 1), self.width), 0)
        return replace(self, scores=scores.astype(np.float32))

    @classmethod
    def similarity(cls, parts: Sequence[Self]) -> Array:
        firsts = np.array([part.codes[:, 0] for part in cls.align(parts)])
        return np.array([np.mean(firsts == first, axis=1) for first in firsts])

    def covariance(self, other: Self) -> Array:
        """Over the first five items. An item's mean score is close to 0, so it is left out."""
        first, second = self.align([self, other])
        same = first.codes[:, :5, None] == second.codes[:, None, :5]
        products = first.scores[:, :5, None] * second.scores[:, None, :5]
        return np.asarray(products.sum(axis=(1, 2), where=same))

    def hits(self, y: pl.Series, k: int | None = None) -> Array:
        """Which of the first k places hold a true item, for the first time in their row.

        Args:
            y: For each row, its true item or a list of them.
            k: How many places count. All, without it.
        """
        codes = self.codes[:, :k]
        row, place = np.nonzero(right_items(y, self.names, codes))
        first = np.unique(row * len(self.names) + codes[row, place], return_index=True)[1]
        hits = np.zeros(codes.shape, bool)
        hits[row[first], place[first]] = True
        return hits

    def agreement(self, y: pl.Series) -> Array:
        return np.asarray(np.sum(self.scores * (self.hits(y) - 1 / len(self.names)), axis=1))

    def to_tables(self, name: str) -> dict[str, pl.DataFrame]:
        table = pl.DataFrame({"codes": self.codes, "scores": self.scores})
        return {name: table, f"{name}-items": self.names.to_frame("item")}

    @classmethod
    def from_tables(cls, tables: Mapping[str, pl.DataFrame], name: str) -> Self:
        table, names = tables[name], tables[f"{name}-items"]["item"]
        return cls(names, table["codes"].to_numpy(), table["scores"].to_numpy())

    def to_frame(self) -> pl.DataFrame:
        """Two list columns, `items` and `scores`."""
        frame = pl.DataFrame(
            {"items": self.top(self.codes.shape[1]), "scores": pl.Series(self.scores).arr.to_list()}
        )
        return frame.with_columns(pl.col("scores").list.head(pl.col("items").list.len()))

    @classmethod
    def from_frame(cls, frame: pl.DataFrame) -> Self:
        """Read `items` and `scores`. Without `scores`, an item's place stands in for them."""
        lengths = frame["items"].list.len().fill_null(0).to_numpy()
        filled = np.arange(max(int(lengths.max(initial=0)), 1)) < lengths[:, None]
        frame = frame.filter(lengths > 0)
        items = frame["items"].explode().cast(pl.String)
        names = items.unique(maintain_order=True)
        codes = np.full(filled.shape, -1, dtype=np.int32)
        codes[filled] = positions(items, names)
        scores = np.zeros(filled.shape, dtype=np.float32)
        if "scores" in frame.columns:
            scores[filled] = frame["scores"].explode().to_numpy()
        else:
            place = np.arange(1, filled.shape[1] + 1)
            scores[:] = filled / (place * (place + 1))
        return cls(names, codes, scores)


def right_items(y: pl.Series, names: pl.Series, codes: Array) -> Array:
    """Which of each row's codes stand for its true item, or for one in its list of them."""
    if y.dtype != pl.List:
        return np.asarray((codes == positions(y, names)[:, None]) & (codes >= 0))
    counts = y.list.len().fill_null(0).to_numpy()
    true = positions(y.filter(counts > 0).explode(), names)
    starts = np.arange(len(y)) * len(names)  # a number for each row and item
    pairs = np.append(np.sort((np.repeat(starts, counts) + true)[true >= 0]), -1)
    asked = starts[:, None] + codes
    return np.asarray((pairs[np.searchsorted(pairs[:-1], asked)] == asked) & (codes >= 0))


def filled_up(codes: Array, *spares: Array) -> Array:
    """The codes, with the padding of each row replaced by its first spares that are new to it."""
    pool = np.hstack([codes, *spares])
    pool, _ = merge_repeats(pool, np.zeros(pool.shape, dtype=np.float32))
    kept = np.argsort(pool < 0, axis=1, kind="stable")[:, : codes.shape[1]]
    return np.take_along_axis(pool, kept, 1)


def merge_repeats(codes: Array, scores: Array) -> tuple[Array, Array]:
    """Add a repeated code's scores at its first place in the row, and put -1 at the others."""
    order = np.argsort(codes, axis=1, kind="stable")
    ordered = np.take_along_axis(codes, order, 1)
    first = np.ones(codes.shape, dtype=bool)
    first[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    sums = np.zeros_like(scores, order="C")
    starts = np.flatnonzero(first)
    sums.flat[starts] = np.add.reduceat(np.take_along_axis(scores, order, 1).ravel(), starts)
    merged_codes, merged_scores = np.empty_like(codes), np.empty_like(scores)
    np.put_along_axis(merged_codes, order, np.where(first, ordered, -1), 1)
    np.put_along_axis(merged_scores, order, sums, 1)
    return merged_codes, merged_scores

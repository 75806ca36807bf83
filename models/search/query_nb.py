"""Naive Bayes on the whole query (section IX of the report), with spelling correction."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from features.arrays import Array
from features.codes import distinct, one_hot, positions
from features.context import Context
from features.periods import period_of
from features.search.partitions import CategoryPartitions
from features.search.spelling import TRUSTED, Speller
from features.search.tokens import TokenIndex
from features.sparse import gather, keep_top, scale_rows, shares, tally, top_sparse
from features.splines import interpolate, linear_splines
from models.params import param
from models.search.base import BATCH, RankingModel

BINS = 6
CANDIDATES = 30
# Each of these is worth so many clicks.
NAME_CLICKS = 0.5
NEIGHBOUR_CLICKS = 5
DATE_SMOOTHING = 5


@dataclass
class QueryNB(RankingModel):
    """Counts the clicks of each query, and falls back on similar queries.

    Its parameters are declared below, and `podium models xbox` lists them.

    Example:
        >>> rows = pl.DataFrame({"query": ["gears of war", "halo 3"] * 10})
        >>> model = QueryNB().fit(rows, ["sku-gears", "sku-halo"] * 10)
        >>> model.predict(pl.DataFrame({"query": ["gers of war"]})).top(1).to_list()
        [['sku-gears']]
    """

    nearest: bool = param(True, "Fall back on the known queries that share the most words")
    names: bool = param(True, "Let catalog names act as extra queries")
    date: bool = param(True, "Use the date as a feature")
    spelling: bool = param(True, "Correct rare and unknown words")
    neighbours: int = param(20, "Known queries to fall back on; the report used 1", ge=1)

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        return len(rows) / 50_000

    def uses_weights(self) -> bool:
        return True

    def _fit(self, clicks: pl.DataFrame, codes: Array) -> None:
        self.partitions = CategoryPartitions(clicks, codes)
        asked = self.partitions.queries(clicks).with_columns(code=codes, weight=1.0)
        named = self.partitions.names(self.context.catalog if self.names else None, self.items)
        if self.spelling:
            spelt = [asked.drop("code"), named.select("text", "partition", weight=float(TRUSTED))]
            self.speller = Speller(pl.concat(spelt))
        if (weights := self.context.weights_of(clicks)) is not None:
            asked = asked.with_columns(weight=weights)
        pairs = pl.concat([asked, named.with_columns(weight=NAME_CLICKS).select(asked.columns)])
        typed, inverse = distinct(pairs.select("partition", "text"))
        self.known, merged = distinct(self._corrected(typed))
        size = len(self.items)
        counts = tally(
            merged[inverse],
            pairs["code"].to_numpy(),
            (len(self.known), size),
            pairs["weight"].to_numpy(),
        )
        self.item_clicks = counts.sum(axis=0)
        self.by_words, self.by_numbers, self.by_both = (
            _Feature(self.known, part, counts) for part in (WORDS, NUMBERS, BOTH)
        )
        if self.nearest:
            self.search = TokenIndex(self.known)
            # Frequent queries weigh more, but far less than in proportion.
            self.neighbour_counts = keep_top(
                scale_rows(counts, counts.sum(axis=1) ** -0.5), CANDIDATES
            )
        if self.date:
            self._fit_dates(clicks["query_day"].to_numpy(), codes)

    def _rank(self, clicks: pl.DataFrame) -> tuple[Array, Array]:
        typed, query = distinct(self.partitions.queries(clicks))
        codes, proba = self._by_query(self._corrected(typed))
        codes, proba = codes[query], proba[query]
        days = clicks["query_day"].to_numpy()
        for start in range(0, len(days), BATCH):
            batch = slice(start, start + BATCH)
            if self.date:
                lower, share = (part[:, None] for part in interpolate(days[batch], self.knots))
                items = np.minimum(codes[batch], self.clicked)
                proba[batch] *= (
                    self.lift[items, lower] * (1 - share) + self.lift[items, lower + 1] * share
                )
            proba[batch] /= np.maximum(proba[batch].sum(axis=1, keepdims=True), 1e-30)
        return codes, proba

    def _corrected(self, queries: pl.DataFrame) -> pl.DataFrame:
        if not self.spelling:
            return queries
        return queries.with_columns(text=self.speller.correct(queries))

    def _by_query(self, queries: pl.DataFrame) -> tuple[Array, Array]:
        """Items for each distinct query, before the date is considered."""
        # P(item) P(words | item) is in proportion to the pair's count.
        codes, counted = top_sparse(self.by_words.counts_of(queries), CANDIDATES)
        numbers = self.by_numbers.locate(queries)
        with_numbers = gather(self.by_numbers.counts, numbers[:, None], codes)
        counted *= (with_numbers + 0.01) / (self.item_clicks[codes] + 1)
        rows = np.nonzero(codes >= 0)[0]
        shape = (len(queries), len(self.items))
        proba = shares(tally(rows, codes[codes >= 0], shape, counted[codes >= 0]))
        # Smoothing: where the words never led to an item, the numbers alone give it a small score.
        proba += 1e-3 * shares(self.by_numbers.counts_of(queries))
        if self.nearest:
            near = self.search.nearest(queries, self.neighbours, min_value=0, min_ratio=0.35)
            near.data **= 4
            # The more often this very query was seen, the less its neighbours matter.
            proba = (
                self.by_both.counts_of(queries)
                + proba
                + NEIGHBOUR_CLICKS * shares(near @ self.neighbour_counts)
            )
        return top_sparse(proba, CANDIDATES)

    def _fit_dates(self, days: Array, codes: Array) -> None:
        """P(date | item) / P(date) at each bin's edge. The last row serves unclicked items."""
        self.knots = np.linspace(*period_of(days), BINS + 1)
        splines = linear_splines(days, self.knots, float)
        counts = (one_hot(codes, self.clicked + 1).T @ splines).toarray()
        overall = (counts.sum(axis=0) + 1) / (len(days) + BINS + 1)
        smoothed = (counts + DATE_SMOOTHING * overall) / (
            counts.sum(axis=1, keepdims=True) + DATE_SMOOTHING
        )
        self.lift = (smoothed / overall).astype(np.float32)


WORDS = pl.col("text").str.replace_all(r"[\p{N} ]", "")
NUMBERS = pl.col("text").str.extract_all(r"\p{N}+").list.join(" ")
BOTH = WORDS + " " + NUMBERS


class _Feature:
    """Clicks on each item for each value of one feature of the query."""

    def __init__(self, known: pl.DataFrame, value: pl.Expr, counts: sparse.csr_array) -> None:
        self.value = value
        self.values, inverse = distinct(known.select("partition", value))
        # One more row, left empty, stands for values that were never seen.
        self.counts = one_hot(inverse, len(self.values) + 1).T.tocsr() @ counts

    def locate(self, queries: pl.DataFrame) -> Array:
        return positions(queries.select("partition", self.value), self.values)

    def counts_of(self, queries: pl.DataFrame) -> sparse.csr_array:
        return keep_top(self.counts, CANDIDATES)[self.locate(queries)]

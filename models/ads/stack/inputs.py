"""From encoded ads to the matrices that the trees and the linear models read."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from features.ads.history import Ads
from features.codes import one_hot, positions
from features.splines import linear_splines
from features.text.word_vectors import fit_character_tfidf
from models.ads.encoder import AdEncoder, EncodedAds
from models.predictions import Array

MIN_CATEGORY_ROWS = 5  # a rarer category is a missing value to the trees
MAX_CHARACTER_ROWS = 100_000  # above this, character n-grams take too much memory
TREND_KNOTS = 8
# The larger a block's scale, the less the linear models regularise it.
WORD_SCALE, SELLER_SCALE = 0.55, 2.5
TREES_ONLY = "topic "  # the linear models have the words themselves


@dataclass(frozen=True)
class Matrices:
    table: Array  # for the trees: the features, and last the categories' codes
    categories: int  # how many of its columns are codes
    # For the linear models.
    splines: sparse.csr_array  # the features and the categories
    text: sparse.csr_array
    effects: sparse.csr_array  # of the seller and of the date
    returning: Array  # whether the seller has posted before
    ads: Ads


@dataclass
class MatrixBuilder:
    """Learns categories, knots and n-grams from the training rows alone."""

    encoder: AdEncoder

    def fit_transform(self, rows: pl.DataFrame, y: Array) -> Matrices:
        encoded, groups = self.encoder.fit_transform(rows, y), self.encoder.groups
        categories = self.encoder.context.roles.categories if "columns" in groups else ()
        self.levels = {name: _levels(rows[name].fill_null("")) for name in categories}
        self.common = {n: _levels(rows[n].fill_null(""), MIN_CATEGORY_ROWS) for n in categories}
        self.sellers = _levels(self.encoder.seller_names(rows))
        self.spline_columns = [n for n in self.encoder.names if not n.startswith(TREES_ONLY)]
        self.splines = [_knots(encoded.features[n].to_numpy(), 5) for n in self.spline_columns]
        self.trend = _knots(encoded.ads.days, TREND_KNOTS)
        pairs, counts = np.unique(self._seller_words(rows, encoded)[1], return_counts=True)
        self.pairs = pl.Series(pairs[counts > 1])
        self.characters = None
        if "characters" in groups and len(rows) <= MAX_CHARACTER_ROWS:
            self.characters, ngrams = fit_character_tfidf(_opening(encoded))
            return self._matrices(rows, encoded, [ngrams])
        return self._matrices(rows, encoded, [])

    def transform(self, rows: pl.DataFrame) -> Matrices:
        encoded = self.encoder.transform(rows)
        ngrams = [self.characters.transform(_opening(encoded))] if self.characters else []
        return self._matrices(rows, encoded, ngrams)

    def _matrices(
        self, rows: pl.DataFrame, encoded: EncodedAds, ngrams: list[sparse.csr_array]
    ) -> Matrices:
        groups, ads, features = self.encoder.groups, encoded.ads, encoded.features
        codes = [positions(rows[name].fill_null(""), self.common[name]) for name in self.common]
        # LightGBM reads -1 as NaN too, but warns of it from threads that ignore `verbosity`.
        codes = [np.where(code < 0, np.nan, code) for code in codes]
        splines = [sparse.csr_array((len(rows), 0))]
        splines += map(_splines, _array(features, self.spline_columns).T, self.splines)
        splines += [_one_hot(rows[name].fill_null(""), self.levels[name]) for name in self.levels]
        nothing = sparse.csr_array((len(rows), 1))
        text, effects = [nothing, *ngrams], [nothing]
        if "words" in groups:
            text += [WORD_SCALE * ads.words()]
        if "seller" in groups:
            effects += [SELLER_SCALE * _one_hot(self.encoder.seller_names(rows), self.sellers)]
        if "seller" in groups and "words" in groups:
            effects += [self._pair_matrix(rows, encoded)]
        if "trend" in groups:  # a later date gets the last knot's effect
            effects += [_splines(ads.days, self.trend)]
        return Matrices(
            np.column_stack([_array(features, self.encoder.names), *codes]),
            len(codes),
            sparse.hstack(splines, "csr"),
            sparse.hstack(text, "csr"),
            sparse.hstack(effects, "csr"),
            encoded.returning,
            ads,
        )

    def _seller_words(
        self, rows: pl.DataFrame, encoded: EncodedAds
    ) -> tuple[sparse.coo_array, Array]:
        """The words of known sellers' ads, and a number for each pair of seller and word."""
        sellers = positions(self.encoder.seller_names(rows), self.sellers).astype(np.int64)
        words = (sparse.diags_array(1.0 * (sellers >= 0)) @ encoded.ads.words()).tocoo()
        return words, sellers[words.row] * words.shape[1] + words.col

    def _pair_matrix(self, rows: pl.DataFrame, encoded: EncodedAds) -> sparse.csr_array:
        """A column for each word that a seller has repeated, as a dealer's items differ."""
        words, pairs = self._seller_words(rows, encoded)
        columns = positions(pl.Series(pairs), self.pairs)
        known = columns >= 0
        entries = words.data[known], (words.row[known], columns[known])
        return sparse.csr_array(entries, (len(rows), len(self.pairs)))


def _opening(encoded: EncodedAds) -> pl.Series:
    return encoded.plain["all"].str.head(350)


def _levels(values: pl.Series, min_count: int = 1) -> pl.Series:
    counts = values.alias("level").drop_nulls().value_counts()
    return counts.filter(pl.col("count") >= min_count)["level"].sort()


def _one_hot(values: pl.Series, levels: pl.Series) -> sparse.csr_array:
    return one_hot(positions(values, levels), len(levels))


def _knots(column: Array, count: int) -> Array:
    known = column[~np.isnan(column)]
    if not len(known):
        return np.zeros(1)
    return np.unique(np.quantile(known, np.linspace(0, 1, count), method="nearest"))


def _splines(column: Array, knots: Array) -> sparse.csr_array:
    missing = sparse.csr_array(np.isnan(column)[:, None])
    return sparse.hstack([linear_splines(column, knots), missing], "csr")


def _array(features: pl.DataFrame, names: list[str]) -> Array:
    return features.select(names).to_numpy() if names else np.empty((len(features), 0))

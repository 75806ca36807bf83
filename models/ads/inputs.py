"""The steps that make the matrices of the ad models' trees, linear models and kernel."""

from dataclasses import dataclass, replace

import polars as pl
from scipy import sparse

from features.ads.encoder import AdEncoder, EncodedAds
from features.arrays import Array
from features.context import Context
from features.roles import Roles
from features.tabular.basis import BasisExpansion
from features.tabular.table import Table, TableEncoder
from features.tabular.terms import TermEncoder

WORD_SCALE, SELLER_SCALE = 0.55, 2.5  # the larger, the less a block is regularised


@dataclass(frozen=True)
class Matrices:
    encoded: EncodedAds
    table: Table  # for the trees; the rest are for the linear models
    splines: sparse.csr_array  # of the numbers, with the one-hot categories
    text: sparse.csr_array
    effects: sparse.csr_array  # of the seller and of the date


@dataclass
class AdFeatures:
    encoder: AdEncoder
    groups: set[str]  # of features, by the names of the model's switches

    def fit_transform(self, rows: pl.DataFrame, y: Array, context: Context) -> Matrices:
        encoded = self.encoder.fit_transform(rows, y, context)
        rows = self._extend(rows, encoded)
        own = context.roles if "columns" in self.groups else Roles("y")

        def reading(groups: set[str]) -> Context:
            """It has no unlabelled rows, so no later ad can reach a count or a vocabulary."""
            numbers = (*own.numbers, *(column.name for column in encoded.numbers(groups)))
            roles = Roles("y", numbers=numbers, categories=own.categories)
            return Context(roles, rows.clear(), cache=context.cache)

        self.table = TableEncoder().fit(rows, context=reading(self.groups))
        # The linear models have the words themselves, and so need no topics.
        self.basis = BasisExpansion(n_knots=5).fit(rows, context=reading(self.groups - {"topics"}))
        text = Roles("y", text=(encoded.opening.name,) if "characters" in self.groups else ())
        self.terms = TermEncoder().fit(rows, context=replace(self.table.context, roles=text))
        return self._assemble(rows, encoded)

    def transform(self, rows: pl.DataFrame) -> Matrices:
        encoded = self.encoder.transform(rows)
        return self._assemble(self._extend(rows, encoded), encoded)

    def _extend(self, rows: pl.DataFrame, encoded: EncodedAds) -> pl.DataFrame:
        return rows.with_columns(encoded.opening, *encoded.numbers())

    def _assemble(self, rows: pl.DataFrame, encoded: EncodedAds) -> Matrices:
        empty = sparse.csr_array((len(rows), 1), dtype="float32")
        characters = self.terms.transform(rows)[1:]  # the first block is of words
        text, effects = [empty, *characters], [empty]
        if "words" in self.groups:
            text.append(WORD_SCALE * encoded.ads.words())
        if "seller" in self.groups:
            effects.append(SELLER_SCALE * encoded.sellers)
        if {"seller", "words"} <= self.groups:
            effects.append(encoded.seller_words)
        if "trend" in self.groups:
            effects.append(encoded.trend)
        table, splines = self.table.transform(rows), self.basis.transform(rows)
        return Matrices(
            encoded, table, splines, sparse.hstack(text, "csr"), sparse.hstack(effects, "csr")
        )

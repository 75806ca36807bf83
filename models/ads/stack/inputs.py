"""From a contest's rows to what the trees and the linear models read."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from features.ads import ad_features, history_features
from features.ads.history import Ads, History
from features.ads.splines import LinearSplines
from features.text.terms import plain_text
from features.text.word_vectors import fit_word_tfidf
from models.ads.base import PARTS, texts
from models.base import Context
from models.predictions import Array, positions
from models.roles import ROW

MIN_CATEGORY_ROWS = 5  # a category with fewer rows is no category to the trees
SELLER_SCALE = 2.0  # a seller's indicator outweighs a whole text, so it is regularised less
SLICE = 20_000  # rows whose history is read at once, which bounds the memory


@dataclass(frozen=True)
class Matrices:
    table: Array  # for the trees: the features, and last the categories' codes
    categories: int  # how many of its columns are codes
    splines: sparse.csr_array  # for the linear models: the features and the categories
    words: sparse.csr_array  # and the text and the seller


@dataclass
class Inputs:
    """Learns vocabularies and categories from the training rows alone."""

    context: Context
    groups: Collection[str]  # of features, by the names of the model's switches
    delay: float = 0.0
    horizon: float = 0.0

    def fit_transform(self, rows: pl.DataFrame, y: Array) -> Matrices:
        roles, plain = self.context.roles, self._plain(rows)
        self.words = [fit_word_tfidf(plain[part]) for part in PARTS]
        self.brands = ad_features.brands(plain["title"])
        self.components = ad_features.components(plain["all"])
        self.levels = {name: _levels(rows[name].fill_null("")) for name in roles.categories}
        self.common = {
            name: _levels(rows[name].fill_null(""), MIN_CATEGORY_ROWS) for name in roles.categories
        }
        known = pl.concat([rows, self.context.unlabelled.select(rows.columns)])
        self.trained_sellers = _levels(self._sellers(rows))
        self.sellers = _levels(self._sellers(known))
        self.base_rate = float(y.mean())

        # Training rows see only each other, so that no unlabelled ad can change the fitted model.
        ads = self._ads(rows, plain)
        features = self._features(rows, plain, ads, History(ads, y), self._waits(ads.days))
        self.names = [name for name in features.columns[1:] if features[name].n_unique() > 1]
        self.spline_columns = [
            name for name in self.names if not name.startswith(("brand ", "word "))
        ]
        self.splines = LinearSplines(_array(features, self.spline_columns))

        order = known[ROW].arg_sort().to_numpy()
        outcomes = np.append(y, np.full(len(known) - len(rows), np.nan))[order]
        self.history = History(self._ads(known[order], self._plain(known[order])), outcomes)
        return self._matrices(rows, ads, features)

    def transform(self, rows: pl.DataFrame) -> Matrices:
        plain = self._plain(rows)
        ads = self._ads(rows, plain)
        waits = np.full(len(rows), self.delay)
        return self._matrices(rows, ads, self._features(rows, plain, ads, self.history, waits))

    def _waits(self, days: Array) -> Array:
        """Test rows lie up to a horizon past the last label, so training rows wait as long."""
        known = days[~np.isnan(days)]
        longest = self.horizon * np.ptp(known) if len(known) else 0
        draws = np.random.default_rng(self.context.seed).uniform(0, longest, len(days))
        return np.maximum(draws, self.delay)

    def _plain(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The texts as typed and made plain, and the lists of their words."""
        typed = {part: texts(rows, self.context.roles, part) for part in PARTS}
        plain = pl.DataFrame(
            {f"typed {part}": typed[part] for part in PARTS}
            | {part: list(map(plain_text, typed[part])) for part in PARTS}
        ).with_columns(all=pl.concat_str(PARTS, separator=" "))
        return plain.with_columns(
            pl.col("title", "all").str.extract_all(ad_features.LETTERS).name.suffix(" words")
        )

    def _sellers(self, rows: pl.DataFrame) -> pl.Series:
        group = self.context.roles.group
        return rows[group] if group else pl.repeat(None, len(rows), dtype=pl.String, eager=True)

    def _ads(self, rows: pl.DataFrame, plain: pl.DataFrame) -> Ads:
        roles, unknown = self.context.roles, np.full(len(rows), np.nan)
        days = rows[roles.time].dt.epoch("us").to_numpy() / 86_400e6 if roles.time else unknown
        prices = np.arcsinh(rows[roles.numbers[0]].to_numpy()) if roles.numbers else unknown
        titles, bodies = (
            sparse.csr_array(w.transform(plain[p])) for w, p in zip(self.words, PARTS, strict=True)
        )
        return Ads(days, positions(self._sellers(rows), self.sellers), titles, bodies, prices)

    def _features(
        self, rows: pl.DataFrame, plain: pl.DataFrame, ads: Ads, history: History, waits: Array
    ) -> pl.DataFrame:
        roles = self.context.roles
        of_text = {
            "style": ad_features.style_features(pl.col("typed title"), "title")
            | ad_features.style_features(pl.col("typed body"), "body"),
            "size": ad_features.size_features(pl.col("all")),
            "brand": ad_features.word_features(pl.col("title words"), self.brands, "brand"),
            "components": ad_features.word_features(pl.col("all words"), self.components, "word"),
        }
        of_row = {
            "columns": {f"column {name}": pl.col(name) for name in roles.numbers},
            "clock": ad_features.clock_features(pl.col(roles.time)) if roles.time else {},
        }
        features = rows.select(ROW)  # keeps the height when there is no feature at all
        for frame, made in ((rows, of_row), (plain, of_text)):
            for group in filter(self.groups.__contains__, made):
                features = features.hstack(frame.select(**made[group]).get_columns())
        if roles.time:
            slices = np.split(np.arange(len(rows)), range(SLICE, len(rows), SLICE))
            past = pl.concat(self._past(history, ads.take(at), waits[at]) for at in slices)
            features = features.hstack(past.get_columns())
        return features.cast(pl.Float64).fill_null(np.nan)

    def _past(self, history: History, ads: Ads, waits: Array) -> pl.DataFrame:
        features: history_features.Features = {}
        if "activity" in self.groups:
            features |= history_features.seller_features(history, ads)
        if "reposts" in self.groups:
            features |= history_features.repost_features(history, ads)
        if "outcomes" in self.groups:
            features |= history_features.outcome_features(history, ads, waits, self.base_rate)
        if "market" in self.groups:
            features |= history_features.market_features(history, ads)
        return pl.DataFrame(features)

    def _matrices(self, rows: pl.DataFrame, ads: Ads, features: pl.DataFrame) -> Matrices:
        names = list(self.levels) if "columns" in self.groups else []
        codes = [positions(rows[name].fill_null(""), self.common[name]) for name in names]
        # LightGBM reads -1 as NaN too, but warns of it from threads that ignore `verbosity`.
        codes = [np.where(code < 0, np.nan, code) for code in codes]
        one_hot = [_one_hot(rows[name].fill_null(""), self.levels[name]) for name in names]
        words = [sparse.csr_array((len(rows), 1))]
        if "words" in self.groups:
            words += [ads.titles, ads.bodies]
        if "seller" in self.groups:
            words += [SELLER_SCALE * _one_hot(self._sellers(rows), self.trained_sellers)]
        return Matrices(
            np.column_stack([_array(features, self.names), *codes]),
            len(codes),
            sparse.hstack(
                [self.splines.transform(_array(features, self.spline_columns)), *one_hot], "csr"
            ),
            sparse.hstack(words, "csr"),
        )


def _levels(values: pl.Series, min_count: int = 1) -> pl.Series:
    counts = values.alias("level").drop_nulls().value_counts()
    return counts.filter(pl.col("count") >= min_count)["level"].sort()


def _one_hot(values: pl.Series, levels: pl.Series) -> sparse.csr_array:
    codes = positions(values, levels)
    rows = np.flatnonzero(codes >= 0).astype(np.int32)
    return sparse.csr_array((np.ones(len(rows)), (rows, codes[rows])), (len(values), len(levels)))


def _array(features: pl.DataFrame, names: list[str]) -> Array:
    return features.select(names).to_numpy() if names else np.empty((len(features), 0))

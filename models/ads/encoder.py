"""An ad's numeric features: from its own columns and text, and from the ads before it."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from features.ads import ad_features, history_features
from features.ads.expected_price import ExpectedPrice
from features.ads.history import Ads, History
from features.codes import positions
from features.periods import in_days
from features.text.plain import plain_text
from features.text.word_vectors import fit_word_tfidf
from models.ads.base import PARTS, texts
from models.base import Context
from models.predictions import Array
from models.roles import ROW

TOPICS = 24
BATCH_ROWS = 20_000  # rows whose history is read at once, which bounds the memory


@dataclass(frozen=True)
class EncodedAds:
    plain: pl.DataFrame  # the texts as typed and made plain, and the lists of their words
    ads: Ads
    features: pl.DataFrame  # floats, with NaN for a gap
    returning: Array  # whether the seller has posted before


@dataclass
class AdEncoder:
    """Learns vocabularies from the training rows alone. Other rows serve only as history."""

    context: Context
    groups: Collection[str]  # of features, by the names of the model's switches
    delay: float
    horizon: float

    def fit_transform(self, rows: pl.DataFrame, y: Array) -> EncodedAds:
        plain = self._plain(rows)
        self.words = [fit_word_tfidf(plain[part]) for part in PARTS]
        others = self.context.unlabelled.select(rows.columns)
        known = pl.concat([rows, others])
        self.sellers = self.seller_names(known).drop_nulls().unique().sort()
        self.base_rate = float(y.mean())

        # Training rows see only each other, so that no unlabelled ad can change the fitted model.
        ads = self._ads(rows, plain)
        if "topics" in self.groups:
            seed = self.context.seed
            self.topics = randomized_svd(ads.words(), TOPICS, n_iter=3, random_state=seed)[2]
        self.price = ExpectedPrice()
        expected = self.price.fit_predict(ads)
        encoded = self._encode(rows, plain, ads, History(ads, y), self._waits(ads.days), expected)
        features = encoded.features
        self.names = [name for name in features.columns[1:] if features[name].n_unique() > 1]

        order = known[ROW].arg_sort().to_numpy()
        everyone = Ads.concat([ads, self._ads(others, self._plain(others))]) if len(others) else ads
        outcomes = np.append(y, np.full(len(others), np.nan))
        self.history = History(everyone.take(order), outcomes[order])
        return encoded

    def transform(self, rows: pl.DataFrame) -> EncodedAds:
        plain = self._plain(rows)
        ads = self._ads(rows, plain)
        waits = np.full(len(rows), self.delay)
        return self._encode(rows, plain, ads, self.history, waits, self.price.predict(ads))

    def seller_names(self, rows: pl.DataFrame) -> pl.Series:
        group = self.context.roles.group
        return rows[group] if group else pl.repeat(None, len(rows), dtype=pl.String, eager=True)

    def _waits(self, days: Array) -> Array:
        """Test rows lie up to a horizon past the last label, so training rows wait as long."""
        known = days[~np.isnan(days)]
        longest = self.horizon * np.ptp(known) if len(known) else 0
        draws = np.random.default_rng(self.context.seed).uniform(0, longest, len(days))
        return np.maximum(draws, self.delay)

    def _plain(self, rows: pl.DataFrame) -> pl.DataFrame:
        typed = {part: texts(rows, self.context.roles, part) for part in PARTS}
        plain = pl.DataFrame(
            {f"typed {part}": typed[part] for part in PARTS}
            | {part: list(map(plain_text, typed[part])) for part in PARTS}
        ).with_columns(all=pl.concat_str(PARTS, separator=" "))
        return plain

    def _ads(self, rows: pl.DataFrame, plain: pl.DataFrame) -> Ads:
        roles, unknown = self.context.roles, np.full(len(rows), np.nan)
        days = in_days(rows[roles.time]).to_numpy() if roles.time else unknown
        prices = np.arcsinh(rows[roles.numbers[0]].to_numpy()) if roles.numbers else unknown
        titles, bodies = (
            sparse.csr_array(tfidf.transform(plain[part]))
            for tfidf, part in zip(self.words, PARTS, strict=True)
        )
        return Ads(days, positions(self.seller_names(rows), self.sellers), titles, bodies, prices)

    def _encode(
        self,
        rows: pl.DataFrame,
        plain: pl.DataFrame,
        ads: Ads,
        history: History,
        waits: Array,
        expected: Array,
    ) -> EncodedAds:
        roles = self.context.roles
        of_text = {
            "style": ad_features.style_features(pl.col("typed title"), "title")
            | ad_features.style_features(pl.col("typed body"), "body"),
            "depreciation": ad_features.depreciation_features(pl.col("all"), pl.Series(ads.prices))
            | {
                "expected price": pl.lit(pl.Series(expected)),
                "price against expected": pl.lit(pl.Series(ads.prices - expected)),
            },
        }
        of_row = {
            "columns": {f"column {name}": pl.col(name) for name in roles.numbers},
        }
        features = rows.select(ROW)  # keeps the height when there is no feature at all
        for frame, made in ((rows, of_row), (plain, of_text)):
            for group in filter(self.groups.__contains__, made):
                features = features.hstack(frame.select(**made[group]).get_columns())
        if "topics" in self.groups:
            topics = ads.words() @ self.topics.T
            features = features.hstack([pl.Series(f"topic {n}", t) for n, t in enumerate(topics.T)])
        if roles.time:
            batches = np.split(np.arange(len(rows)), range(BATCH_ROWS, len(rows), BATCH_ROWS))
            past = pl.concat(self._past(history, ads.take(at), waits[at]) for at in batches)
            features = features.hstack(past.get_columns())
        features = features.cast(pl.Float64).fill_null(np.nan)
        return EncodedAds(plain, ads, features, history.own(ads)[1] > 0)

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

"""An ad's features: from its own text, and from the ads before it."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from features.ads import history_features
from features.ads.history import Ads, History
from features.ads.prices import ExpectedPrice, depreciation_features
from features.ads.texts import PARTS, plain_texts, style_features, texts, words
from features.arrays import Array
from features.codes import one_hot, positions
from features.periods import DAY, in_days, time_unit
from features.roles import ROW
from features.search.tokens import TokenIndex
from features.sparse import tally
from features.splines import linear_splines
from features.steps import FoldStep
from features.tabular.numbers import quantile_knots

TOPICS, TREND_BINS = 24, 7
OPENING = 150  # characters, of which the models take n-grams
BATCH_ROWS = 20_000  # rows whose history is read at once, which bounds the memory
GROUPS = ("style", "depreciation", "topics", "activity", "reposts", "outcomes", "market")


@dataclass(frozen=True)
class EncodedAds:
    ads: Ads
    opening: pl.Series  # the start of the title and the body, as plain text
    returning: Array  # whether the seller has posted before
    groups: dict[str, pl.DataFrame]  # of numeric features. Without a time, some are absent.
    sellers: sparse.csr_array  # one-hot
    seller_words: sparse.csr_array  # a column for each word that a seller has repeated
    trend: sparse.csr_array  # linear splines of the time; a later one gets the last knot

    def numbers(self, groups: Collection[str] = GROUPS) -> list[pl.Series]:
        """The features of those groups, named apart from the contest's own columns."""
        return [
            column.cast(pl.Float64).fill_nan(None).alias(f"{group}: {column.name}")
            for group, frame in self.groups.items()
            if group in groups
            for column in frame
        ]


@dataclass
class AdEncoder(FoldStep[EncodedAds]):
    """Reads each row as a classified ad, and compares it with the ads that were posted before it.

    The first text column is the title, the others are the body, the first number is the price, and
    the group is the seller. Vocabularies come from the training rows alone.

    Args:
        delay: Days after posting at which an ad's label may become a later ad's feature.
        horizon: How far the test rows reach past the training period, as a share of it.

    Example:
        >>> from features.context import Context
        >>> from features.roles import Roles
        >>> rows = pl.DataFrame({"title": "Red bike", "seller": ["a", "b", "a"], "day": [0, 1, 40]})
        >>> roles = Roles("sold", text=("title",), group="seller", time="day")
        >>> encoded = AdEncoder().fit_transform(rows, [1, 0, 1], Context(roles, rows.clear()))
        >>> encoded.groups["reposts"]["times posted before"].to_list()
        [0, 0, 1]
    """

    delay: float = 28.0
    horizon: float = 0.33

    def _fit_transform(self, rows: pl.DataFrame, y: Array, strata: Array | None) -> EncodedAds:
        plain, unlabelled = self._plain(rows), self.context.unlabelled
        parts = [rows, unlabelled.select(rows.columns)] if len(unlabelled) else [rows]
        everyone, time = pl.concat(parts), self.context.roles.time
        self.unit = time_unit(rows[time]) if time else DAY
        self.words = [TokenIndex(words(plain[part])) for part in PARTS]
        # The training rows' sellers come first, so unlabelled rows cannot change their codes.
        self.sellers = self._sellers(everyone).drop_nulls().unique(maintain_order=True)
        self.base_rate, self.price = float(y.mean()), ExpectedPrice()

        ads = self._ads(rows, plain)
        self.topics = randomized_svd(ads.words(), TOPICS, n_iter=3, random_state=0)[2]
        self.trained_sellers = int(ads.sellers.max()) + 1
        self.trend_knots = quantile_knots(ads.days, TREND_BINS)
        pairs, counts = np.unique(_seller_words(ads)[1], return_counts=True)
        self.pairs = pl.Series(pairs[(counts > 1) & (pairs >= 0)])
        known = Ads.concat([ads, *(self._ads(part, self._plain(part)) for part in parts[1:])])
        outcomes = np.append(y, np.full(len(unlabelled), np.nan))
        order = everyone[ROW].arg_sort().to_numpy()
        self.history = History(known.take(order), outcomes[order])
        # Training rows see only each other, so that no unlabelled ad can change the fitted model.
        history, expected = History(ads, y), self.price.fit_predict(ads)
        return self._encode(rows, plain, ads, history, self._waits(ads.days), expected)

    def _transform(self, rows: pl.DataFrame) -> EncodedAds:
        plain = self._plain(rows)
        ads, waits = self._ads(rows, plain), np.full(len(rows), self.delay)
        return self._encode(rows, plain, ads, self.history, waits, self.price.predict(ads))

    def _waits(self, days: Array) -> Array:
        """Test rows lie up to a horizon past the last label, so training rows wait as long."""
        known = days[~np.isnan(days)]
        longest = self.horizon * np.ptp(known) if len(known) else 0
        return np.maximum(np.random.default_rng(0).uniform(0, longest, len(days)), self.delay)

    def _sellers(self, rows: pl.DataFrame) -> pl.Series:
        group = self.context.roles.group
        return rows[group] if group else pl.repeat(None, len(rows), dtype=pl.String, eager=True)

    def _plain(self, rows: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame([plain_texts(rows, self.context.roles, part) for part in PARTS])

    def _ads(self, rows: pl.DataFrame, plain: pl.DataFrame) -> Ads:
        roles, unknown = self.context.roles, np.full(len(rows), np.nan)
        days = in_days(rows[roles.time], self.unit).to_numpy() if roles.time else unknown
        prices = np.arcsinh(rows[roles.numbers[0]].to_numpy()) if roles.numbers else unknown
        titles, bodies = map(TokenIndex.transform, self.words, map(words, plain))
        return Ads(days, positions(self._sellers(rows), self.sellers), titles, bodies, prices)

    def _encode(
        self,
        rows: pl.DataFrame,
        plain: pl.DataFrame,
        ads: Ads,
        history: History,
        waits: Array,
        expected: Array,
    ) -> EncodedAds:
        roles, whole = self.context.roles, plain["title"] + " " + plain["body"]
        style = [style_features(texts(rows, roles, part)) for part in PARTS]
        topics = [f"topic {number}" for number in range(len(self.topics))]
        groups = {
            "style": pl.DataFrame(style[0] | style[1]),
            "depreciation": pl.DataFrame(depreciation_features(whole, ads.prices, expected)),
            "topics": pl.DataFrame(ads.words() @ self.topics.T, topics, orient="row"),
        }
        if roles.time:
            batches = [slice(i, i + BATCH_ROWS) for i in range(0, len(rows), BATCH_ROWS)]
            parts = [self._past(history, ads.take(batch), waits[batch]) for batch in batches]
            groups |= {name: pl.concat(pl.DataFrame(p[name]) for p in parts) for name in parts[0]}
        return EncodedAds(
            ads,
            whole.str.head(OPENING).alias("opening of the ad"),
            history.own(ads)[1] > 0,
            groups,
            one_hot(ads.sellers, len(self.sellers))[:, : self.trained_sellers],
            self._repeated_words(ads),
            linear_splines(ads.days, self.trend_knots),
        )

    def _repeated_words(self, ads: Ads) -> sparse.csr_array:
        vectors, pairs = _seller_words(ads)
        columns = positions(pl.Series(pairs), self.pairs)
        known, shape = columns >= 0, (len(ads.days), len(self.pairs))
        return tally(vectors.row[known], columns[known], shape, vectors.data[known])

    def _past(self, history: History, ads: Ads, waits: Array) -> dict[str, dict[str, Array]]:
        return {
            "activity": history_features.seller_features(history, ads),
            "reposts": history_features.repost_features(history, ads),
            "outcomes": history_features.outcome_features(history, ads, waits, self.base_rate),
            "market": history_features.market_features(history, ads),
        }


def _seller_words(ads: Ads) -> tuple[sparse.coo_array, Array]:
    """The ads' words, and a number for each pair of seller and word: negative with no seller."""
    vectors = ads.words().tocoo()
    return vectors, ads.sellers[vectors.row].astype(np.int64) * vectors.shape[1] + vectors.col

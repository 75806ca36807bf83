"""The price that an ad's words suggest, and the one that it quotes. No label is read."""

import numpy as np
import polars as pl
from sklearn.linear_model import Ridge

from features.ads.history import Ads
from features.arrays import Array
from features.splitters import Splitter

FOLDS = 4
AMOUNT = r"(?:\br|[$€£]) ?(?:[0-9]{1,3}(?:[ ,.][0-9]{3}){1,2}|[0-9]{3,8})\b"


class ExpectedPrice:
    """Ridge regression of the price on the words."""

    def fit_predict(self, ads: Ads) -> Array:
        """Out of fold, by seller, or a repost would give the ad's own price away."""
        rows, expected = np.arange(len(ads.days)), np.full(len(ads.days), np.nan)
        by_seller = Splitter(blocks=np.where(ads.sellers < 0, len(rows) + rows, ads.sellers))
        for train, valid in by_seller.partition(rows, None, FOLDS, seed=0):
            self._fit(ads.take(train))
            expected[valid] = self.predict(ads.take(valid))
        self._fit(ads)
        return expected

    def predict(self, ads: Ads) -> Array:
        if self.ridge is None:
            return np.full(len(ads.days), np.nan)
        return np.asarray(self.ridge.predict(ads.words()))

    def _fit(self, ads: Ads) -> None:
        priced = ads.take(np.flatnonzero(np.isfinite(ads.prices)))
        self.ridge: Ridge | None = None
        if (words := priced.words()).nnz:
            # Some sellers ask 1, or type a phone number.
            prices = np.clip(priced.prices, *np.quantile(priced.prices, [0.005, 0.995]))
            self.ridge = Ridge(1.5, solver="lsqr", tol=1e-2).fit(words, prices)


def depreciation_features(plain: pl.Series, price: Array, expected: Array) -> dict[str, pl.Series]:
    """Ads give no list price, but many quote one, or a model year. Prices are on a log scale."""
    digits = pl.element().str.replace_all("[^0-9]", "").cast(pl.Float64)
    quoted = plain.str.extract_all(AMOUNT).list.eval(digits).list.max()
    return {
        "quoted price against price": quoted.arcsinh() - pl.Series(price),
        "model year": plain.str.extract(r"\b(19[5-9][0-9]|20[0-9]{2})\b").cast(pl.Float64),
        "expected price": pl.Series(expected),
        "price against expected": pl.Series(price - expected),
    }

"""The price that an ad's words suggest, by ridge regression. No label is read."""

import numpy as np
from sklearn.linear_model import Ridge

from features.ads.history import Ads
from features.arrays import Array
from features.splitters import Splitter

FOLDS = 4


class ExpectedPrice:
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

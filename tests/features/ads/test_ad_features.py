import numpy as np
import polars as pl

from features.ads.prices import depreciation_features


def test_a_quoted_price_and_a_model_year():
    texts = pl.Series(["2018 model, was r20 000, now r5000", "$1,250.00 new", "gear 105"])
    prices = np.arcsinh([5000, 1250, 900])
    features = pl.DataFrame(depreciation_features(texts, prices, prices))
    expected = [[np.log(4), 2018], [0, np.nan], [np.nan, np.nan]]
    np.testing.assert_allclose(features[:, :2].to_numpy(), expected, atol=1e-6)

"""Models for regression contests whose test rows continue series."""

from models.base import Entry, serving

ENTRIES = {
    "naive": Entry("models.forecast.naive:Naive", "A series' last value, or its last season"),
    "additive": Entry(
        "models.forecast.additive:Additive",
        "A series' level and damped trend, shared seasonal terms and covariates",
    ),
    "lag-trees": Entry(
        "models.forecast.trees:LagTrees", "Gradient-boosted trees on a series' lags and windows"
    ),
    "forecast": Entry(
        "models.forecast.blend:Forecast",
        "A blend of naive, additive and lag-trees, chosen on earlier windows",
    ),
}
MODELS = serving(("regression",), ENTRIES)

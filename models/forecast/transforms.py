"""The scales on which series of different sizes become alike."""

import numpy as np

from features.arrays import Array
from features.series.panel import Panel
from features.series.windows import known_mean
from models.forecast.losses import RELATIVE, power

TRANSFORMS = ("log", "scale", "none")
MAX_NEGATIVE = 0.02  # the share of labels, such as returns, that a logarithm may take for 0
FLOOR = 0.1  # of a series' size: an offset keeps the logarithm's argument above this
MAX_GROWTH = 8.0  # of a logarithm, beyond the largest label's


def usable_transforms(panel: Panel) -> tuple[str, ...]:
    if panel.context.loss == "squared-log":
        return ("log",)
    return ("log", "scale") if np.mean(panel.y < 0) <= MAX_NEGATIVE else ("none", "scale")


class Transform:
    """`log` takes logarithms, and `scale` divides each series by its mean size."""

    def __init__(self, name: str, panel: Panel) -> None:
        self.name, values, loss = name, panel.matrix(), panel.context.loss
        least, self.largest = np.fmin.reduce(values, axis=1).clip(0), max(panel.y.max(), 1)
        sizes = known_mean(np.abs(values, out=values))
        self.sizes = panel.filled(np.where(sizes > 0, sizes, np.nan))
        self.sizes[self.sizes == 0] = 1
        self.offsets = np.nan_to_num(FLOOR * self.sizes - least).clip(0)
        # What an error on this scale costs in each series.
        costs = self.sizes if name != "none" else np.ones(len(sizes))
        if loss == "squared-log":
            self.offsets = np.ones(len(sizes))
        if loss in (*RELATIVE, "squared-log"):
            costs = costs / self.sizes
        self.weights = (costs / costs.mean()) ** power(loss)

    def forward(self, y: Array, series: Array) -> Array:
        if self.name == "log":
            return np.asarray(np.log(y.clip(0) + self.offsets[series]))
        return y / self.sizes[series] if self.name == "scale" else y

    def inverse(self, values: Array, series: Array) -> Array:
        if self.name == "log":
            bounded = values.clip(max=np.log(self.largest) + MAX_GROWTH)
            return np.asarray(np.exp(bounded) - self.offsets[series])
        return values * self.sizes[series] if self.name == "scale" else values

"""The scales on which numbers are learnt. Each takes and gives rows by targets."""

import numpy as np

from features.arrays import Array


class Scale:
    """The values as they are."""

    def __init__(self, values: Array) -> None:
        """Some scales learn from the training rows' values."""

    def forward(self, values: Array) -> Array:
        return values

    def inverse(self, scaled: Array) -> Array:
        return scaled


class Log1p(Scale):
    def forward(self, values: Array) -> Array:
        return np.asarray(np.log1p(values))

    def inverse(self, scaled: Array) -> Array:
        return np.asarray(np.expm1(scaled.clip(0, 700)))


class SignedLog(Scale):
    """A logarithm in any unit. Where there are zeros or negative values, it is linear near 0."""

    def __init__(self, values: Array) -> None:
        self.unit = small_size(values) / np.where((values > 0).all(axis=0), 100, 1)
        scaled = self.forward(values)
        # A linear model's extrapolation would grow exponentially.
        self.low = np.where((values < 0).any(axis=0), scaled.min(axis=0) - 2, 0)
        self.high = scaled.max(axis=0) + 2

    def forward(self, values: Array) -> Array:
        return np.asarray(np.arcsinh(values / self.unit))

    def inverse(self, scaled: Array) -> Array:
        return np.asarray(np.sinh(scaled.clip(self.low, self.high)) * self.unit)


class Ranks(Scale):
    """The share of the training rows below a value. The inverse keeps any order, with no ties."""

    def __init__(self, values: Array) -> None:
        self.knots = []
        for column in values.T:
            levels, counts = np.unique(column, return_counts=True)
            shares, reach = (np.cumsum(counts) - counts / 2) / len(column), 10 * np.ptp(levels)
            levels = np.r_[levels[0] - reach, levels, levels[-1] + reach]
            self.knots.append((levels, np.r_[-10, shares, 11]))

    def forward(self, values: Array) -> Array:
        pairs = zip(values.T, self.knots, strict=True)
        return np.column_stack([np.interp(column, *knots) for column, knots in pairs])

    def inverse(self, scaled: Array) -> Array:
        pairs = zip(scaled.T, self.knots, strict=True)
        return np.column_stack([np.interp(column, *knots[::-1]) for column, knots in pairs])


def small_size(values: Array) -> Array:
    """For each target, the size below which a hundredth of its values lie, zeros aside."""
    sizes = (np.abs(column[column != 0]) for column in values.T)
    return np.array([np.quantile(size, 0.01) if len(size) else 1.0 for size in sizes])

"""Rules that adjust predicted values, for the errors that no loss matches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from competition.core.metrics.decisions import SHARES, Gain
from competition.core.metrics.formulas import Scorer, dense
from features.arrays import Array
from features.tabular.numbers import sample
from models.predictions import Predictions

MAX_ROWS = 20_000  # that tune a rule
MIN_GAIN = 0.3  # of the error, over the square root of the number of rows


@dataclass(frozen=True)
class Adjustment:
    factor: Array | float = 1.0
    shift: Array | float = 0.0
    cut: Array | float = 0.0  # predictions of a smaller size become 0

    def __call__(self, predicted: Predictions) -> Array:
        values = dense(predicted).values
        return np.where(np.abs(values) < self.cut, 0.0, self.factor * values + self.shift)


def tune_values(gain: Gain, y: Array, predicted: Predictions) -> Adjustment:
    """The best cut if the truth has zeros, and then the best factor or shift. Or a constant."""
    rows = sample(np.arange(len(y)), MAX_ROWS)
    y, predicted = y[rows], predicted.take(rows)
    values = dense(predicted).values
    true = y.reshape(values.shape)

    def best(rules: list[Adjustment]) -> Adjustment:
        return rules[clearly_best([gain(y, rule(predicted)) for rule in rules], gain, y)]

    def quantiles(of: Array) -> list[Array]:
        return list(np.quantile(of, SHARES, axis=0))

    rule = Adjustment()
    if not true.all():
        rule = best([rule, *(Adjustment(cut=cut) for cut in quantiles(np.abs(values)))])
    ratios = np.divide(true, values, out=np.ones(true.shape), where=(values != 0) & (true != 0))
    factors = [replace(rule, factor=factor) for factor in quantiles(ratios)]
    shifts = [replace(rule, shift=shift) for shift in quantiles(true - values)]
    rule = best([rule, *factors, *shifts])
    return best([rule, Adjustment(0.0), *(Adjustment(0.0, value) for value in quantiles(true))])


def tune_error(
    formula: Callable[[Array, Array], Scorer], y: Array, predicted: Predictions
) -> Adjustment:
    """The same for a built-in error, by its formula for one target."""

    def gain(true: Array, values: Array) -> float:
        columns = zip(true.reshape(len(true), -1).T, values.reshape(len(true), -1).T, strict=True)
        return -sum(formula(*pair)(np.ones(len(true))) for pair in columns)

    return tune_values(gain, y, predicted)


def clearly_best(gains: Sequence[float], gain: Gain, y: Array) -> int:
    """The first, unless another wins more of what it lacks to a perfect score than chance would."""
    scores = np.nan_to_num(gains, nan=-np.inf, neginf=-np.inf).tolist()
    best, lacking = int(np.argmax(scores)), abs(gain(y, y) - scores[0])
    margin = MIN_GAIN / np.sqrt(len(y)) * lacking if np.isfinite(lacking) else 0
    return best if scores[best] - scores[0] > margin else 0

"""The labels of any task in one of two forms: classes, or standardised values."""

import numpy as np
import polars as pl
from scipy.special import softmax

from models.base import Context
from models.predictions import Array, ClassProbabilities, Predictions, Probabilities, Values

MAX_SUMMARY = 8  # columns that stand for the target in encodings, however many classes it has
MIN_PROBABILITY = 1e-6


class Classes:
    """Binary or multiclass labels. An estimate is a probability for each class that is present."""

    def __init__(self, y: pl.Series, context: Context) -> None:
        self.classes = context.classes if context.task == "multiclass" else None
        self.present, self.y = np.unique(y.to_numpy(), return_inverse=True)
        self.strata = self.y
        self.width = len(self.present)
        self.constant = np.bincount(self.y) / len(self.y)
        self.varies = self.width > 1

    def summary(self) -> Array:
        """A few columns that tell the classes apart: one-hot, or a random projection of it."""
        if self.width <= MAX_SUMMARY:
            columns = np.eye(self.width)[:, 1 if self.width == 2 else 0 :]
        else:
            columns = np.random.default_rng(0).normal(size=(self.width, MAX_SUMMARY))
        summary: Array = columns.astype(np.float32)[self.y]
        return summary

    def loss(self, estimate: Array, rows: Array) -> float:
        return float(-np.log(estimate[np.arange(len(rows)), self.y[rows]] + MIN_PROBABILITY).mean())

    def predictions(self, estimate: Array) -> Predictions:
        count = len(self.classes) if self.classes else 2
        # A class that no training row has is given the chance of half a row.
        proba = np.full((len(estimate), count), 0.5 / len(self.y) / max(count - self.width, 1))
        proba[:, self.present] = np.maximum(estimate, MIN_PROBABILITY)
        proba /= proba.sum(axis=1, keepdims=True)
        return (
            ClassProbabilities(proba, self.classes) if self.classes else Probabilities(proba[:, 1])
        )


class Numbers:
    """One or several targets, on the scale of the loss, with mean 0 and variance 1."""

    def __init__(self, y: pl.Series, context: Context) -> None:
        self.names = context.roles.targets
        self.logged, self.absolute = context.loss == "squared-log", context.loss == "absolute"
        values = y.to_numpy().astype(np.float64).reshape(len(y), -1)
        values = np.log1p(values) if self.logged else values
        # Dividing by a power of two is exact, and keeps the squares of extreme values finite.
        self.exponent = np.frexp(np.abs(values).max(axis=0))[1]
        values = np.ldexp(values, -self.exponent)
        self.varies = bool(np.ptp(values, axis=0).any())
        self.mean, self.deviation = values.mean(axis=0), values.std(axis=0)
        self.y = (values - self.mean) / np.where(self.deviation > 0, self.deviation, 1)
        self.width = self.y.shape[1]
        self.constant = np.median(self.y, axis=0) if self.absolute else np.zeros(self.width)
        self.strata: Array | None = None

    def summary(self) -> Array:
        return np.array(self.y[:, :MAX_SUMMARY], np.float32)

    def loss(self, estimate: Array, rows: Array) -> float:
        errors = estimate - self.y[rows]
        return float(np.mean(np.abs(errors) if self.absolute else errors**2))

    def values(self, estimate: Array) -> Array:
        with np.errstate(over="ignore"):
            values = np.ldexp(estimate * self.deviation + self.mean, self.exponent)
            finite: Array = np.nan_to_num(np.expm1(values.clip(min=0)) if self.logged else values)
        return finite

    def predictions(self, estimate: Array) -> Predictions:
        return Values(self.values(estimate), self.names)


class OrderedClasses(Numbers):
    """Ordered classes, learnt by regression on their index."""

    def __init__(self, y: pl.Series, context: Context) -> None:
        super().__init__(y, context)
        self.classes, self.strata = context.classes, y.to_numpy()
        self.counts = np.bincount(self.strata, minlength=len(self.classes))

    def predictions(self, estimate: Array) -> Predictions:
        """The class shares, tilted until the expected index is the estimate."""
        index = np.arange(len(self.classes))
        prior = np.log(self.counts + 0.5 / len(index))
        tilts = np.sinh(np.linspace(-3.5, 3.5, 2001))
        means = softmax(prior + np.outer(tilts, index), axis=1) @ index
        tilt = np.interp(self.values(estimate)[:, 0], means, tilts)
        return ClassProbabilities(softmax(prior + np.outer(tilt, index), axis=1), self.classes)


Target = Classes | Numbers


def make_target(y: pl.Series, context: Context, ordinal: bool = True) -> Target:
    if context.task == "regression":
        return Numbers(y, context)
    if ordinal and context.task == "multiclass" and context.loss == "ordinal":
        return OrderedClasses(y, context)
    return Classes(y, context)

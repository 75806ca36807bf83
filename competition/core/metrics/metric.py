"""What a metric needs from predictions, and how it scores them over folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, TypeVar, runtime_checkable

import numpy as np
import polars as pl

from competition.core.metrics.averaging import SCALES, Scale, vote
from competition.core.metrics.decisions import Rule, draw_labels
from competition.core.metrics.formulas import Formula, Gain, Scorer, dense
from competition.core.validation import Validation, file_order
from features.arrays import Array
from features.context import Loss
from features.weights import resample, rescaled, take
from models.predictions import Dense, Predictions, concat, mean

Needs = Literal["probability", "label", "ranking", "value"]
P = TypeVar("P", bound=Predictions)
DRAWS_PER_ROW = 3  # in the resample of weighted rows that tunes a rule


@runtime_checkable
class WeightedFormula(Protocol):
    """A formula that takes the rows' weights as given, apart from a resample's counts."""

    def weighted(self, y: pl.Series, predictions: Predictions, weights: Array) -> Scorer: ...


@dataclass(frozen=True)
class Metric:
    name: str
    formula: Formula
    needs: Needs
    greater_is_better: bool = True
    bounds: tuple[float, float] = (0, 1)
    k: int | None = None  # how many answers of a row count
    gain: Gain | None = None  # what each of those earns if it is right
    loss: Loss = "log"  # what models should learn with
    other_losses: tuple[Loss, ...] = ()  # for numbers: a fit takes one that does clearly better
    skips_zeros: bool = False  # rows whose truth is 0 are not scored, so none is learnt from
    # It compares rows with each other, so rows that different models predicted must stay apart.
    within_fold: bool = False
    tune: Callable[[Array, Predictions], Rule] | None = None
    source: str = ""  # a fingerprint of the code, for a user's own metric

    @property
    def sign(self) -> int:
        """1 if a higher score is better, and otherwise -1."""
        return 1 if self.greater_is_better else -1

    def score(
        self,
        y: pl.Series,
        predictions: Predictions,
        fold: Array | None = None,
        weights: Array | None = None,
    ) -> float:
        if len(y) != len(predictions):
            raise ValueError(f"{len(predictions)} predictions for {len(y)} rows")
        return self.scorer(y, predictions, fold, weights)(np.ones(len(y)))

    def scorer(
        self,
        y: pl.Series,
        predictions: Predictions,
        fold: Array | None = None,
        weights: Array | None = None,
    ) -> Scorer:
        """The score as a function of how often each row counts, on top of its weight.

        Within folds, the score is the mean of those in which it is defined, by their total weights.
        """
        if fold is None or not self.within_fold:
            return self._pooled(y, predictions, weights)
        parts = [np.flatnonzero(fold == i) for i in np.unique(fold)]
        scorers = [
            (rows, self._pooled(y[rows], predictions.take(rows), take(weights, rows)))
            for rows in parts
        ]
        shares = np.ones(len(y)) if weights is None else rescaled(weights)
        totals = [shares[rows].sum() for rows in parts]

        def over_folds(counts: Array) -> float:
            scores = np.array([scorer(counts[rows]) for rows, scorer in scorers])
            sizes = np.where(np.isnan(scores), 0, totals)
            return float(np.nansum(scores * sizes) / sizes.sum()) if sizes.any() else np.nan

        return over_folds

    def _pooled(self, y: pl.Series, predictions: Predictions, weights: Array | None) -> Scorer:
        """Rows of weight 0 never reach the formula, so nothing in them can change the score."""
        if weights is None:
            return self.formula(y, predictions)
        if not len(rows := np.flatnonzero(weights)):
            return lambda counts: np.nan
        y, predictions, weights = y[rows], predictions.take(rows), weights[rows]
        if isinstance(self.formula, WeightedFormula):
            scorer, factors = self.formula.weighted(y, predictions, weights), np.ones(len(rows))
        else:
            scorer, factors = self.formula(y, predictions), rescaled(weights)
        return lambda counts: scorer(counts[rows] * factors)

    def decide(
        self, predictions: Predictions, y: pl.Series, oof: Predictions, weights: Array | None = None
    ) -> Predictions:
        """The predictions as submitted: by a rule tuned on `oof`, if the metric has one.

        With no rows to tune on, the rule is tuned on labels drawn from the predictions themselves.
        Weighted rows are resampled by their weights, so no rule needs to know of them.
        """
        if self.tune is None:
            return predictions
        if weights is not None and weights.any():
            rows = resample(weights, DRAWS_PER_ROW * len(y))
            y, oof = y[rows], oof.take(rows)
        if y.is_empty():
            if self.needs == "value":
                return predictions
            y, oof = draw_labels(predictions)
        labels = self.tune(y.to_numpy(), oof)(predictions)
        return dense(predictions).with_values(dense(predictions).perfect(pl.Series(labels)))

    def decide_oof(self, validation: Validation, oof: Predictions) -> Predictions:
        """The same for out-of-fold predictions. Each fold's rule is tuned on other folds."""
        if self.tune is None:
            return oof
        y, weights = validation.y, validation.weights
        parts = [
            self.decide(oof.take(valid), y[train], oof.take(train), take(weights, train))
            for train, valid in validation.meta_folds()
        ]
        return concat(parts).take(file_order(validation.fold))

    def cv_score(self, validation: Validation, oof: Predictions) -> float:
        return self.score_on(validation, self.decide_oof(validation, oof))

    def score_on(self, validation: Validation, predictions: Predictions) -> float:
        """The score of predictions as they are, with no rule tuned."""
        return self.score(validation.y, predictions, validation.fold, validation.weights)

    def scorer_on(self, validation: Validation, predictions: Predictions) -> Scorer:
        return self.scorer(validation.y, predictions, validation.fold, validation.weights)

    @property
    def scale(self) -> Scale | None:
        """That on which values are compared and averaged, if it is not their own."""
        return SCALES.get(self.loss)

    @property
    def learning(self) -> str:
        """Equal for metrics under which a model makes the same predictions."""
        return f"for {self.name} {self.source}" if self.other_losses else self.loss

    def to_scale(self, predictions: P) -> P:
        if self.scale is None:
            return predictions
        assert isinstance(predictions, Dense)
        return predictions.with_values(self.scale.forward(predictions.values))

    def from_scale(self, predictions: P) -> P:
        if self.scale is None:
            return predictions
        assert isinstance(predictions, Dense)
        return predictions.with_values(self.scale.inverse(predictions.values))

    def mean(
        self, parts: Sequence[Predictions], weights: Sequence[float] | None = None
    ) -> Predictions:
        if len(parts) == 1:
            return parts[0]
        averaged = self.from_scale(mean([self.to_scale(part) for part in parts], weights))
        if "mode" not in self.other_losses:
            return averaged
        values = np.array([dense(part).values for part in parts])
        return dense(averaged).with_values(vote(values, weights, dense(averaged).values))

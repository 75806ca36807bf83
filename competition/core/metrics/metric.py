"""What a metric needs from predictions, and how it scores them over folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np
import polars as pl

from competition.core.metrics.decisions import Rule, draw_labels
from competition.core.metrics.formulas import Formula, Scorer, dense
from competition.core.validation import Validation, file_order
from features.arrays import Array
from features.context import Loss
from models.predictions import Dense, Predictions, concat, mean

Needs = Literal["probability", "label", "ranking", "value"]
P = TypeVar("P", bound=Predictions)


@dataclass(frozen=True)
class Metric:
    name: str
    formula: Formula
    needs: Needs
    greater_is_better: bool = True
    bounds: tuple[float, float] = (0, 1)
    k: int | None = None  # how many answers of a row count
    loss: Loss = "log"  # what models should learn with
    # It compares rows with each other, so rows that different models predicted must stay apart.
    within_fold: bool = False
    tune: Callable[[Array, Predictions], Rule] | None = None
    source: str = ""  # a fingerprint of the code, for a user's own metric

    @property
    def sign(self) -> int:
        """1 if a higher score is better, and otherwise -1."""
        return 1 if self.greater_is_better else -1

    def score(self, y: pl.Series, predictions: Predictions, fold: Array | None = None) -> float:
        if len(y) != len(predictions):
            raise ValueError(f"{len(predictions)} predictions for {len(y)} rows")
        return self.scorer(y, predictions, fold)(np.ones(len(y)))

    def scorer(self, y: pl.Series, predictions: Predictions, fold: Array | None = None) -> Scorer:
        """Within folds, the score is the mean of those in which it is defined, by their sizes."""
        if fold is None or not self.within_fold:
            return self.formula(y, predictions)
        parts = [np.flatnonzero(fold == i) for i in np.unique(fold)]
        scorers = [(rows, self.formula(y[rows], predictions.take(rows))) for rows in parts]

        def over_folds(weights: Array) -> float:
            scores = np.array([scorer(weights[rows]) for rows, scorer in scorers])
            sizes = np.where(np.isnan(scores), 0, [len(rows) for rows in parts])
            return float(np.nansum(scores * sizes) / sizes.sum()) if sizes.any() else np.nan

        return over_folds

    def decide(self, predictions: Predictions, y: pl.Series, oof: Predictions) -> Predictions:
        """The predictions as submitted: by a rule tuned on `oof`, if the metric has one.

        With no rows to tune on, the rule is tuned on labels drawn from the predictions themselves.
        """
        if self.tune is None:
            return predictions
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
        parts = [
            self.decide(oof.take(valid), validation.y[train], oof.take(train))
            for train, valid in validation.meta_folds()
        ]
        return concat(parts).take(file_order(validation.fold))

    def cv_score(self, validation: Validation, oof: Predictions) -> float:
        return self.score(validation.y, self.decide_oof(validation, oof), validation.fold)

    def to_scale(self, predictions: P) -> P:
        """Predictions on the scale on which the metric measures errors, and means are taken."""
        if self.loss != "squared-log":
            return predictions
        assert isinstance(predictions, Dense)
        return predictions.with_values(np.log1p(np.maximum(predictions.values, 0)))

    def from_scale(self, predictions: P) -> P:
        if self.loss != "squared-log":
            return predictions
        assert isinstance(predictions, Dense)
        return predictions.with_values(np.expm1(predictions.values))

    def mean(
        self, parts: Sequence[Predictions], weights: Sequence[float] | None = None
    ) -> Predictions:
        if len(parts) == 1:
            return parts[0]
        return self.from_scale(mean([self.to_scale(part) for part in parts], weights))

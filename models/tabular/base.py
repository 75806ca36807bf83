"""What the models for tables share: each names its features, and supplies only the method."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Generic, Protocol, Self, TypeVar

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from features.arrays import Array
from features.context import Context, Frame, as_labels, as_rows
from features.splitters import FOLDS
from models.base import Model
from models.params import param
from models.predictions import Predictions
from models.tabular.embeddings import Embeddings
from models.tabular.sentence_models import SentenceModel
from models.tabular.table_choice import with_useful_tables
from models.tabular.targets import make_target
from models.tabular.text_inputs import useful_pairs
from models.tabular.training import Training

X = TypeVar("X")
X_co = TypeVar("X_co", covariant=True)
VECTOR_SECONDS = 3e-5  # to learn from a row's embeddings


def pairs_param() -> int:
    return param(24, "The most pairs of columns to target-encode", ge=0, search=(0, 40))


def formulas_param() -> int:
    return param(6, "The most sums, differences, products and ratios", ge=0, search=(0, 12))


def encode_numbers_param() -> bool:
    return param(False, "Also target-encode numbers whose values recur", search=(False, True))


def subsets_param() -> int:
    return param(0, "The most random subsets of columns to target-encode and count", ge=0)


def digits_param() -> bool:
    text = "Also give the digits and counts of numbers whose values recur"
    return param(False, text, search=(False, True))


def shares_param() -> bool:
    return param(False, "Also give how the levels of pairs of columns occur together")


def embeddings_param() -> str:
    return param("", "A pretrained text model: a name at Hugging Face, or a folder (extra text)")


class Features(Protocol[X_co]):
    """Some feature steps, and the way in which their columns are put together."""

    def fit_transform(self, training: Training) -> X_co: ...

    def transform(self, rows: pl.DataFrame) -> X_co: ...


@dataclass
class TabularModel(Model, Generic[X]):
    """Serves binary, multiclass and regression contests. With nothing to learn, it is constant."""

    uses_loss = any_loss = True
    embeddings = ""  # a model that can read them declares this with `embeddings_param`

    def fit(self, rows: Frame, y: ArrayLike, context: Context | None = None) -> Self:
        """Learn from a pandas or polars frame.

        Args:
            rows: The features.
            y: The labels. With a context, classes are given as codes.
            context: The contest's. Without it, types give the columns' roles and the task.
        """
        rows, labels = as_rows(rows), as_labels(y, len(rows))
        context = context or Context.of(rows)
        self.target, self.has_signal = make_target(labels, context, context.weights_of(rows)), False
        if self.target.varies:
            self.features, training = self._features(), Training(rows, labels, self.target, context)
            if context.origins:
                training = replace(training, context=with_useful_tables(training))
            self.has_signal = self._fit(self.features.fit_transform(training), training)
        return self

    def predict(self, rows: Frame) -> Predictions:
        """The probabilities or values for a frame with the same columns."""
        if self.has_signal and len(rows):
            return self.target.predictions(self._estimate(self.features.transform(as_rows(rows))))
        return self.target.predictions(np.tile(self.target.prior, (len(rows), 1)))

    def uses_weights(self) -> bool:
        return True

    def source(self) -> str:
        return SentenceModel(self.embeddings).digest if self.embeddings else ""

    def _embedding_seconds(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        """The texts are embedded once for all folds, so a fit bears a part of that."""
        if not self.embeddings:
            return 0.0
        step = Embeddings(self.embeddings, useful_pairs(rows, y.to_numpy(), context))
        every = rows if context.every_row is None else context.every_row
        return step.seconds(every, context) / FOLDS + VECTOR_SECONDS * len(rows)

    @abstractmethod
    def _features(self) -> Features[X]: ...

    @abstractmethod
    def _fit(self, x: X, training: Training) -> bool:
        """Learn, and say whether there was any feature to learn from."""

    @abstractmethod
    def _estimate(self, x: X) -> Array:
        """The target's estimates: a column for each of its outputs."""


@dataclass
class Baseline(Model):
    """The class shares, or the mean on the loss's scale, or the median for absolute error.

    Example:
        >>> rows = pl.DataFrame({"size": [1, 2, 3]})
        >>> Baseline().fit(rows, y=[1.0, 2.0, 6.0]).predict(rows[:1]).values.tolist()
        [[3.0]]
    """

    uses_loss = True

    def fit(self, rows: Frame, y: ArrayLike, context: Context | None = None) -> Self:
        rows = as_rows(rows)
        context = context or Context.of(rows)
        context = replace(context, loss="log") if context.classes else context
        self.target = make_target(as_labels(y, len(rows)), context, context.weights_of(rows))
        return self

    def uses_weights(self) -> bool:
        return True

    def predict(self, rows: Frame) -> Predictions:
        return self.target.predictions(self.target.prior[None]).take(np.zeros(len(rows), int))

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        return 1e-7 * len(rows)

"""Feature steps: transformers whose results all models, seeds and trials share.

A step is a dataclass of its parameters. Its results are cached under its class, its parameters and
the content of all its inputs, so a model just calls `fit_transform` and `transform`. The results
may be shared, and so must not be changed in place.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass, fields
from typing import ClassVar, Generic, Self, TypeVar, cast

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from features.arrays import Array
from features.context import Context, Frame, as_labels, as_rows
from features.roles import ROW

Output = TypeVar("Output")
T = TypeVar("T")


@dataclass
class Step(ABC, Generic[Output]):
    """What the two kinds of step have in common."""

    @abstractmethod
    def transform(self, rows: Frame) -> Output:
        """The features of some rows, by what was learnt."""

    def get_params(self, deep: bool = True) -> dict[str, object]:
        """For scikit-learn's `clone`, and so its pipelines and cross-validation."""
        return {declared.name: getattr(self, declared.name) for declared in fields(self)}

    def _start(self, rows: pl.DataFrame, context: Context | None) -> Context:
        self.context = context or Context.of(rows)
        self._fit_inputs(rows)
        return self.context

    def _fit_inputs(self, rows: pl.DataFrame) -> None:
        """Fit the steps that this one reads. They are cached apart from it."""

    def _identity(self) -> Hashable:
        """The step's code and parameters."""
        return type(self), tuple(self.get_params().values())

    def _fit_once(self, fit: Callable[[], T], key: Hashable, pin: Hashable = None) -> T:
        """Call `fit`, or take the fitted attributes of an equal step that did."""

        def fitted() -> tuple[T, dict[str, object]]:
            result, learnt = fit(), vars(self).items()
            return result, {k: v for k, v in learnt if not isinstance(v, Step | Context)}

        result, attributes = self.context.cache.get(key, fitted, pin)
        vars(self).update(attributes)
        return result


@dataclass
class DataStep(Step[Output]):
    """A step without labels. It runs once for the data, on its training and unlabelled rows.

    Under the time split it learns from each fold's training rows alone, so that no later row
    changes a prediction.
    """

    row_wise: ClassVar[bool] = False  # whether a row's features depend on no other row
    pinned: ClassVar[bool] = False  # whether other steps read it, so that it must stay cached

    def fit(self, rows: Frame, y: ArrayLike | None = None, context: Context | None = None) -> Self:
        """Learn from a pandas or polars frame. Without a context, types give the columns' roles."""
        training = as_rows(rows)
        parts, context = [training], self._start(training, context)
        if len(context.unlabelled) and (self.row_wise or not context.splitter.forward):
            parts.append(context.unlabelled)
        # A sum does not depend on which of the rows this fold trains on.
        content = sum(int(context.cache.row_hashes(part).sum()) for part in parts) % 2**64

        def fit() -> None:
            every = context.every_row  # already in order, which saves a copy of a large table
            if every is None or int(context.cache.row_hashes(every).sum()) != content:
                every = pl.concat([part.select(training.columns) for part in parts]).sort(ROW)
            self._rows, self._hashes = every[ROW].to_numpy(), context.cache.row_hashes(every)
            self.whole = self._fit_transform(every)

        inputs = tuple(step._identity() for step in vars(self).values() if isinstance(step, Step))
        key = self._identity(), inputs, context.roles, str(training.schema), content
        self._fit_once(fit, key, pin=type(self) if self.pinned else None)
        return self

    def fit_transform(
        self, rows: Frame, y: ArrayLike | None = None, context: Context | None = None
    ) -> Output:
        return self.fit(rows, y, context).transform(rows)

    def transform(self, rows: Frame) -> Output:
        rows = as_rows(rows)
        at = np.searchsorted(self._rows, rows[ROW].to_numpy()).clip(max=len(self._rows) - 1)
        if np.array_equal(self._hashes[at], self.context.cache.row_hashes(rows)):
            return self._take(at)
        return self._transform(rows)

    @abstractmethod
    def _fit_transform(self, rows: pl.DataFrame) -> Output: ...

    @abstractmethod
    def _transform(self, rows: pl.DataFrame) -> Output: ...

    def _take(self, rows: Array) -> Output:
        """Those rows of `whole`, the output for all the rows that it learnt from."""
        return cast(Output, cast(Array, self.whole)[rows])


@dataclass
class FoldStep(Step[Output]):
    """A step with labels. It runs once for each fold. Training rows get out-of-fold values."""

    uses_seed: ClassVar[bool] = False  # if so, seeds do not share its results

    def fit(self, rows: Frame, y: ArrayLike, context: Context | None = None) -> Self:
        self.fit_transform(rows, y, context)
        return self

    def fit_transform(
        self, rows: Frame, y: ArrayLike, context: Context | None = None, strata: Array | None = None
    ) -> Output:
        """Learn from the training rows, and give their features.

        Args:
            rows: A pandas or polars frame.
            y: The rows' labels.
            context: The contest's roles, split and other rows. Without it, types give the
                columns' roles, and inner folds are random.
            strata: Class codes to stratify the inner folds by.
        """
        training, labels = as_rows(rows), as_labels(y, len(rows))
        context = self._start(training, context)
        content = map(context.cache.digest, (training, labels, strata, context.unlabelled))
        self._inputs = *content, context.key(), context.seed if self.uses_seed else None
        key = self._identity(), self._inputs
        return self._fit_once(lambda: self._fit_transform(training, labels, strata), key)

    def transform(self, rows: Frame) -> Output:
        asked, cache = as_rows(rows), self.context.cache
        key = self._identity(), self._inputs, cache.digest(asked)
        return cache.get(key, lambda: self._transform(asked))

    def _shared(self, name: Hashable, make: Callable[[], T]) -> T:
        """A part of the work that does not depend on the step's parameters."""
        return self.context.cache.get((type(self), name, self._inputs), make)

    @abstractmethod
    def _fit_transform(self, rows: pl.DataFrame, y: Array, strata: Array | None) -> Output: ...

    @abstractmethod
    def _transform(self, rows: pl.DataFrame) -> Output: ...


def label_columns(y: Array) -> Array:
    """Labels as float32 columns. Words get one for each class, or a single one for two."""
    if y.dtype.kind not in "biuf":
        classes = np.unique(y)
        y = y[:, None] == (classes[1:] if len(classes) == 2 else classes)
    return y.reshape(len(y), -1).astype(np.float32, copy=False)

"""From predictions to a submission's columns, and back."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Generic, TypeVar

import numpy as np
import polars as pl

from competition.core.contest import Contest
from competition.core.dataset import Dataset
from competition.core.metrics.formulas import dense
from competition.core.submission_format import Cells, SubmissionFormat
from features.context import Context
from models.predictions import Predictions

P = TypeVar("P", bound=Predictions)


class Submissions(ABC, Generic[P]):
    @abstractmethod
    def format(
        self, contest: Contest, classes: tuple[str, ...], sample: pl.DataFrame | None
    ) -> SubmissionFormat: ...

    def imported_format(
        self, table: pl.DataFrame, column: str, format: SubmissionFormat
    ) -> SubmissionFormat:
        """How to read predictions made elsewhere. A single column of them is `column`."""
        return replace(format, columns=(column,))

    @abstractmethod
    def baseline(self, y: pl.Series, rows: int, context: Context) -> P:
        """The same prediction for so many rows, such as a sample submission holds."""

    @abstractmethod
    def write(self, predictions: P, format: SubmissionFormat) -> list[pl.Series]:
        """The format's predicted columns."""

    @abstractmethod
    def read(self, columns: Sequence[Cells], format: SubmissionFormat, y: pl.Series) -> P:
        """The reverse, refusing what a host would misread. `y` holds some true targets."""

    def review(self, cells: Cells, predictions: P, data: Dataset) -> list[str]:
        """Remarks on a well-formed file, in the light of the contest's data."""
        values = dense(predictions).values
        if len(values) > 1 and np.all(values == values[0]):
            return ["Every row has the same prediction."]
        return []

    def review_against_answers(self, predictions: P, y: pl.Series) -> list[str]:
        """The same where only a host's answers are at hand."""
        return []

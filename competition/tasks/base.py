"""The questions that each kind of contest answers in its own way."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import polars as pl

from competition.core.dataset import Dataset
from models.errors import InputError
from models.predictions import Predictions


@dataclass(frozen=True)
class Cells:
    """The predicted column of a file, as text, with each cell's line."""

    path: Path
    text: pl.Series
    lines: pl.Series

    def refuse(self, wrong: pl.Series, cause: str) -> None:
        """Raise at the first wrong cell, if any. `cause` may show the cell as {}."""
        if wrong.any():
            at = int(wrong.arg_true()[0])
            shown = repr(self.text[at][:60])
            raise InputError(f"{self.path}, line {self.lines[at]}: {cause.replace('{}', shown)}")


class Task(ABC):
    target_kind: Literal["item", "label"]
    secondary_metrics: tuple[str, ...] = ()

    @abstractmethod
    def write_cells(self, predictions: Any, k: int) -> pl.Series:
        """A submission's predicted column."""

    @abstractmethod
    def read_cells(self, cells: Cells, k: int, known: pl.Series) -> Predictions:
        """The reverse, refusing what a host would misread. `known` holds some true labels."""

    @abstractmethod
    def review(self, cells: Cells, predictions: Any, data: Dataset) -> list[str]:
        """Remarks on a well-formed file, in the light of the contest's data."""

    def slice_keys(self, data: Dataset) -> dict[str, pl.Series]:
        """Values by which a scored row is either seen or unseen in its training rows."""
        group = data.contest.roles.group
        return {group: data.train[group]} if group else {}

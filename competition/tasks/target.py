"""From the target's cells to y."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import polars as pl

from competition.core.contest import Contest
from competition.core.metrics.metric import Needs
from competition.readers.columns import Kind
from features.arrays import Array

Place = Callable[[int], str]  # from a row to its file and line, for messages


class Target(ABC):
    kind: Kind
    several = False  # whether it may be several columns
    custom_metric_forms: tuple[Needs, ...] = ()  # what `y_pred` may hold, the richest first

    def find_classes(
        self, cells: pl.Series, contest: Contest, sample: pl.DataFrame | None, place: Place
    ) -> tuple[str, ...]:
        """The labels that class codes will stand for, if the task has classes."""
        return ()

    @abstractmethod
    def parse(
        self, columns: pl.DataFrame, contest: Contest, classes: tuple[str, ...], place: Place
    ) -> pl.Series:
        """y, from the target's columns as they were read."""

    def settle(
        self, contest: Contest, y: pl.Series, classes: tuple[str, ...], sample: pl.DataFrame | None
    ) -> Contest:
        """The contest once its labels are known. Ask about anything that they leave open."""
        return contest

    def strata(self, y: pl.Series) -> Array | None:
        """Labels to stratify the folds by."""
        return None

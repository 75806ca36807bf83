"""A kind of contest, put together from a few parts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic

import numpy as np
import polars as pl

from competition.core.contest import Contest
from competition.core.dataset import Dataset
from competition.core.metrics import Metric
from competition.core.metrics.metric import Needs
from competition.core.submission_format import SubmissionFormat
from competition.readers.cells import BadCell
from competition.readers.columns import Kind
from competition.tasks.detection import Detection
from competition.tasks.diagnostics import Diagnostics
from competition.tasks.estimators import Estimators
from competition.tasks.submissions import P, Submissions
from features.arrays import Array
from features.roles import Roles
from models.errors import InputError
from models.tabular.portfolio import default_model

Place = Callable[[int], str]  # from a row to its file and line, for messages
FEATURE_KEYS = ("text", "numbers", "categories", "dates")
PROSE_BYTES = 50  # in a row


class Target:
    """From the target's cells to y. `find_classes` and `parse` report a fault with `refuse`."""

    kind: Kind
    several = False  # whether it may be several columns
    empty = False  # whether a cell may be empty
    custom_metric_forms: tuple[Needs, ...] = ()  # what `y_pred` may hold, the richest first

    def read(
        self, columns: pl.DataFrame, contest: Contest, sample: pl.DataFrame | None, place: Place
    ) -> tuple[pl.Series, tuple[str, ...]]:
        """y, and the classes that it has codes for."""
        try:
            classes = self.find_classes(columns.to_series(), contest, sample)
            return self.parse(columns, contest, classes), classes
        except BadCell as bad:
            raise InputError(f"{place(bad.row)}: {bad}") from None

    def find_classes(
        self, cells: pl.Series, contest: Contest, sample: pl.DataFrame | None
    ) -> tuple[str, ...]:
        """The labels that class codes will stand for, if the task has classes."""
        return ()

    def parse(self, columns: pl.DataFrame, contest: Contest, classes: tuple[str, ...]) -> pl.Series:
        """y, from the target's columns as they were read."""
        return columns.to_series()

    def settle(
        self,
        contest: Contest,
        y: pl.Series,
        classes: tuple[str, ...],
        sample: pl.DataFrame | None,
        has_test: bool = True,
    ) -> Contest:
        """The contest once its labels are known. Ask about anything that they leave open."""
        if contest.custom_metric is None:
            return contest
        return replace(contest, custom_metric=self.complete_metric(contest, y, classes, sample))

    def complete_metric(
        self, contest: Contest, y: pl.Series, classes: tuple[str, ...], sample: pl.DataFrame | None
    ) -> Metric:
        """The user's own metric, with its direction, its loss and what it is to be given."""
        return contest.find_metric()

    def strata(self, y: pl.Series) -> Array | None:
        """Labels to stratify the folds by."""
        return None

    def class_sizes(self, y: pl.Series) -> Array:
        """How many rows have each class, if the task has classes."""
        return np.bincount(y.to_numpy())

    def plain(self, y: pl.Series, format: SubmissionFormat) -> Sequence[object]:
        """y as JSON values that stay the same whichever other classes are known."""
        values, classes = y.to_list(), format.labels
        return [classes[code] for code in values] if len(classes) > 2 else values


class Defaults:
    """The models and the split where the user names none. These suit a table."""

    portfolio = "models.tabular.portfolio:portfolio"  # what `auto` tries
    baseline_model = "baseline"

    def model(self, roles: Roles, classes: int = 0) -> str:
        return default_model(roles, classes)

    def bagging(self, data: Dataset) -> bool:
        """True: average the fold models. False: refit on all rows, which suits long text."""
        lengths = (data.train[name].str.len_bytes().sum() for name in data.contest.roles.text)
        return sum(lengths) < PROSE_BYTES * len(data.train)

    def split(self, roles: Roles) -> str:
        return "time" if roles.time else "random"


@dataclass(frozen=True)
class Task(Generic[P]):
    """P is the kind of predictions that its models make."""

    metrics: tuple[str, ...]  # the default first; "map@k" stands for any k
    target: Target
    submissions: Submissions[P]
    estimators: Estimators
    detection: Detection = field(default_factory=Detection)
    diagnostics: Diagnostics[P] = field(default_factory=Diagnostics)
    defaults: Defaults = field(default_factory=Defaults)
    secondary_metrics: tuple[str, ...] = ()  # shown beside the contest's own
    required_keys: tuple[str, ...] = ("target",)  # of contest.toml
    optional_keys: tuple[str, ...] = FEATURE_KEYS
    reads_log: bool = False  # whether the rows are made from a log of users and items

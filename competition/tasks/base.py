"""The questions that each kind of contest answers in its own way."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

import numpy as np
import polars as pl

from competition.core.contest import Contest
from competition.core.dataset import Dataset
from competition.core.metrics import Metric
from competition.core.metrics.metric import Needs
from competition.core.parallel import cores
from competition.core.submission_format import Cells, SubmissionFormat
from competition.readers.columns import Kind
from competition.tasks.detection import Suitability, TargetClues
from competition.tasks.diagnostics import Figure
from competition.tasks.leaks import LeakScore, single_column_accuracy
from models.base import Context
from models.predictions import Array, Predictions
from models.roles import Roles
from models.tabular.portfolio import default_model

Place = Callable[[int], str]  # from a row to its file and line, for messages
FEATURE_KEYS = ("text", "numbers", "categories", "dates")
WORST_ROWS = 12
PROSE_BYTES = 50  # in a row


class Task(ABC):
    """The defaults are those of a table contest."""

    # contest.toml

    metrics: tuple[str, ...]  # the default first; "map@k" stands for any k
    secondary_metrics: tuple[str, ...] = ()  # shown beside the contest's own
    required_keys: tuple[str, ...] = ("target",)
    optional_keys: tuple[str, ...] = FEATURE_KEYS
    several_targets = False
    portfolio = "models.tabular.portfolio:portfolio"  # what `auto` tries
    baseline_model = "baseline"

    def default_model(self, roles: Roles, classes: int = 0) -> str:
        return default_model(roles, classes)

    def bagging(self, data: Dataset) -> bool:
        """Whether the mean of the folds' models beats a fit on all rows, which prose needs."""
        lengths = (data.train[name].str.len_bytes().sum() for name in data.contest.roles.text)
        return sum(lengths) < PROSE_BYTES * len(data.train)

    def default_split(self, roles: Roles) -> str:
        return "time" if roles.time else "random"

    # podium init

    def detect(self, target: TargetClues) -> Suitability:
        """Of the tasks that have the user's metric, the one that fits best is taken."""
        return Suitability.NONE

    def infer_metric(self, target: TargetClues) -> str:
        """The metric that the sample submission's form suggests."""
        return self.metrics[0]

    def infer_keys(self, target: TargetClues, metric: str) -> dict[str, str | list[str]]:
        """Keys of the task's own."""
        return {}

    def leak_score(self, column: pl.Series, target: pl.Series, kind: Kind) -> LeakScore:
        """How well one column predicts the target, which is text as in the file."""
        return single_column_accuracy(column, target)

    # The target

    target_kind: Kind

    def find_classes(
        self, cells: pl.Series, contest: Contest, sample: pl.DataFrame | None, place: Place
    ) -> tuple[str, ...]:
        """The labels that class codes will stand for, if the task has classes."""
        return ()

    @abstractmethod
    def parse_target(
        self, columns: pl.DataFrame, contest: Contest, classes: tuple[str, ...], place: Place
    ) -> pl.Series:
        """y, from the target's columns as they were read."""

    def strata(self, y: pl.Series) -> Array | None:
        """What each fold should hold a like share of. A model needs two of them to learn."""
        return None

    def slice_keys(self, data: Dataset) -> dict[str, pl.Series]:
        """Values by which a scored row is either seen or unseen in its training rows."""
        group = data.contest.roles.group
        return {group: data.train[group]} if group else {}

    @abstractmethod
    def baseline(self, y: pl.Series, rows: int, context: Context) -> Predictions:
        """The same prediction for so many rows, such as a sample submission holds."""

    # Users' own estimators

    def estimator_target(self, y: pl.Series, context: Context) -> Any:
        """y as a user's `fit` gets it."""
        return y.to_pandas()

    def adapt(self, estimator: Any, context: Context) -> Any:
        """A library's bare estimator, made to take this task's target."""
        return estimator

    @abstractmethod
    def from_estimator(
        self, estimator: Any, rows: Any, y: pl.Series, context: Context
    ) -> Predictions: ...

    # Users' own metrics

    own_metric_forms: tuple[Needs, ...] = ()  # what `y_pred` may hold, the richest first

    def settle(
        self, contest: Contest, y: pl.Series, classes: tuple[str, ...], sample: pl.DataFrame | None
    ) -> Contest:
        """The contest once its labels are known. Ask about anything that they leave open."""
        return contest

    # Submissions

    @abstractmethod
    def submission_format(
        self, contest: Contest, classes: tuple[str, ...], sample: pl.DataFrame | None
    ) -> SubmissionFormat: ...

    def imported_format(
        self, table: pl.DataFrame, column: str, format: SubmissionFormat
    ) -> SubmissionFormat:
        """How to read predictions made elsewhere. A single column of them is `column`."""
        return replace(format, columns=(column,))

    @abstractmethod
    def write(self, predictions: Any, format: SubmissionFormat) -> list[pl.Series]:
        """The format's predicted columns."""

    @abstractmethod
    def read(self, columns: Sequence[Cells], format: SubmissionFormat, y: pl.Series) -> Predictions:
        """The reverse, refusing what a host would misread. `y` holds some true targets."""

    def review(self, cells: Cells, predictions: Any, data: Dataset) -> list[str]:
        """Remarks on a well-formed file, in the light of the contest's data."""
        if len(predictions) > 1 and np.all(predictions.values == predictions.values[0]):
            return ["Every row has the same prediction."]
        return []

    def review_against_answers(self, predictions: Any, y: pl.Series) -> list[str]:
        """The same where only a host's answers are at hand."""
        return []

    # Comparing and reporting

    row_win = "is nearer the truth"  # what the run with the lower `row_loss` does

    @abstractmethod
    def row_loss(self, y: pl.Series, predictions: Any, metric: Metric) -> Array: ...

    def leak_metric(self, metric: Metric) -> Metric | None:
        """A metric that is 1 for perfect predictions, by which imported ones may look too good."""
        return metric if metric.bounds[1] == 1 else None

    def diagnostics(
        self, data: Dataset, y: pl.Series, oofs: Mapping[str, Any], decided: Any
    ) -> list[Figure]:
        """The report's figures on the top runs. `decided` is the first one's, as submitted."""
        return []

    def importances(self, data: Dataset) -> dict[str, float]:
        """Each column's share of what a quick model learns, the largest first."""
        measure = resolve_name("models.tabular.importances:importances")
        shares = measure(data.train, data.labels, data.context(threads=cores()))
        return dict(sorted(shares.items(), key=lambda pair: -pair[1]))

    def worst_rows(
        self, data: Dataset, rows: Array, y: pl.Series, oof: Any, metric: Metric
    ) -> tuple[str, pl.DataFrame]:
        """A caption, and the training `rows` that were predicted worst."""
        at, roles = np.argsort(-self.row_loss(y, oof, metric), kind="stable"), data.contest.roles
        at = at[:WORST_ROWS]
        columns = [roles.id, *roles.text[:1], *roles.numbers[:2], *roles.categories[:1]]
        shown = data.train[rows[at]].select(name for name in dict.fromkeys(columns) if name)
        outcomes = self.describe(data, y[at], oof.take(at))
        return "The rows with the largest errors.", pl.DataFrame(shown.to_dict() | outcomes)

    def describe(self, data: Dataset, y: pl.Series, predictions: Any) -> dict[str, pl.Series]:
        """The truth and the predictions of some rows, as columns to show."""
        predicted = {f"predicted {column.name}": column for column in predictions.to_frame()}
        return {data.contest.roles.target: y} | predicted

    # Blending

    def smooth_metric(self, metric: Metric) -> Metric:
        """What weights and trials are chosen by: the metric, or a less noisy one that tracks it."""
        return metric

"""What the tasks with classes share: y holds class codes, and models give probabilities."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from competition.core.contest import Contest
from competition.core.dataset import Dataset
from competition.core.metrics import Metric, find_metric, formulas
from competition.core.metrics.formulas import Classified
from competition.core.submission_format import Cells, SubmissionFormat
from competition.tasks.base import Target
from competition.tasks.custom_metrics import class_metric
from competition.tasks.diagnostics import (
    Diagnostics,
    Distribution,
    Figure,
    calibration,
    commonest,
    confusion_matrix,
    roc,
)
from competition.tasks.labels import label_codes
from competition.tasks.submissions import (
    Submissions,
    match_columns,
)
from features.arrays import Array
from features.codes import positions
from models.predictions import Probabilities

F1_AVERAGES = ("micro-f1", "macro-f1", "samples-f1")
LABEL_METRICS = ("accuracy", "balanced-accuracy", *F1_AVERAGES, "mcc", "kappa")


class ClassSubmissions(Submissions[Classified]):
    """The form is a "label", a "probability", all "classes" or the "top-k"."""

    @abstractmethod
    def from_matrix(self, by_class: Array, classes: tuple[str, ...]) -> Classified:
        """Predictions from a column for each class."""

    def imported_format(
        self, table: pl.DataFrame, column: str, format: SubmissionFormat
    ) -> SubmissionFormat:
        if columns := match_columns(table.columns, format.names):
            return replace(format, columns=tuple(columns), form="classes", numeric=True)
        form = "top-k" if format.form == "top-k" else "label"
        return replace(format, columns=(column,), form=form, numeric=False, k=len(format.names))

    def write(self, predictions: Classified, format: SubmissionFormat) -> list[pl.Series]:
        labels = pl.Series(format.labels, dtype=pl.String)
        if format.form == "label":
            return [labels[predictions.most_likely()]]
        if format.form == "top-k":
            best = np.argsort(-predictions.by_class(), axis=1, kind="stable")[:, : format.k]
            joined = pl.concat_str(*(labels[codes] for codes in best.T), separator=" ")
            return [pl.select(joined).to_series()]
        columns = predictions.by_class().T if format.form == "classes" else [predictions.values]
        # Every digit is kept: rounding would tie the extreme values, which changes AUC.
        return [pl.Series(np.clip(c, 0, 1), dtype=pl.Float64).cast(pl.String) for c in columns]

    def read(self, columns: Sequence[Cells], format: SubmissionFormat, y: pl.Series) -> Classified:
        if format.form == "label":
            matrix = np.eye(len(format.labels))[_codes(columns[0], columns[0].text, format)]
        elif format.form == "top-k":
            matrix = read_ranked(columns[0], columns[0].text.str.extract_all("[^ ]+"), format)
        elif format.form == "probability":
            return Probabilities(read_probabilities(columns[0]))
        else:
            matrix = np.column_stack([read_probabilities(column) for column in columns])
            columns[0].refuse(matrix.sum(axis=1) == 0, "every class has a probability of 0.")
        return self.from_matrix(matrix / matrix.sum(axis=1, keepdims=True), format.names)

    def review(self, cells: Cells, predictions: Classified, data: Dataset) -> list[str]:
        metric = data.contest.find_metric()
        if remarks := super().review(cells, predictions, data):
            return remarks
        if metric.needs != "label" and not metric.k and np.isin(predictions.values, (0, 1)).all():
            return [f"Every value is 0 or 1. Probabilities score better on {metric.name}."]
        return []


class ClassTarget(Target):
    submissions: ClassSubmissions  # whose form shows what a user's own metric is to get
    kind = "category"
    custom_metric_forms = ("probability", "label")

    def complete_metric(
        self, contest: Contest, y: pl.Series, classes: tuple[str, ...], sample: pl.DataFrame | None
    ) -> Metric:
        def writes_labels(metric: Metric) -> bool:
            trial = replace(contest, custom_metric=metric)
            return self.submissions.format(trial, classes, sample).form == "label"

        return class_metric(
            contest.find_metric(), classes, self.submissions.from_matrix, writes_labels
        )

    def strata(self, y: pl.Series) -> Array:
        return y.to_numpy()


class ClassDiagnostics(Diagnostics[Classified]):
    row_win = "gives the true class a higher probability"

    def row_loss(self, y: pl.Series, predictions: Classified, metric: Metric) -> Array:
        return 1 - formulas.true_class_probability(y, predictions)

    def smooth_metric(self, metric: Metric) -> Metric:
        if metric.loss == "ordinal":
            return Metric("ordinal error", formulas.ordinal_error, "probability", False)
        return find_metric("logloss") if metric.needs == "label" or metric.k else metric

    def distributions(self, data: Dataset) -> list[Distribution]:
        counts = np.bincount(data.labels.to_numpy(), minlength=len(data.classes))
        summary = f"{len(counts):,} classes. The rarest has {counts.min():,} rows."
        return [commonest(data.contest.roles.target, summary, data.classes, counts / counts.sum())]

    def figures(
        self, data: Dataset, y: pl.Series, oofs: Mapping[str, Classified], decided: Classified
    ) -> list[Figure]:
        true = y.to_numpy()
        confusion = confusion_matrix(true, decided.most_likely(), data.classes)
        if isinstance(decided, Probabilities):
            positive = {name: (true, oof.values) for name, oof in oofs.items()}
            return [roc(positive), calibration("Calibration", positive), confusion]
        top = {n: (oof.most_likely() == true, oof.values.max(axis=1)) for n, oof in oofs.items()}
        return [calibration("Calibration of the most likely class", top), confusion]

    def describe(
        self, data: Dataset, y: pl.Series, predictions: Classified
    ) -> dict[str, pl.Series]:
        names, target = pl.Series(data.classes), data.contest.roles.target
        right = formulas.true_class_probability(y, predictions)
        return {
            target: names[y.to_numpy()],
            f"likeliest {target}": names[predictions.most_likely()],
            "probability of the true class": pl.Series(right).round(4),
        }


def read_probabilities(cells: Cells) -> Array:
    values = cells.numbers("Give a probability with a decimal point, such as 0.25.")
    cells.refuse(~values.is_between(0, 1), "{} is not a probability. Give a value from 0 to 1.")
    return values.to_numpy()


def _codes(cells: Cells, labels: pl.Series, format: SubmissionFormat) -> Array:
    """The class of one label in each row, or -1 where the row has none."""
    if format.header:
        codes = positions(labels, pl.Series(format.labels, dtype=pl.String))
    else:  # imported predictions need not be spelt for the host
        codes = label_codes(labels, format.labels)
    listed = ", ".join(format.labels[:10]) + (", …" if len(format.labels) > 10 else "")
    cells.refuse(
        pl.Series(codes < 0) & labels.is_not_null(),
        f"{{}} is not a label that the host takes. It wants labels, spelt like this: {listed}.",
    )
    return codes


def read_ranked(cells: Cells, lists: pl.Series, format: SubmissionFormat) -> Array:
    """A listed class scores by its place, and any other 0."""
    k = format.k
    cells.refuse(lists.list.len() == 0, f"the row is empty. Give 1 to {k} labels.")
    cells.refuse(lists.list.len() > k, f"{{}} has more than {k} labels. Keep the best {k}.")
    rows, scores = np.arange(len(lists)), np.zeros((len(lists), len(format.labels)))
    repeated = np.zeros(len(lists), dtype=bool)
    for place in range(1, int(lists.list.len().to_numpy().max()) + 1):
        codes = _codes(cells, lists.list.get(place - 1, null_on_oob=True), format)
        new = (codes >= 0) & (scores[rows, codes] == 0)
        cells.refuse(new & repeated, "{} repeats a label, which wastes a place.")
        repeated |= (codes >= 0) & ~new
        scores[rows[new], codes[new]] = 1 / (place * (place + 1))
    return scores

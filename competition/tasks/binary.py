"""Contests with two classes. y is 1 for the positive one."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from competition.core.contest import Contest
from competition.core.metrics.formulas import Classified
from competition.core.submission_format import Cells, SubmissionFormat
from competition.readers.cells import filled, refuse
from competition.readers.columns import Kind, as_labels
from competition.tasks import estimators, labels
from competition.tasks.base import FEATURE_KEYS, Task
from competition.tasks.classification import (
    LABEL_METRICS,
    ClassDiagnostics,
    ClassSubmissions,
    ClassTarget,
)
from competition.tasks.custom_metrics import sees_written_labels
from competition.tasks.detection import (
    Detection,
    Suitability,
    TargetClues,
    likely_positive_label,
    positive_label,
)
from competition.tasks.estimators import Estimator, Estimators, Labels, Rows
from competition.tasks.leaks import LeakScore, single_column_auc
from competition.tasks.paired_columns import label_metric, probability_and_label
from competition.tasks.submissions import (
    id_column,
    match_columns,
    sample_format,
    sample_or_default,
)
from features.arrays import Array
from features.codes import positions
from features.context import Context
from models.errors import InputError, unknown
from models.predictions import Probabilities

# These score the same whichever label is positive.
SYMMETRIC_METRICS = ("auc", "logloss", "gini", "pearson", "spearman", *LABEL_METRICS)
PAIRED = "probability and label"  # the form of a file that holds both


class BinarySubmissions(ClassSubmissions):
    def from_matrix(self, by_class: Array, classes: tuple[str, ...]) -> Probabilities:
        return Probabilities(by_class[:, 1])

    def format(
        self, contest: Contest, classes: tuple[str, ...], sample: pl.DataFrame | None
    ) -> SubmissionFormat:
        sample, metric = sample_or_default(contest, sample), contest.find_metric()
        columns = match_columns(sample.columns, classes)
        if columns:
            format = sample_format(contest, sample, "classes", columns)
            return replace(format, names=classes, labels=classes)
        if sample.width == 3:
            key = id_column(contest, sample, 2, ())
            first, second = (cells for cells in sample if cells.name != key)
            columns = list(probability_and_label(contest, first, second, classes))
        elif contest.probability:
            raise InputError(
                "--probability is for a sample with a label beside its probability, and "
                f"{contest.sample} has only {', '.join(sample.columns)}. Remove or --forget it."
            )
        format = replace(sample_format(contest, sample, PAIRED, columns), names=classes)
        shown = sample[format.columns[-1]].str.strip_chars().unique(maintain_order=True)
        shown = shown.filter(shown != "")
        numbers = shown.cast(pl.Float64, strict=False)
        spelling = labels.as_the_sample_spells(classes, shown)
        if labels.yes_no_spelling(pl.Series(classes)) and (own := labels.yes_no_spelling(shown)):
            spelling = own if as_labels(pl.Series(classes))[1] else own[::-1]
        if columns:
            return replace(format, labels=spelling, label_metric=label_metric(contest, columns[1]))
        if metric.needs == "label":  # unless the host applies the threshold itself
            as_label = bool(metric.tune) or not numbers.is_between(0, 1, closed="none").any()
        else:
            as_label = bool(numbers.has_nulls() and (_codes(shown, spelling) >= 0).all())
        form = "label" if as_label else "probability"
        return replace(format, form=form, numeric=not as_label, labels=spelling)

    def write(self, predictions: Classified, format: SubmissionFormat) -> list[pl.Series]:
        if format.form != PAIRED:
            return super().write(predictions, format)
        forms = (replace(format, form=form) for form in ("probability", "label"))
        return [self.write(predictions, form)[0] for form in forms]

    def read(self, columns: Sequence[Cells], format: SubmissionFormat, y: pl.Series) -> Classified:
        if format.form != PAIRED:
            return super().read(columns, format, y)
        probabilities = super().read(columns[:1], replace(format, form="probability"), y)
        decided = super().read(columns[1:], replace(format, form="label"), y)
        return Probabilities(probabilities.values, labels=decided.most_likely())

    def imported_format(
        self, table: pl.DataFrame, column: str, format: SubmissionFormat
    ) -> SubmissionFormat:
        if column in table.columns:
            cells = filled(table[column]).drop_nulls()
            if (labels.label_codes(cells, format.labels) < 0).any():
                return replace(format, columns=(column,), form="probability", numeric=True)
        return super().imported_format(table, column, format)

    def baseline(self, y: pl.Series, rows: int, context: Context) -> Probabilities:
        return Probabilities(np.full(rows, 0.5))


class BinaryTarget(ClassTarget):
    submissions = BinarySubmissions()

    def find_classes(
        self, cells: pl.Series, contest: Contest, sample: pl.DataFrame | None
    ) -> tuple[str, ...]:
        """Negative, then positive: yes or true or 1, or else the later one in order."""
        labels.refuse_missing(cells, sample)
        spelt = labels.commonest_spellings(cells, _keys(cells))
        known = as_labels(cells)
        both = known.drop_nulls().n_unique() == 2 and known.count() >= 0.9 * len(cells)
        yes_no = labels.yes_no_spelling(cells.filter(known.is_not_null()))
        classes = labels.in_order(list(spelt.values())[:2])  # any third label is a fault
        if yes_no and (both or len(spelt) == 1):
            classes = yes_no
        if (label := contest.positive or contest.guessed_positive) is None:
            return classes
        positive = _codes(pl.Series([label]), classes)[0]
        if positive < 0:
            raise unknown("positive label", label, classes)
        return classes if positive else classes[::-1]

    def parse(self, columns: pl.DataFrame, contest: Contest, classes: tuple[str, ...]) -> pl.Series:
        cells = columns.to_series()
        codes = _codes(cells, classes)
        cause = (
            f"is not a label of this binary contest, which has {' and '.join(map(repr, classes))}. "
            'Correct it or, for more classes, set task = "multiclass".'
        )
        refuse(cells, pl.Series(codes < 0), cause)
        return pl.Series(cells.name, codes, pl.Int8)

    def settle(
        self,
        contest: Contest,
        y: pl.Series,
        classes: tuple[str, ...],
        sample: pl.DataFrame | None,
        has_test: bool = True,
    ) -> Contest:
        """Ask which label is positive, if that is not known and changes the score or the file."""
        contest = super().settle(contest, y, classes, sample)
        names = pl.Series(y.name, classes)
        if contest.positive or labels.yes_no_spelling(names) or y.n_unique() < 2:
            return contest
        shown = positive_label(TargetClues([names[y.to_numpy()]], []))
        if shown == classes[1] and not contest.guessed_positive:
            return contest
        metric, form = contest.find_metric(), ""
        with suppress(InputError):  # a faulty sample is reported when a file is written
            form = self.submissions.format(contest, classes, sample).form
        symmetric = metric.name in SYMMETRIC_METRICS or sees_written_labels(metric)
        symmetric |= form == "classes" and metric.needs != "label"
        if symmetric and not (has_test and form in ("probability", PAIRED)):
            return contest
        raise InputError(
            f"The files do not show which label of {y.name!r} is the positive one, and "
            f"{'the submission' if symmetric else metric.name} depends on it. Name the event that "
            "the host asks about: "
            f"{' or '.join(f'--positive {shlex.quote(name)}' for name in classes)}."
        )


class BinaryEstimators(Estimators):
    def target(self, y: pl.Series, context: Context) -> Labels:
        return y.cast(pl.Int64).to_pandas()

    def predict(
        self, estimator: Estimator, rows: Rows, y: pl.Series, context: Context
    ) -> Probabilities:
        method = estimators.richest_method(estimator)
        values = estimators.numbers(estimators.call(estimator, method, rows), method)
        if values.ndim == 2 and values.shape[1] <= 2:
            values = values[:, -1]
        if method == "decision_function":
            values = np.exp(-np.logaddexp(0, -values))  # the sigmoid
        if values.ndim != 1 or ((values < 0) | (values > 1)).any():
            raise InputError(f"{method} must return one probability, from 0 to 1, for each row.")
        return Probabilities(values)


class BinaryDetection(Detection):
    def suitability(self, target: TargetClues) -> Suitability:
        plain = len(target.columns) == 1 and len(target.sample) <= 2 and target.list_length == 1
        has_two = len(target.values) <= 2 or target.is_yes_no
        return Suitability.CERTAIN if plain and has_two else Suitability.NONE

    def metric(self, target: TargetClues) -> str:
        if target.shows_classes:
            return "auc" if any("auc" in c.name.lower() for c in target.sample) else "logloss"
        if target.shown.is_empty() or target.shows_fractions:
            return "auc"
        if len(target.shown) > 1 or target.shown.cast(pl.Float64, strict=False).has_nulls():
            return "accuracy"
        raise InputError(
            f"The sample submission holds {target.shown[0]} in every row, which does not show "
            "whether the host wants labels or probabilities. Name the contest's metric with "
            "--metric: auc or logloss for probabilities, accuracy or f1 for labels."
        )

    def keys(self, target: TargetClues, metric: str) -> dict[str, str | list[str]]:
        if target.positive or target.is_yes_no or len(target.values) != 2:
            return {}
        if label := positive_label(target):
            return {"positive": label}
        # The guess only numbers the classes. `settle` asks wherever more depends on it.
        return {"guessed_positive": likely_positive_label(target)}

    def leak_score(self, column: pl.Series, target: pl.Series, kind: Kind) -> LeakScore:
        return single_column_auc(column, target.eq_missing(target[0]).to_numpy(), kind == "text")


BINARY = Task(
    metrics=(*SYMMETRIC_METRICS, "f1", "average-precision"),
    secondary_metrics=("auc", "accuracy", "precision", "recall", "f", "logloss"),
    optional_keys=(*FEATURE_KEYS, "positive", "guessed_positive", "probability"),
    submissions=BinarySubmissions(),
    target=BinaryTarget(),
    estimators=BinaryEstimators(),
    detection=BinaryDetection(),
    diagnostics=ClassDiagnostics(leak_metric="auc"),
)


def _keys(cells: pl.Series) -> pl.Series:
    return labels.label_keys(cells).str.to_lowercase()


def _codes(cells: pl.Series, classes: Sequence[str]) -> Array:
    """0, 1, or -1 for neither. Where the classes are no and yes, any spelling of those serves."""
    known = pl.Series(classes)
    if as_labels(known).drop_nulls().n_unique() == 2:
        return positions(as_labels(cells), as_labels(known))
    return positions(_keys(cells), _keys(known))

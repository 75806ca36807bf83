"""Contests with two classes. y is 1 for the positive one."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from competition.core.contest import Contest
from competition.core.dataset import Dataset
from competition.core.metrics import Metric, find_metric
from competition.core.metrics.formulas import Classified
from competition.core.submission_format import SubmissionFormat
from competition.readers.columns import Kind, as_labels
from competition.tasks import diagnostics, estimators, labels
from competition.tasks.base import FEATURE_KEYS, Task
from competition.tasks.classification import ClassDiagnostics, ClassSubmissions, ClassTarget
from competition.tasks.custom_metrics import sees_written_labels
from competition.tasks.detection import (
    Detection,
    Suitability,
    TargetClues,
    likely_positive_label,
    positive_label,
)
from competition.tasks.estimators import Estimator, Estimators, Rows
from competition.tasks.leaks import LeakScore, single_column_auc
from competition.tasks.sample import default_sample, id_column, match_columns
from competition.tasks.target import Place
from features.arrays import Array
from features.codes import positions
from features.context import Context
from models.errors import InputError, unknown
from models.predictions import Probabilities

if TYPE_CHECKING:
    import pandas as pd

SYMMETRIC_METRICS = ("accuracy", "macro-f1", "kappa")  # the same for either positive label


class BinarySubmissions(ClassSubmissions):
    def from_matrix(self, by_class: Array, classes: tuple[str, ...]) -> Probabilities:
        return Probabilities(by_class[:, 1])

    def format(
        self, contest: Contest, classes: tuple[str, ...], sample: pl.DataFrame | None
    ) -> SubmissionFormat:
        if sample is None:
            sample = default_sample(contest, contest.roles.targets)
        header, metric = tuple(sample.columns), contest.find_metric()
        if columns := match_columns(header, classes):
            key = id_column(contest, sample, 2, columns)
            return SubmissionFormat(header, key, tuple(columns), "classes", True, classes, classes)
        key = id_column(contest, sample, 1)
        [column] = (name for name in header if name != key)
        shown = sample[column].str.strip_chars().unique(maintain_order=True)
        shown = shown.filter(shown != "")
        numbers = shown.cast(pl.Float64, strict=False)
        spelling = labels.as_the_sample_spells(classes, shown)
        if labels.yes_no_spelling(pl.Series(classes)) and (own := labels.yes_no_spelling(shown)):
            spelling = own if as_labels(pl.Series(classes))[1] else own[::-1]
        if metric.needs == "label":  # unless the host applies the threshold itself
            as_label = bool(metric.tune) or not numbers.is_between(0, 1, closed="none").any()
        else:
            as_label = bool(numbers.has_nulls() and (_codes(shown, spelling) >= 0).all())
        form = "label" if as_label else "probability"
        return SubmissionFormat(header, key, (column,), form, not as_label, classes, spelling)

    def imported_format(
        self, table: pl.DataFrame, column: str, format: SubmissionFormat
    ) -> SubmissionFormat:
        if column in table.columns:
            cells = labels.label_keys(table[column])
            known = labels.label_keys(pl.Series(format.labels)).implode()
            if not cells.filter(cells != "").is_in(known).all():
                return replace(format, columns=(column,), form="probability", numeric=True)
        return super().imported_format(table, column, format)

    def baseline(self, y: pl.Series, rows: int, context: Context) -> Probabilities:
        return Probabilities(np.full(rows, 0.5))


class BinaryTarget(ClassTarget):
    submissions = BinarySubmissions()

    def find_classes(
        self, cells: pl.Series, contest: Contest, sample: pl.DataFrame | None, place: Place
    ) -> tuple[str, ...]:
        """Negative, then positive: yes or true or 1, or else the later one in order."""
        labels.refuse_missing(cells, sample, place)
        spelt = labels.commonest_spellings(cells, _keys(cells))
        known = as_labels(cells)
        both = known.drop_nulls().n_unique() == 2 and known.count() >= 0.9 * len(cells)
        yes_no = labels.yes_no_spelling(cells.filter(known.is_not_null()))
        classes = labels.in_order(list(spelt.values())[:2])  # any third label is a fault
        if yes_no and (both or len(spelt) == 1):
            classes = yes_no
        if contest.positive is None:
            return classes
        positive = _codes(pl.Series([contest.positive]), classes)[0]
        if positive < 0:
            raise unknown("positive label", contest.positive, classes)
        return classes if positive else classes[::-1]

    def parse(
        self, columns: pl.DataFrame, contest: Contest, classes: tuple[str, ...], place: Place
    ) -> pl.Series:
        cells = columns.to_series()
        codes = _codes(cells, classes)
        if len(strange := np.flatnonzero(codes < 0)):
            raise InputError(
                f"{place(int(strange[0]))}: {cells.name} {cells[int(strange[0])][:60]!r} is not a "
                f"label of this binary contest, which has {' and '.join(map(repr, classes))}. "
                'Correct it or, for more classes, set task = "multiclass".'
            )
        return pl.Series(cells.name, codes, pl.Int8)

    def settle(
        self, contest: Contest, y: pl.Series, classes: tuple[str, ...], sample: pl.DataFrame | None
    ) -> Contest:
        contest, names = super().settle(contest, y, classes, sample), pl.Series(y.name, classes)
        metric = contest.find_metric()
        if contest.positive or metric.name in SYMMETRIC_METRICS or sees_written_labels(metric):
            return contest
        target = TargetClues([names[y.to_numpy()]], [])
        if labels.yes_no_spelling(names) or len(target.values) < 2:
            return contest
        by_class = sample is not None and match_columns(sample.columns, classes)
        if positive_label(target) == classes[1] or (by_class and metric.needs != "label"):
            return contest
        raise InputError(
            f"The files do not show which label of {y.name!r} is the positive one, and "
            f"{metric.name} depends on it. Name the event that the host asks about: "
            f"{' or '.join(f'--positive {shlex.quote(name)}' for name in classes)}."
        )


class BinaryEstimators(Estimators):
    def target(self, y: pl.Series, context: Context) -> "pd.Series | pd.DataFrame":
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
            return "logloss"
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
        if target.is_yes_no or len(target.values) != 2:
            return {}
        if label := positive_label(target):
            return {"positive": label}
        # Otherwise `settle` asks, unless the choice changes neither a file nor a score.
        unwritten = target.shows_classes or not target.has_test
        if metric in SYMMETRIC_METRICS or (unwritten and metric in ("auc", "logloss")):
            return {"positive": likely_positive_label(target)}
        return {}

    def leak_score(self, column: pl.Series, target: pl.Series, kind: Kind) -> LeakScore:
        return single_column_auc(column, target.eq_missing(target[0]).to_numpy(), kind == "text")


class BinaryDiagnostics(ClassDiagnostics):
    def leak_metric(self, metric: Metric) -> Metric:
        return find_metric("auc")  # which has one scale in every contest

    def figures(
        self, data: Dataset, y: pl.Series, oofs: Mapping[str, Classified], decided: Classified
    ) -> list[diagnostics.Figure]:
        true, values = y.to_numpy(), {name: oof.values for name, oof in oofs.items()}
        return [
            diagnostics.roc(true, values),
            diagnostics.calibration("Calibration", {n: (true, p) for n, p in values.items()}),
            diagnostics.confusion_matrix(true, decided.most_likely(), data.classes),
        ]


BINARY = Task(
    metrics=("auc", "logloss", "accuracy", "f1", "macro-f1", "kappa"),
    secondary_metrics=("auc", "accuracy", "precision", "recall", "f", "logloss"),
    optional_keys=(*FEATURE_KEYS, "positive"),
    submissions=BinarySubmissions(),
    target=BinaryTarget(),
    estimators=BinaryEstimators(),
    detection=BinaryDetection(),
    diagnostics=BinaryDiagnostics(),
)


def _keys(cells: pl.Series) -> pl.Series:
    return labels.label_keys(cells).str.to_lowercase()


def _codes(cells: pl.Series, classes: Sequence[str]) -> Array:
    """0, 1, or -1 for neither. Where the classes are no and yes, any spelling of those serves."""
    known = pl.Series(classes)
    if as_labels(known).drop_nulls().n_unique() == 2:
        return positions(as_labels(cells), as_labels(known))
    return positions(_keys(cells), _keys(known))

"""Contests with several classes. y is a code into the classes, which are in order."""

import os
import shlex
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from competition.core.contest import Contest
from competition.core.submission_format import SubmissionFormat
from competition.readers.cells import BadCell, refuse
from competition.readers.columns import as_labels
from competition.tasks import estimators, labels
from competition.tasks.base import FEATURE_KEYS, Task
from competition.tasks.classification import (
    F1_AVERAGES,
    LABEL_METRICS,
    ClassDiagnostics,
    ClassSubmissions,
    ClassTarget,
)
from competition.tasks.detection import Detection, Suitability, TargetClues
from competition.tasks.estimators import Estimator, Estimators, Labels, Rows
from competition.tasks.label_lists import ListFormat, list_evidence
from competition.tasks.ordinal import natural_order
from competition.tasks.submissions import (
    id_column,
    match_columns,
    sample_format,
    sample_or_default,
)
from features.arrays import Array
from features.context import Context
from models.errors import InputError
from models.predictions import ClassProbabilities

MAX_LEVELS = 20  # more whole numbers than this are taken for a quantity
MAX_CLASSES = 2_000
MIN_PROBABILITY = 1e-6  # of a class that a model has not met


class MulticlassSubmissions(ClassSubmissions):
    def from_matrix(self, by_class: Array, classes: tuple[str, ...]) -> ClassProbabilities:
        return ClassProbabilities(by_class, classes)

    def format(
        self, contest: Contest, classes: tuple[str, ...], sample: pl.DataFrame | None
    ) -> SubmissionFormat:
        metric = contest.find_metric()
        wide = metric.needs == "probability"
        sample = sample_or_default(contest, sample, classes if wide else ())
        if columns := match_columns(sample.columns, classes):
            format = sample_format(contest, sample, "classes", columns)
            return replace(format, names=classes, labels=classes)
        if sample.width > 2:
            raise InputError(
                f"{contest.sample} has the columns {', '.join(sample.columns[:30])}, which do not "
                f"name each class: {', '.join(classes[:30])}. Check the target and that header."
            )
        k = metric.k or 1
        format = sample_format(contest, sample, "top-k" if k > 1 else "label")
        spelling = labels.as_the_sample_spells(classes, sample[format.columns[0]])
        if k > 1:
            # Spaces separate the labels, so hosts write those within a label as underscores.
            spelling = tuple("_".join(name.split()) for name in spelling)
        return replace(format, numeric=False, names=classes, labels=spelling, k=k)

    def baseline(self, y: pl.Series, rows: int, context: Context) -> ClassProbabilities:
        counts = np.bincount(y.to_numpy(), minlength=len(context.classes)) + 1
        return ClassProbabilities(np.tile(counts / counts.sum(), (rows, 1)), context.classes)


class MulticlassTarget(ClassTarget):
    submissions = MulticlassSubmissions()
    several = True  # one-hot columns, which are named after the classes

    def find_classes(
        self, cells: pl.Series, contest: Contest, sample: pl.DataFrame | None
    ) -> tuple[str, ...]:
        if contest.classes or contest.roles.other_targets:
            return contest.classes or contest.roles.targets
        advice = " If it is a class, list all the classes with --classes."
        labels.refuse_missing(cells, sample, advice)
        classes = labels.in_order(labels.label_keys(cells).unique())
        if len(classes) > MAX_CLASSES:
            raise InputError(
                f"{contest.train}: {cells.name} has {len(classes):,} values, "
                f'and the limit is {MAX_CLASSES:,} classes. For numbers, set task = "regression".'
            )
        metric = contest.find_metric()
        if metric.k or metric.name in F1_AVERAGES:
            _refuse_several_labels(cells, classes, sample)
        if sample is not None:
            classes = with_unseen(classes, contest, sample)
        if metric.loss != "ordinal":
            return classes
        if ordered := natural_order(classes):
            return ordered
        lists = classes[:30] if "," in "".join(classes) else [",".join(classes[:30])]
        option = " ".join(f"--classes {shlex.quote(names)}" for names in lists)
        raise InputError(
            f"{metric.name} depends on the order of the classes, which their names do not show. "
            f"List them from lowest to highest, as in {option} (this is only the alphabet's order)."
        )

    def parse(self, columns: pl.DataFrame, contest: Contest, classes: tuple[str, ...]) -> pl.Series:
        cells = columns.to_series() if columns.width == 1 else _from_one_hot(columns)
        codes = labels.label_codes(cells, classes)
        cause = "is not among the contest's classes. Correct it, or add it to them."
        refuse(cells, pl.Series(codes < 0), cause)
        return pl.Series(cells.name, codes, pl.Int32)


class MulticlassEstimators(Estimators):
    def target(self, y: pl.Series, context: Context) -> Labels:
        """The labels themselves, as whole numbers if they all are."""
        names = pl.Series(y.name, context.classes)
        numbers = names.cast(pl.Int64, strict=False)
        whole = numbers.cast(pl.String).equals(names)
        return (numbers if whole else names)[y.to_numpy()].to_pandas()

    def adapt(self, estimator: Estimator, context: Context) -> Estimator:
        if hasattr(estimator, "predict_proba"):
            return estimators.OnClassCodes(estimator)
        return estimator

    def predict(
        self, estimator: Estimator, rows: Rows, y: pl.Series, context: Context
    ) -> ClassProbabilities:
        method, classes = estimators.richest_method(estimator), context.classes
        returned = estimators.call(estimator, method, rows)
        if method == "predict":
            codes = _codes(np.ravel(returned), classes, "predict")
            return ClassProbabilities(np.eye(len(classes))[codes], classes)
        known = getattr(estimator, "classes_", getattr(returned, "columns", classes))
        matrix = np.full((len(returned), len(classes)), MIN_PROBABILITY)
        scores = estimators.class_scores(returned, method, known)
        matrix[:, _codes(known, classes, "classes_")] = scores
        if not matrix.any(axis=1).all():
            raise InputError(f"{method} gave every class of some row a probability of 0.")
        return ClassProbabilities(matrix / matrix.sum(axis=1, keepdims=True), classes)


class MulticlassDetection(Detection):
    def suitability(self, target: TargetClues) -> Suitability:
        if len(target.columns) > 1:
            return Suitability.CERTAIN if target.is_one_hot else Suitability.NONE
        if target.numbers is None or target.shows_classes or target.list_length > 1:
            return Suitability.LIKELY
        few = target.is_whole and len(target.values) <= MAX_LEVELS
        if few and (target.shows_labels or not target.sample):
            return Suitability.LIKELY
        return Suitability.POSSIBLE

    def metric(self, target: TargetClues) -> str:
        if len(target.sample) > 1 or len(target.columns) > 1:
            return "logloss"
        return "map@k" if target.list_length > 1 else "accuracy"

    def keys(self, target: TargetClues, metric: str) -> dict[str, str | list[str]]:
        present = set(target.values)
        declared = [name for name in target.declared_order if name in present]
        return {"classes": declared} if declared and metric == "kappa" else {}


MULTICLASS = Task(
    metrics=("logloss", *LABEL_METRICS, "map@k"),
    secondary_metrics=("accuracy", "logloss"),
    optional_keys=(*FEATURE_KEYS, "classes"),
    submissions=MulticlassSubmissions(),
    target=MulticlassTarget(),
    estimators=MulticlassEstimators(),
    detection=MulticlassDetection(),
    diagnostics=ClassDiagnostics(leak_metric="accuracy"),
)


def _refuse_several_labels(
    cells: pl.Series, classes: tuple[str, ...], sample: pl.DataFrame | None
) -> None:
    """Ask about cells such as "b c" if they may be lists of labels, and not names of classes."""
    shown = []
    if sample is not None:
        if match_columns(sample.columns, classes):
            return
        # A whole class's name in the sample says nothing about its words.
        shown = " ".join(set(sample.to_series(-1).head(100)) - set(classes)).split()
    if list_evidence(cells, shown):
        cause = (
            "may be several labels or the name of one class. List all the single labels, or else "
            'all the classes, with --classes. In contest.toml, lists need task = "multilabel".'
        )
        refuse(cells, ListFormat.of(cells).split(cells).list.len() > 1, cause)


def _from_one_hot(columns: pl.DataFrame) -> pl.Series:
    one_hot = np.column_stack([as_labels(column).fill_null(2) for column in columns])
    if len(wrong := np.flatnonzero(one_hot.sum(axis=1) != 1)):
        raise BadCell(
            int(wrong[0]),
            f"exactly one of {', '.join(columns.columns[:10])} must be 1, and the others 0. "
            'If a row may have several, set task = "multilabel".',
        )
    return pl.Series("class", columns.columns).gather(one_hot.argmax(axis=1))


def with_unseen(known: tuple[str, ...], contest: Contest, sample: pl.DataFrame) -> tuple[str, ...]:
    """A sample with a column for each class may name some that no training row has."""
    columns = match_columns(sample.columns, known)
    if len(columns) < 2 or sample.width <= len(known) + 1:
        return known
    key = id_column(contest, sample, sample.width - 1, columns)
    prefix = os.path.commonprefix([c.removesuffix(n) for c, n in zip(columns, known, strict=True)])  # noqa: RUF071
    others = (name.removeprefix(prefix) for name in sample.columns if name not in (key, *columns))
    return labels.in_order([*known, *others])


def _codes(given: Iterable[object], classes: tuple[str, ...], source: str) -> Array:
    names = pl.Series([str(name) for name in given])
    codes = labels.label_codes(names, classes)
    if (codes < 0).any():
        raise InputError(
            f"{source} holds {names[int(codes.argmin())]!r}, which is not one of the classes: "
            f"{', '.join(classes[:10])}. This contest needs a classifier."
        )
    return codes

"""Contests in which a row may have several labels. y is a row of zeros and ones, one for each."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from competition.core.contest import Contest
from competition.core.dataset import Dataset
from competition.core.metrics import Metric, formulas
from competition.core.metrics.formulas import Classified
from competition.core.submission_format import Cells, SubmissionFormat
from competition.readers.cells import YES_NO, refuse
from competition.readers.columns import as_labels
from competition.tasks import estimators, labels
from competition.tasks.base import FEATURE_KEYS, Task
from competition.tasks.classification import (
    ClassDiagnostics,
    ClassSubmissions,
    ClassTarget,
    read_probabilities,
    read_ranked,
)
from competition.tasks.detection import Detection, Suitability, TargetClues
from competition.tasks.diagnostics import Distribution, Figure, calibration, commonest, roc
from competition.tasks.estimators import Estimator, Estimators, Labels, Rows
from competition.tasks.label_lists import ListFormat, list_evidence
from competition.tasks.multiclass import MAX_CLASSES, with_unseen
from competition.tasks.submissions import match_columns, sample_format, sample_or_default
from features.arrays import Array
from features.codes import positions
from features.context import Context
from features.strata import rarest_label
from models.errors import InputError
from models.predictions import LabelProbabilities

log = logging.getLogger("podium")
MAX_CURVES = 5  # in the report
NO_LABEL = ("na", "n/a", "nan", "<na>", "null", "\\n")  # how programs write an empty cell


class MultilabelSubmissions(ClassSubmissions):
    """A column for each label, of a "probability" or a yes/no "label". Or one column of lists:
    each "label" that is predicted, or the "top-k".
    """

    def from_matrix(self, by_class: Array, classes: tuple[str, ...]) -> LabelProbabilities:
        return LabelProbabilities(by_class, classes)

    def format(
        self, contest: Contest, classes: tuple[str, ...], sample: pl.DataFrame | None
    ) -> SubmissionFormat:
        metric = contest.find_metric()
        decides = metric.needs == "label"
        sample = sample_or_default(contest, sample, () if decides or metric.k else classes)
        if columns := match_columns(sample.columns, classes):
            cells = pl.concat([sample[name].unique() for name in columns]).str.strip_chars()
            yes_no = labels.yes_no_spelling(cells)
            in_words = yes_no and cells.cast(pl.Float64, strict=False).has_nulls()
            format = replace(sample_format(contest, sample, "probability", columns), names=classes)
            if decides or in_words:
                return replace(format, form="label", numeric=False, labels=yes_no or YES_NO[0])
            return format
        if sample.width > 2:
            raise InputError(
                f"{contest.sample} has the columns {', '.join(sample.columns[:30])}, which do not "
                f"name each label: {', '.join(classes[:30])}. Check the target and that header."
            )
        format = sample_format(contest, sample, "top-k" if metric.k else "label")
        lists = _sample_list_format(sample[format.columns[0]], contest.list_format, classes)
        spelling = classes
        if lists.separator == " " and not lists.quote:  # hosts then write spaces as underscores
            spelling = tuple("_".join(name.split()) for name in classes)
        format = replace(format, numeric=False, names=classes, labels=spelling)
        return replace(format, k=metric.k or 1, list_format=str(lists))

    def imported_format(
        self, table: pl.DataFrame, column: str, format: SubmissionFormat
    ) -> SubmissionFormat:
        if columns := match_columns(table.columns, format.names):
            decided = not as_labels(table[columns[0]]).has_nulls()
            words = decided and table[columns[0]].cast(pl.Float64, strict=False).has_nulls()
            form = "label" if words else "probability"
            format = replace(format, columns=tuple(columns), form=form, numeric=not words)
            return replace(format, list_format="")
        if not format.list_format:
            return replace(format, columns=format.names)
        return replace(format, columns=(column,), k=len(format.names))

    def baseline(self, y: pl.Series, rows: int, context: Context) -> LabelProbabilities:
        shares = (y.to_numpy().sum(axis=0) + 1) / (len(y) + 2)
        return LabelProbabilities(np.tile(shares, (rows, 1)), context.classes)

    def write(self, predictions: Classified, format: SubmissionFormat) -> list[pl.Series]:
        assert isinstance(predictions, LabelProbabilities)
        if format.form == "probability":
            return [pl.Series(c.clip(0, 1)).cast(pl.String) for c in predictions.values.T]
        if not format.list_format:
            return [pl.Series(format.labels)[codes] for codes in predictions.most_likely().T]
        chosen = predictions.top(format.k) if format.form == "top-k" else predictions.values >= 0.5
        return [_listed(chosen, format.labels, ListFormat.parse(format.list_format))]

    def read(
        self, columns: Sequence[Cells], format: SubmissionFormat, y: pl.Series
    ) -> LabelProbabilities:
        if format.form == "probability":
            matrix = np.column_stack([read_probabilities(cells) for cells in columns])
        elif not format.list_format:
            matrix = np.column_stack([_read_yes_no(cells, format) for cells in columns])
        else:
            lists = ListFormat.parse(format.list_format).split(columns[0].text)
            read = read_ranked if format.form == "top-k" else _read_sets
            matrix = read(columns[0], lists, format)
        return LabelProbabilities(matrix.astype(float), format.names)


class MultilabelTarget(ClassTarget):
    submissions = MultilabelSubmissions()
    several = True
    empty = True  # a list of no labels

    def find_classes(
        self, cells: pl.Series, contest: Contest, sample: pl.DataFrame | None
    ) -> tuple[str, ...]:
        if contest.roles.other_targets:
            return contest.roles.targets
        if contest.classes:
            return contest.classes
        cells = _without_markers(cells, ())
        if not contest.list_format:
            cause = 'is not a list with spaces between. Set list_format to "a,b", or as it is.'
            refuse(cells, cells.str.contains(r"[,;|]|^\[").fill_null(False), cause)
        names = ListFormat.parse(contest.list_format).labels(cells)
        if not 2 <= len(names) <= MAX_CLASSES:
            raise InputError(
                f"{contest.train}: {cells.name} lists {len(names):,} different labels, and a "
                f"multilabel contest has from 2 to {MAX_CLASSES:,}."
            )
        known = labels.in_order(names)
        return known if sample is None else with_unseen(known, contest, sample)

    def parse(self, columns: pl.DataFrame, contest: Contest, classes: tuple[str, ...]) -> pl.Series:
        first = columns.to_series()
        if columns.width > 1:
            return pl.Series(first.name, np.column_stack([_yes_no(cells) for cells in columns]))
        lists = ListFormat.parse(contest.list_format).split(_without_markers(first, classes))
        matrix, unknown = _indicators(lists, classes)
        cause = "lists a label that is not among the contest's classes. Correct it, or add it."
        refuse(first, pl.Series(unknown), cause)
        return pl.Series(first.name, matrix)

    def settle(
        self,
        contest: Contest,
        y: pl.Series,
        classes: tuple[str, ...],
        sample: pl.DataFrame | None,
        has_test: bool = True,
    ) -> Contest:
        if contest.metric == "f1":
            log.info(
                "f1 pools all rows and labels, as micro-f1. The mean over the labels is macro-f1, "
                "and the mean over the rows (Kaggle's Mean F1) is samples-f1."
            )
        return super().settle(contest, y, classes, sample)

    def strata(self, y: pl.Series) -> Array:
        return rarest_label(y.to_numpy())

    def class_sizes(self, y: pl.Series) -> Array:
        return np.asarray(y.to_numpy().sum(axis=0))

    def plain(self, y: pl.Series, format: SubmissionFormat) -> list[object]:
        names = np.array(format.names)
        return [names[row == 1].tolist() for row in y.to_numpy()]


class MultilabelEstimators(Estimators):
    def target(self, y: pl.Series, context: Context) -> Labels:
        return LabelProbabilities(y.to_numpy().astype(np.int64), context.classes).to_pandas()

    def adapt(self, estimator: Estimator, context: Context) -> Estimator:
        """A copy of a classifier learns each label, unless it sees to that itself."""
        from sklearn.base import is_classifier

        from models.per_label import PerLabel

        wraps = type(estimator).__module__ in ("sklearn.multiclass", "sklearn.multioutput")
        return estimator if wraps or not is_classifier(estimator) else PerLabel(estimator)

    def predict(
        self, estimator: Estimator, rows: Rows, y: pl.Series, context: Context
    ) -> LabelProbabilities:
        method, classes = estimators.richest_method(estimator), context.classes
        returned = getattr(estimator, method)(rows)
        if isinstance(returned, list) and all(np.ndim(part) == 2 for part in returned):
            # scikit-learn gives a matrix for each label: of one column, if the label was constant.
            pairs = zip(returned, y[0], strict=False)
            returned = np.transpose([p[:, 1] if p.shape[1] > 1 else c * p[:, 0] for p, c in pairs])
        returned = estimators.in_row_order(returned, method, rows)
        if set(classes) <= set(getattr(returned, "columns", ())):
            returned = returned[list(classes)]
        values = estimators.numbers(returned, method)
        if method == "decision_function":
            values = LabelProbabilities(values, classes).inverse_link().values
        if values.shape[1:] != (len(classes),) or ((values < 0) | (values > 1)).any():
            raise InputError(
                f"{method} must return a column of probabilities, from 0 to 1, for each of: "
                f"{', '.join(classes[:30])}."
            )
        return LabelProbabilities(values, classes)


class MultilabelDetection(Detection):
    def suitability(self, target: TargetClues) -> Suitability:
        if len(target.columns) > 1:
            are_yes_no = all(map(_is_yes_no, target.columns))
            return Suitability.CERTAIN if are_yes_no else Suitability.NONE
        values = _without_markers(target.values, ()).drop_nulls()
        if len(values) > MAX_CLASSES and not values.str.contains(r"[\s,;|]").any():
            return Suitability.NONE
        # Named classes, or a column for each, show whether they are whole cells or parts of them.
        named = target.classes or [column.name for column in target.sample if target.shows_classes]
        if named and len(values):
            if match_columns(named, values.to_list()):
                return Suitability.NONE
            parts = sorted(ListFormat.of(values).labels(values))
            if parts and match_columns(named, parts):
                return Suitability.CERTAIN
        shown = ListFormat.of(target.shown).labels(target.shown) if target.list_length > 1 else ()
        evidence = list_evidence(_without_markers(target.columns[0], ()), shown)
        if evidence and target.numbers is not None and not shown:  # 1,5 may well be a number
            return min(evidence, Suitability.LIKELY)
        return evidence

    def metric(self, target: TargetClues) -> str:
        if len(target.sample) > 1:
            cells = pl.concat([column.unique() for column in target.sample]).drop_nulls().unique()
            if cells.is_empty() or as_labels(cells).has_nulls():
                return "auc"
            if len(cells) > 1 or cells.cast(pl.Float64, strict=False).has_nulls():
                return "micro-f1"
            raise InputError(
                f"The sample submission holds {cells[0]} in every cell, which does not show "
                "whether the host wants labels or probabilities. Name the contest's metric with "
                "--metric: auc, logloss or rmse for probabilities; micro-f1, macro-f1 or "
                "samples-f1 for labels."
            )
        if (k := self.list_length(target)) > 1:
            raise InputError(
                "The sample submission lists several labels in a row, which does not show whether "
                f"the host wants the best {k} in order, or all that apply. Name the contest's "
                f"metric with --metric: map@{k}, or else samples-f1, micro-f1 or macro-f1."
            )
        return "auc" if len(target.columns) > 1 and not target.sample else "samples-f1"

    def list_length(self, target: TargetClues) -> int:
        lists = _sample_list_format(target.shown, _list_format(target), ()).split(target.shown)
        return int(lists.list.len().to_numpy().max(initial=1))

    def keys(self, target: TargetClues, metric: str) -> dict[str, str | list[str]]:
        return {} if len(target.columns) > 1 else {"list_format": _list_format(target)}


class MultilabelDiagnostics(ClassDiagnostics):
    row_win = "is nearer the true labels"

    def row_loss(self, y: pl.Series, predictions: Classified, metric: Metric) -> Array:
        return np.asarray(1 - formulas.true_class_probability(y, predictions).mean(axis=1))

    def distributions(self, data: Dataset) -> list[Distribution]:
        shares = data.labels.to_numpy().mean(axis=0)
        summary = f"{len(shares):,} in all, and {shares.sum():.2f} in a row on average."
        return [commonest("Labels", summary, data.classes, shares)]

    def figures(
        self, data: Dataset, y: pl.Series, oofs: Mapping[str, Classified], decided: Classified
    ) -> list[Figure]:
        true, top = y.to_numpy(), next(iter(oofs.values())).values
        shown = np.argsort(-true.sum(axis=0), kind="stable")[:MAX_CURVES]
        curves = roc({data.classes[i]: (true[:, i], top[:, i]) for i in shown})
        pooled = {name: (true.ravel(), oof.values.ravel()) for name, oof in oofs.items()}
        return [
            replace(curves, title="ROC of the top run, for the commonest labels"),
            calibration("Calibration of all labels", pooled),
        ]

    def describe(
        self, data: Dataset, y: pl.Series, predictions: Classified
    ) -> dict[str, pl.Series]:
        lists = ListFormat(", ")
        return {
            "true labels": _listed(y.to_numpy() == 1, data.classes, lists),
            "likely labels": _listed(predictions.values >= 0.5, data.classes, lists),
        }


MULTILABEL = Task(
    metrics=("auc", "logloss", "f1", "micro-f1", "macro-f1", "samples-f1", "map@k"),
    secondary_metrics=("auc", "logloss"),
    optional_keys=(*FEATURE_KEYS, "classes", "list_format"),
    submissions=MultilabelSubmissions(),
    target=MultilabelTarget(),
    estimators=MultilabelEstimators(),
    detection=MultilabelDetection(),
    diagnostics=MultilabelDiagnostics(leak_metric="auc"),
)


def _is_yes_no(cells: pl.Series) -> bool:
    """A label may have no positive row. A few other words are errors, which loading reports."""
    return not as_labels(cells.drop_nulls()).has_nulls() or TargetClues([cells], []).is_yes_no


def _yes_no(cells: pl.Series) -> Array:
    codes = as_labels(cells)
    cause = "is neither yes nor no. Write 1 or 0, or remove the row."
    refuse(cells.fill_null(""), codes.is_null(), cause)
    return codes.to_numpy()


def _without_markers(cells: pl.Series, classes: Sequence[str]) -> pl.Series:
    """Null for a cell such as NaN, unless that is a label: a known one, or one in some list."""
    markers = cells.filter(cells.str.to_lowercase().is_in(NO_LABEL)).unique()
    if markers.is_empty():
        return cells
    others = cells.filter(~cells.is_in(markers.implode()))
    empty = set(markers) - {*classes, *ListFormat.of(others).labels(others)}
    return cells.replace(dict.fromkeys(empty)) if empty else cells


def _list_format(target: TargetClues) -> str:
    if len(target.columns) > 1:
        return ""
    return str(ListFormat.of(_without_markers(target.values, ())))


def _sample_list_format(cells: pl.Series, training: str, classes: Sequence[str]) -> ListFormat:
    """The sample's own format, as far as it shows one, and otherwise the training file's."""
    usual, cells = ListFormat.parse(training), cells.str.strip_chars().unique()
    cells = cells.filter(cells != "")
    shown = ListFormat.of(cells)
    if shown.brackets:
        return usual if usual.brackets and not shown.quote else shown
    names = {*classes}
    if any(len(parts) > 1 for parts in shown.split(cells.filter(~cells.is_in(names))).to_list()):
        return shown
    return ListFormat() if usual.brackets and len(cells) else usual


def _indicators(lists: pl.Series, names: Sequence[str]) -> tuple[Array, Array]:
    """Zeros and ones, rows by names, and the rows that list some other name."""
    lengths = lists.list.len().to_numpy()
    rows = np.repeat(np.arange(len(lists)), lengths)
    codes = positions(lists.filter(lengths > 0).explode(), pl.Series(names, dtype=pl.String))
    matrix = np.zeros((len(lists), len(names) + 1), np.int8)
    matrix[rows, codes] = 1
    return np.ascontiguousarray(matrix[:, :-1]), matrix[:, -1] == 1


def _listed(chosen: Array, names: Sequence[str], format: ListFormat) -> pl.Series:
    """A cell for each row of `chosen`, which holds codes or is a mask."""
    known = np.array(names, dtype=object)
    return pl.Series([format.join(known[row].tolist()) for row in chosen], dtype=pl.String)


def _read_yes_no(cells: Cells, format: SubmissionFormat) -> Array:
    codes = labels.label_codes(cells.text, format.labels) if format.header else None
    if codes is None:  # imported predictions need not be spelt for the host
        codes = as_labels(cells.text).fill_null(-1).to_numpy()
    wanted = " or ".join(format.labels or YES_NO[0])
    cells.refuse(codes < 0, f"{{}} is not a label that the host takes. It wants {wanted}.")
    return codes


def _read_sets(cells: Cells, lists: pl.Series, format: SubmissionFormat) -> Array:
    matrix, unknown = _indicators(lists, format.labels)
    example = ListFormat.parse(format.list_format).join(format.labels[:2])
    cells.refuse(unknown, f"{{}} is not a list of the contest's labels, such as {example!r}.")
    return matrix

"""Row losses, slices and figures, by which runs are compared and reported."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Generic

import numpy as np
import polars as pl

from competition.core.dataset import Dataset
from competition.core.metrics import Metric
from competition.core.metrics.formulas import dense
from competition.core.parallel import cores
from competition.tasks.submissions import P
from features.arrays import Array
from features.roles import ROW
from features.tabular.numbers import sample
from features.weights import normalised, take, weighted
from models.predictions import Dense
from models.registry import models_for

WORST_ROWS = 12
MAX_POINTS, MAX_CLASSES, MAX_TARGETS = 600, 12, 4
UNIT = (0.0, 1.0)


@dataclass(frozen=True)
class Plot:
    title: str
    x_label: str
    y_label: str
    series: dict[str, Array]  # by run: rows of x and y
    x_range: tuple[float, float] = UNIT
    y_range: tuple[float, float] = UNIT
    guide: tuple[float, float] = UNIT  # the heights of the ends of a dashed line
    lines: bool = True
    dots: bool = False


@dataclass(frozen=True)
class ConfusionMatrix:
    classes: list[str]
    counts: Array  # true by predicted


@dataclass(frozen=True)
class Distribution:
    """Of a target."""

    name: str
    summary: str
    shares: list[tuple[str, float]]  # of the rows, by class, item or range of values


Figure = Plot | ConfusionMatrix
Outcomes = Mapping[str, tuple[Array, Array]]  # by run: whether each event came, and its probability


@dataclass(frozen=True)
class Diagnostics(Generic[P]):
    """What comparisons and the report measure. The defaults suit predictions of numbers."""

    row_win = "is nearer the truth"  # what the run with the lower `row_loss` does
    # What scores are judged by for leaks, if it is 1 for perfect ones. None for the contest's own.
    leak_metric: str | None = None

    def row_loss(self, y: pl.Series, predictions: P, metric: Metric) -> Array:
        true, predicted = on_scale(y, dense(predictions), metric)
        return np.asarray(np.abs(true - predicted).mean(axis=1))

    def smooth_metric(self, metric: Metric) -> Metric:
        """What weights and trials are chosen by: the metric, or a less noisy one that tracks it."""
        return metric

    def slice_keys(self, data: Dataset) -> dict[str, pl.Series]:
        """Values by which a scored row is either seen or unseen in its training rows."""
        group = data.contest.roles.group
        return {group: data.train[group]} if group else {}

    def slices(self, data: Dataset, scored: Array) -> dict[str, Array]:
        """Masks of other groups of training rows that get a score of their own."""
        return {}

    def tables(self, data: Dataset, rows: Array, oofs: Mapping[str, P]) -> dict[str, pl.DataFrame]:
        """The report's tables on the top runs, by their titles. `rows` are the scored ones."""
        return {}

    def figures(
        self, data: Dataset, y: pl.Series, oofs: Mapping[str, P], decided: P
    ) -> list[Figure]:
        """The report's figures on the top runs. `decided` is the first one's, as submitted."""
        return []

    def sizes(self, data: Dataset) -> dict[str, tuple[int, str]]:
        """The counts that the first look at the data leads with, each with a remark."""
        roles, test = data.contest.roles, 0 if data.test is None else len(data.test)
        joined = f"{len(data.origins):,} from side tables" if data.origins else ""
        return {
            "Training rows": (len(data.train), f"{data.splitter().name} split"),
            "Test rows": (test, ""),
            "Columns": (len({*data.train.columns} - {ROW, roles.id}), joined),
        }

    def given_rows(self, data: Dataset) -> tuple[pl.DataFrame, pl.DataFrame | None]:
        """The training and test rows whose columns the report describes."""
        return data.train, data.test

    def distributions(self, data: Dataset) -> list[Distribution]:
        """The training rows' targets."""
        y, names = data.labels.to_numpy().reshape(len(data.labels), -1), data.contest.roles.targets
        return [histogram(name, y[:, i]) for i, name in enumerate(names[:MAX_TARGETS])]

    def importances(self, data: Dataset, training: Array | None = None) -> dict[str, float]:
        """Each column's share of what a quick model learns from the masked rows, largest first."""
        if "lightgbm" not in models_for(data.contest.task):
            return {}
        from models.tabular.importances import importances

        rows, y = data.train, data.labels
        if (training := data.weighing(training)) is not None:
            rows, y = rows.filter(training), y.filter(training)
        return importances(rows, y, data.context(training, threads=cores()))

    def worst_rows(
        self,
        data: Dataset,
        rows: Array,
        y: pl.Series,
        oof: P,
        metric: Metric,
        columns: Sequence[str] = (),
    ) -> tuple[str, pl.DataFrame]:
        """A caption, and the training `rows` that were predicted worst, with these `columns`."""
        weights, roles = normalised(take(data.weights, rows)), data.contest.roles
        losses = weighted(self.row_loss(y, oof, metric), weights)
        worst = np.argsort(-losses, kind="stable")[:WORST_ROWS]
        columns = columns or [*roles.numbers[:2], *roles.categories[:1]]
        names = dict.fromkeys([roles.id, roles.time, *columns, *roles.text[:1]])
        shown = data.train.select(name for name in names if name)[rows[worst]]
        outcomes = self.describe(data, y[worst], oof.take(worst))
        errors = "errors" if weights is None else "weighted errors"
        return f"The rows with the largest {errors}.", pl.DataFrame(shown.to_dict() | outcomes)

    def describe(self, data: Dataset, y: pl.Series, predictions: P) -> dict[str, pl.Series]:
        """The truth and the predictions of some rows, as columns to show."""
        values = dense(predictions)
        true = values.with_values(values.perfect(y)).to_frame().to_dict()
        return true | {f"predicted {c.name}": c.round_sig_figs(5) for c in values.to_frame()}


def on_scale(y: pl.Series, predictions: Dense, metric: Metric) -> tuple[Array, Array]:
    """The true and the predicted values, on the scale on which the metric measures errors."""
    true = predictions.with_values(predictions.perfect(y))
    return metric.to_scale(true).values, metric.to_scale(predictions).values


def histogram(name: str, values: Array) -> Distribution:
    """The outer bins take the outliers, which would otherwise squeeze all the rest into one."""
    low, start, median, end, high = np.quantile(values, [0, 0.01, 0.5, 0.99, 1])
    summary = f"from {low:,.6g} to {high:,.6g}, with median {median:,.6g}"
    summary += f" and mean {values.mean():,.6g}."
    distinct, counts = np.unique(values, return_counts=True)
    labels = [f"{value:,.6g}" for value in distinct[:MAX_CLASSES]]
    if len(distinct) > MAX_CLASSES:
        width = (end - start or high - low) / 10
        unit = 10 ** np.floor(np.log10(width))
        width = np.ceil(width / unit) * unit
        edges = (start // width + np.arange(1, 11)) * width
        ends = [low, *edges[edges < high], high]
        counts = np.histogram(values, ends)[0]
        labels = [f"{a:,.6g} to {b:,.6g}" for a, b in pairwise(ends)]
    return Distribution(name, summary, list(zip(labels, counts / len(values), strict=True)))


def commonest(name: str, summary: str, labels: Sequence[str], shares: Array) -> Distribution:
    """A few labels keep their order. Of many, the commonest are shown."""
    shown = np.arange(len(labels))
    if len(labels) > MAX_CLASSES:
        shown = np.argsort(-shares, kind="stable")[:MAX_CLASSES]
        summary += f" These are the {MAX_CLASSES} commonest."
    return Distribution(name, summary, [(labels[i], shares[i]) for i in shown.tolist()])


def roc(outcomes: Outcomes) -> Plot:
    from sklearn.metrics import roc_curve

    series = {}
    for name, (y, values) in outcomes.items():
        if y.min() == y.max():
            continue
        false, true, _ = roc_curve(y, values, drop_intermediate=False)
        # Evenly along the curve, so that the long straight step of a tie keeps both its ends.
        points = np.searchsorted(false + true, np.linspace(0, 2, MAX_POINTS // 3))
        points = np.unique(np.clip([points - 1, points], 0, len(false) - 1))
        series[name] = np.column_stack([false[points], true[points]])
    return Plot("ROC", "false positive rate", "true positive rate", series)


def calibration(title: str, outcomes: Outcomes) -> Plot:
    """A dot is a tenth of the rows."""
    from sklearn.calibration import calibration_curve

    series = {}
    for name, (y, p) in outcomes.items():
        observed, predicted = calibration_curve(y, p.clip(0, 1), n_bins=10, strategy="quantile")
        series[name] = np.column_stack([predicted, observed])
    return Plot(title, "predicted probability", "observed share", series, dots=True)


def residuals(target: str, y: Array, y_pred: Array) -> Plot:
    """Of a sample of the rows, and the worst ones."""
    worst = np.argsort(-np.abs(y - y_pred), kind="stable")[:WORST_ROWS]
    shown = np.union1d(sample(np.arange(len(y)), MAX_POINTS), worst)
    points = np.column_stack([y_pred, y - y_pred])[shown]
    reach = float(np.abs(points[:, 1]).max()) or 1.0
    low, high = float(points[:, 0].min()), float(points[:, 0].max())
    span = (low, high) if high > low else (low - reach, high + reach)
    labels = f"Residuals of {target}", "predicted", "true minus predicted"
    return Plot(*labels, {"": points}, span, (-reach, reach), (0, 0), lines=False, dots=True)


def confusion_matrix(y: Array, y_pred: Array, classes: Sequence[str]) -> ConfusionMatrix:
    """Of many classes, the commonest are shown and the others share a row."""
    sizes = np.bincount(y, minlength=len(classes))
    shown = np.sort(np.argsort(-sizes, kind="stable")[:MAX_CLASSES])
    names = [classes[i] for i in shown]
    if len(shown) < len(classes):
        names.append("(others)")
    place = np.full(len(classes), len(shown))
    place[shown] = np.arange(len(shown))
    counts = np.bincount(place[y] * len(names) + place[y_pred], minlength=len(names) ** 2)
    return ConfusionMatrix(names, counts.reshape(len(names), -1))

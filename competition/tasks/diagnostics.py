"""The figures that tasks offer the report, as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from models.predictions import Array

MAX_POINTS, MAX_CLASSES = 600, 12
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


Figure = Plot | ConfusionMatrix


def roc(y: Array, probabilities: Mapping[str, Array]) -> Plot:
    from sklearn.metrics import roc_curve

    series = {}
    for name, values in probabilities.items() if y.min() < y.max() else ():
        false, true, _ = roc_curve(y, values, drop_intermediate=False)
        # Evenly along the curve, so that the long straight step of a tie keeps both its ends.
        at = np.searchsorted(false + true, np.linspace(0, 2, MAX_POINTS // 3))
        at = np.unique(np.clip([at - 1, at], 0, len(false) - 1))
        series[name] = np.column_stack([false[at], true[at]])
    return Plot("ROC", "false positive rate", "true positive rate", series)


def calibration(title: str, outcomes: Mapping[str, tuple[Array, Array]]) -> Plot:
    """From each run's outcomes and their probabilities. A dot is a tenth of the rows."""
    from sklearn.calibration import calibration_curve

    series = {
        name: np.column_stack(
            calibration_curve(1 * y, np.clip(p, 0, 1), n_bins=10, strategy="quantile")[::-1]
        )
        for name, (y, p) in outcomes.items()
    }
    return Plot(title, "predicted probability", "observed share", series, dots=True)


def residuals(target: str, y: Array, y_pred: Array) -> Plot:
    step = len(y) // MAX_POINTS + 1
    points = np.column_stack([y_pred, y - y_pred])[::step]
    reach = float(np.abs(points[:, 1]).max()) or 1.0
    low, high = float(points[:, 0].min()), float(points[:, 0].max())
    span = (low, high) if high > low else (low - reach, high + reach)
    labels = f"Residuals of {target}", "predicted", "true minus predicted"
    return Plot(*labels, {"": points}, span, (-reach, reach), (0, 0), lines=False, dots=True)


def confusion_matrix(y: Array, y_pred: Array, classes: Sequence[str]) -> ConfusionMatrix:
    """Of many classes, the commonest are shown and the others share a row."""
    sizes = np.bincount(y, minlength=len(classes))
    shown = np.sort(np.argsort(-sizes, kind="stable")[:MAX_CLASSES])
    names = [classes[at] for at in shown] + ["(others)"] * (len(shown) < len(classes))
    place = np.full(len(classes), len(shown))
    place[shown] = np.arange(len(shown))
    counts = np.bincount(place[y] * len(names) + place[y_pred], minlength=len(names) ** 2)
    return ConfusionMatrix(names, counts.reshape(len(names), -1))

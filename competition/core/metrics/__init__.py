"""The metrics by name."""

import re
from functools import partial
from math import inf

from competition.core.metrics import formulas
from competition.core.metrics.decisions import tune_class_weights, tune_rounding, tune_threshold
from competition.core.metrics.formulas import of_labels, of_values
from competition.core.metrics.metric import Metric
from models.errors import unknown

__all__ = ["METRICS", "Metric", "find_metric"]

_error = partial(Metric, greater_is_better=False, bounds=(0, inf))
METRICS = {
    metric.name: metric
    for metric in (
        Metric("auc", formulas.auc, "ranking", within_fold=True),
        _error("logloss", formulas.log_loss, "probability"),
        Metric("accuracy", of_labels(formulas.accuracy), "label"),
        Metric("precision", of_labels(formulas.precision), "label"),
        Metric("recall", of_labels(formulas.recall), "label"),
        Metric("f", of_labels(formulas.f1), "label"),  # F1 at a threshold of 0.5
        Metric("f1", of_labels(formulas.f1), "label", tune=tune_threshold),
        Metric("macro-f1", of_labels(formulas.macro_f1), "label", tune=tune_class_weights),
        Metric(
            "kappa",
            of_labels(formulas.quadratic_kappa),
            "label",
            bounds=(-1, 1),
            loss="ordinal",
            within_fold=True,
            tune=tune_rounding,
        ),
        _error("rmse", of_values(formulas.rmse), "value", loss="squared"),
        _error("rmsle", of_values(formulas.rmsle), "value", loss="squared-log"),
        _error("mae", of_values(formulas.mae), "value", loss="absolute"),
        Metric(
            "r2",
            of_values(formulas.r2),
            "value",
            bounds=(-inf, 1),
            loss="squared",
            within_fold=True,
        ),
    )
}


def find_metric(name: str) -> Metric:
    if match := re.fullmatch(r"map@([1-9]\d*)", name):
        k = int(match[1])
        return Metric(name, partial(formulas.mean_average_precision, k=k), "ranking", k=k)
    if name not in METRICS:
        raise unknown("metric", name, ["map@5", *METRICS])
    return METRICS[name]

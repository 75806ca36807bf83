"""The metrics by name."""

import re
from functools import partial
from math import inf

from competition.core.metrics import correlations, decisions, errors, formulas
from competition.core.metrics.formulas import of_labels, of_values
from competition.core.metrics.metric import Metric
from models.errors import unknown

__all__ = ["METRICS", "Metric", "find_metric"]

_error = partial(Metric, greater_is_better=False, bounds=(0, inf))
_correlation = partial(Metric, bounds=(-1, 1), loss="squared", within_fold=True)
METRICS = {
    metric.name: metric
    for metric in (
        Metric("auc", formulas.auc, "ranking", within_fold=True),
        Metric("average-precision", formulas.average_precision, "ranking", within_fold=True),
        _error("logloss", formulas.log_loss, "probability"),
        Metric("accuracy", of_labels(formulas.accuracy), "label"),
        Metric("precision", of_labels(formulas.precision), "label"),
        Metric("recall", of_labels(formulas.recall), "label"),
        Metric("f", of_labels(formulas.f1), "label"),  # F1 at a threshold of 0.5
        Metric("f1", of_labels(formulas.f1), "label", tune=decisions.tune_threshold),
        Metric("micro-f1", of_labels(formulas.f1), "label", tune=decisions.tune_threshold),
        Metric("macro-f1", of_labels(formulas.macro_f1), "label", tune=decisions.tune_macro_f1),
        Metric(
            "samples-f1", of_labels(formulas.samples_f1), "label", tune=decisions.tune_samples_f1
        ),
        Metric(
            "balanced-accuracy",
            of_labels(formulas.balanced_accuracy),
            "label",
            tune=decisions.tune_balance,
        ),
        _correlation(
            "mcc",
            of_labels(correlations.matthews),
            "label",
            loss="log",
            tune=partial(decisions.tune_class_weights, correlations.matthews),
        ),
        Metric(
            "kappa",
            of_labels(formulas.quadratic_kappa),
            "label",
            bounds=(-1, 1),
            loss="ordinal",
            within_fold=True,
            tune=decisions.tune_rounding,
        ),
        _error("rmse", of_values(formulas.rmse), "value", loss="squared"),
        _error("rmsle", of_values(formulas.rmsle), "value", loss="squared-log"),
        _error("mae", of_values(formulas.mae), "value", loss="absolute"),
        _error("medae", of_values(errors.medae), "value", loss="absolute"),
        _error("smape", of_values(errors.smape), "value", bounds=(0, 200), loss="absolute"),
        _error("mape", of_values(errors.mape), "value", loss="absolute"),
        _error("rmspe", of_values(errors.rmspe), "value", loss="absolute"),
        _correlation("pearson", of_values(correlations.pearson), "value"),
        _correlation("spearman", of_values(correlations.spearman), "ranking"),
        _correlation("gini", of_values(correlations.gini), "ranking"),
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

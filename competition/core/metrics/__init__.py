"""The metrics by name."""

import re
from collections.abc import Callable
from functools import partial
from math import inf

from competition.core.metrics import correlations, decisions, errors, formulas
from competition.core.metrics.adjustments import tune_error
from competition.core.metrics.formulas import Scorer, of_labels, of_values
from competition.core.metrics.metric import Metric
from features.arrays import Array
from models.errors import unknown

__all__ = ["METRICS", "Metric", "find_metric"]

_error = partial(Metric, greater_is_better=False, bounds=(0, inf))
_correlation = partial(Metric, bounds=(-1, 1), loss="squared", within_fold=True)


def _relative(
    name: str,
    formula: Callable[[Array, Array], Scorer],
    bounds: tuple[float, float] = (0, inf),
    skips_zeros: bool = False,
) -> Metric:
    return _error(
        name,
        of_values(formula),
        "value",
        bounds=bounds,
        loss="squared-relative",
        other_losses=("absolute-relative", "percentage", "squared", "absolute"),
        skips_zeros=skips_zeros,
        tune=partial(tune_error, formula),
    )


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
        Metric("micro-f1", of_labels(formulas.micro_f1), "label", tune=decisions.tune_micro_f1),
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
        _error(
            "medae",
            of_values(errors.medae),
            "value",
            loss="absolute",
            other_losses=("squared", "squared-relative", "absolute-relative", "mode"),
        ),
        _relative("smape", errors.smape, bounds=(0, 200)),
        _relative("mape", errors.mape, skips_zeros=True),
        _relative("rmspe", errors.rmspe, skips_zeros=True),
        _correlation(
            "pearson",
            of_values(correlations.pearson),
            "value",
            other_losses=("squared-relative", "absolute"),
        ),
        _correlation(
            "spearman",
            of_values(correlations.spearman),
            "ranking",
            loss="rank",
            other_losses=("squared-relative", "absolute"),
        ),
        _correlation(
            "gini", of_values(correlations.gini), "ranking", other_losses=("rank", "absolute")
        ),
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


GAINS = {
    "map": formulas.precision_gain,
    "ndcg": formulas.discounted_gain,
    "recall": formulas.recall_gain,
}


def find_metric(name: str) -> Metric:
    if (match := re.fullmatch(r"(\w+)@([1-9]\d*)", name)) and match[1] in GAINS:
        gain, k = GAINS[match[1]], int(match[2])
        return Metric(name, partial(formulas.top_k, k=k, gain=gain), "ranking", k=k, gain=gain)
    if name not in METRICS:
        raise unknown("metric", name, ["map@5", *METRICS])
    return METRICS[name]

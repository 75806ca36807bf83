"""A user's own metric: a function of y_true and y_pred, as in scikit-learn.

Generated predictions show what it takes, which way is better, and which loss suits it.
The function's attributes `needs` and `greater_is_better` overrule that.
"""

import inspect
import logging
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import inf, isclose, isnan, nan
from typing import SupportsFloat

import numpy as np
import polars as pl

from competition.core.metrics import Metric
from competition.core.metrics.adjustments import tune_values
from competition.core.metrics.decisions import tune_labels
from competition.core.metrics.formulas import Scorer, classified, dense
from competition.core.metrics.metric import Needs
from competition.core.user_code import UserCode, running
from competition.tasks.labels import label_keys
from features.arrays import Array
from features.context import Loss
from features.weights import take
from models.errors import InputError, unknown
from models.predictions import Dense, Predictions, Values

log = logging.getLogger("podium")
PROBE_ROWS = 600
VALUE_LOSSES: tuple[Loss, ...] = (
    "squared",
    "absolute",
    "squared-relative",
    "absolute-relative",
    "percentage",
    "rank",
    "mode",
)
WEIGHT_NAMES = ("sample_weights", "weights", "weight", "w")  # of an optional third parameter


@dataclass(frozen=True, eq=False)
class CustomFormula:
    code: UserCode
    needs: Needs
    labels: tuple[object, ...] = ()  # what the function gets for each class code; () for the codes

    @cached_property
    def function(self) -> Callable[..., SupportsFloat]:
        function: Callable[..., SupportsFloat] = self.code.load()
        return function

    @cached_property
    def weight_parameter(self) -> inspect.Parameter | None:
        """`sample_weight`, or a third parameter that is required or is named like weights."""
        try:
            parameters = inspect.signature(self.function).parameters
        except ValueError:  # compiled functions may have none
            return None
        if "sample_weight" in parameters:
            return parameters["sample_weight"]
        for third in list(parameters.values())[2:3]:
            is_one = third.kind not in (third.VAR_POSITIONAL, third.VAR_KEYWORD)
            is_named = third.default is None and third.name in WEIGHT_NAMES
            if is_one and (third.default is third.empty or is_named):
                return third
        return None

    def __getstate__(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if key != "function"}

    def __call__(self, y: pl.Series, predictions: Predictions) -> Scorer:
        return self.weighted(y, predictions, None)

    def weighted(self, y: pl.Series, predictions: Predictions, weights: Array | None) -> Scorer:
        true = y.to_numpy()
        predicted = self.predicted(predictions)

        def scorer(counts: Array) -> float:
            rows = np.repeat(np.arange(len(y)), counts.astype(np.int64))
            # A resample may lack a class, which is no fault of the function.
            call = self.call if (counts == 1).all() else self.attempt
            return call(true[rows], predicted[rows], take(weights, rows))

        return scorer

    def predicted(self, predictions: Predictions) -> Array:
        if self.needs == "label":
            return classified(predictions).most_likely()
        return dense(predictions).values

    def call(self, true: Array, predicted: Array, weights: Array | None = None) -> float:
        """The function's value. Classes are given as codes, and reach it as `labels`."""
        if self.needs == "value":
            predicted = predicted.reshape(true.shape)
        elif self.labels:
            labels = pl.Series(self.labels).to_numpy()
            true = labels[true]
            if self.needs == "label":
                predicted = labels[predicted]
            elif predicted.ndim == 2:  # scikit-learn expects the columns in sorted order
                predicted = predicted[:, np.argsort(labels)]
        else:
            true = true.astype(np.int64)
        function, arguments = self.function, [true.copy(), predicted.copy()]
        parameter = self.weight_parameter
        if weights is not None:
            self.check_takes_weights()
        elif parameter and parameter.default is parameter.empty:
            weights = np.ones(len(true))
        if parameter and weights is not None:
            if parameter.kind is parameter.POSITIONAL_ONLY:
                arguments.append(weights)
            else:
                function = partial(function, **{parameter.name: weights})
        with running(self.code.label):
            return float(function(*arguments))

    def check_takes_weights(self) -> None:
        if self.weight_parameter is None:
            raise InputError(
                f"The rows have weights, and {self.code.label} takes none. Give it a third "
                "parameter, sample_weight, or do without the weights: --weight none."
            )

    def attempt(self, true: Array, predicted: Array, weights: Array | None = None) -> float:
        """NaN where the function fails."""
        try:
            with warnings.catch_warnings(action="ignore"):
                return self.call(true, predicted, weights)
        except InputError:
            return nan

    def gain(self, sign: int, true: Array, predicted: Array) -> float:
        score = self.attempt(true, predicted)
        return -inf if isnan(score) else sign * score


def unsettled_metric(code: UserCode, forms: Sequence[Needs]) -> Metric:
    """The metric before the labels are read. `Target.settle` completes it."""
    if not forms:
        raise InputError("This kind of contest takes no metric of your own.")
    needs = getattr(code.load(), "needs", forms[0])
    if needs not in forms:
        raise unknown("value of needs", str(needs), forms)
    # It may compare rows with each other, so it is applied fold by fold.
    return Metric(
        code.label,
        CustomFormula(code, needs),
        needs,
        bounds=(-inf, inf),
        within_fold=True,
        source=code.text_fingerprint,
    )


def sees_written_labels(metric: Metric) -> bool:
    formula = metric.formula
    return isinstance(formula, CustomFormula) and formula.needs == "label" and bool(formula.labels)


def value_metric(metric: Metric, targets: tuple[str, ...]) -> Metric:
    """A fit chooses among the losses. It starts from the one whose best constant is the metric's.

    If none is, the predictions are also adjusted out of fold.
    """
    formula = _own(metric)
    column = np.exp(np.random.default_rng(0).normal(3, 1, PROBE_ROWS + 1))
    values = np.tile(column[:, None], len(targets))
    y = values if len(targets) > 1 else column
    good, bad = Values(1.01 * values, targets), Values(2 * values[::-1], targets)
    sign = _directions([[formula]], y, good, bad)[formula]

    def gain(constant: float) -> float:
        return formula.gain(sign, y, np.full(y.shape, constant))

    gains: dict[Loss, float] = {
        "squared": gain(column.mean()),
        "absolute": gain(float(np.median(column))),
        "squared-log": gain(np.expm1(np.log1p(column).mean())),
    }
    best = max(*gains.values(), *map(gain, np.quantile(column, np.linspace(0, 1, 51))))
    loss = next((loss for loss in gains if isclose(gains[loss], best, abs_tol=1e-9)), None)
    tune = None if loss else partial(tune_values, partial(formula.gain, sign))
    is_relative = isclose(formula.attempt(y, 2 * y), formula.attempt(10 * y, 20 * y))
    loss = loss or ("squared-relative" if is_relative else "squared")
    others = tuple(other for other in VALUE_LOSSES if other != loss and (tune or other != "mode"))
    source = formula.code.text_fingerprint + ("-tuned" if tune else "")
    return replace(
        metric, greater_is_better=sign > 0, loss=loss, other_losses=others, tune=tune, source=source
    )


def class_metric(
    metric: Metric,
    classes: tuple[str, ...],
    from_matrix: Callable[[Array, tuple[str, ...]], Dense],
    writes_labels: Callable[[Metric], bool],
) -> Metric:
    """`writes_labels` says whether the submission holds labels under a metric."""
    own, count = _own(metric), len(classes)
    y, one_hot = np.arange(max(PROBE_ROWS // count, 2) * count) % count, np.eye(count)
    good, bad = (from_matrix(0.7 * one_hot[codes] + 0.3 / count, classes) for codes in (y, y - 1))
    forms: list[Needs] = [own.needs] if hasattr(own.function, "needs") else ["probability", "label"]
    true = classified(good).most_likely()  # class codes, or a 0 or 1 for each of several labels
    written = _as_written(classes) if true.ndim == 1 else ()
    signs = _directions(_spellings(own.code, forms, written), true, good, bad)
    metrics = [
        replace(metric, formula=formula, needs=formula.needs, greater_is_better=sign > 0, tune=None)
        for formula, sign in signs.items()
    ]
    # The metric of probabilities comes first. The sample submission may settle which is meant.
    if len(metrics) == 1 or not any(map(writes_labels, metrics)):
        metric = metrics[0]
    elif all(map(writes_labels, metrics)):
        metric = metrics[1]
    else:
        # The exact posterior of evenly spread classes, each seen with Gaussian noise.
        odds = np.exp(one_hot[y] + np.random.default_rng(0).normal(size=(len(y), count)))
        metric = _better_form(metrics, from_matrix(odds / odds.sum(axis=1)[:, None], classes), true)
    formula = _own(metric)
    spelling = "as written" if formula.labels else f"as codes from 0, for {', '.join(classes[:10])}"
    if true.ndim == 2:
        spelling = f"as columns of 0 and 1, for {', '.join(classes[:10])}"
    form = "labels" if metric.needs == "label" else "probabilities"
    log.info("%s gets predicted %s, and the classes %s.", metric.name, form, spelling)
    if metric.needs == "label":
        metric = replace(metric, tune=partial(tune_labels, partial(formula.gain, metric.sign)))
    # Stored scores hold only if the function got the same arguments.
    plain = not metric.tune and formula.labels in ((), tuple(range(count)))
    return replace(metric, source=own.code.text_fingerprint + ("" if plain else f"-{metric.needs}"))


def _own(metric: Metric) -> CustomFormula:
    assert isinstance(metric.formula, CustomFormula)
    return metric.formula


def _as_written(classes: tuple[str, ...]) -> tuple[object, ...]:
    """Numbers as numbers, True and False as Booleans, and words as text."""
    keys = label_keys(pl.Series(classes))
    if set(keys.str.to_lowercase()) == {"false", "true"}:
        return tuple(keys.str.to_lowercase() == "true")
    for dtype in (pl.Int64, pl.Float64):
        numbers = keys.cast(dtype, strict=False)
        if numbers.drop_nulls().n_unique() == len(classes):
            return tuple(numbers)
    return classes


def _spellings(
    code: UserCode, forms: list[Needs], labels: tuple[object, ...]
) -> list[list[CustomFormula]]:
    """The formulas with the labels as written, and then those with codes."""
    written, codes = ([CustomFormula(code, form, kind) for form in forms] for kind in (labels, ()))
    # scikit-learn takes one probability to be that of the label that sorts last.
    if len(labels) == 2 and not pl.Series(labels).is_sorted() and forms[0] == "probability":
        written[0], codes[0] = codes[0], written[0]
    return [written, codes]


def _directions(
    rounds: list[list[CustomFormula]], y: Array, good: Dense, bad: Dense
) -> dict[CustomFormula, int]:
    """The formulas that tell good from bad, of the first round that has any, with their signs."""
    function, code = rounds[0][0].function, rounds[0][0].code
    for formulas in rounds:
        signs = {}
        for formula in formulas:
            better, worse = (formula.attempt(y, formula.predicted(part)) for part in (good, bad))
            if not isnan(better - worse) and not isclose(better, worse):
                signs[formula] = 1 if getattr(function, "greater_is_better", better > worse) else -1
        if signs:
            return signs
    formulas = rounds[0]
    if hasattr(function, "greater_is_better") and len(formulas) == 1:
        return {formulas[0]: 1 if function.greater_is_better else -1}
    failure = ""
    try:
        formulas[-1].call(y, formulas[-1].predicted(good))
    except InputError as error:
        failure = f"\n{error}"
    forms = " or ".join(repr(formula.needs) for formula in formulas)
    raise InputError(
        f"A metric is a function of y_true and y_pred, and {code.label} does not tell good "
        f"predictions from bad in a small example. If it is right, set {code.name}.needs to "
        f"{forms} and {code.name}.greater_is_better to True or False.{failure}"
    )


def _better_form(metrics: list[Metric], calibrated: Dense, y: Array) -> Metric:
    """AUC and log loss reward probabilities, while F-scores and costs reward a decision."""
    of_probabilities, of_labels = metrics
    code = _own(of_labels).code
    if of_probabilities.sign != of_labels.sign:
        raise InputError(
            f"{code.label} takes both probabilities and labels, and the sample does not show which "
            f"the host wants. Set {code.name}.needs to 'probability' or 'label'."
        )
    soft, hard = (_own(m).gain(m.sign, y, _own(m).predicted(calibrated)) for m in metrics)
    return of_probabilities if soft > hard and not isclose(soft, hard) else of_labels

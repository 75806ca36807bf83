"""The metric that a user names: one of the task's, or a function of their own."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from competition.core.contest import Contest
from competition.core.metrics import Metric, find_metric
from competition.core.metrics.formulas import Scorer
from competition.core.user_code import UserCode, names_a_file, running
from competition.tasks import TASKS
from models.errors import InputError, unknown
from models.predictions import Array, Predictions

MAX_K = 100
# Other usual names, as Kaggle and scikit-learn have them.
ALIASES = {
    "rocauc": "auc",
    "crossentropy": "logloss",
    "f1macro": "macro-f1",
    "macrof1": "macro-f1",
    "qwk": "kappa",
}


def metric_name(given: str, k: int = Contest.k) -> str:
    """The kit's own spelling. `k` serves a MAP that names none."""
    text = given.strip().lower()
    if found := re.fullmatch(r"map(?:@(?:k|([0-9]{1,9})))?", text):
        if not 1 <= (k := int(found[1] or k)) <= MAX_K:
            raise InputError(f"The k of map@k must be from 1 to {MAX_K}.")
        return f"map@{k}"
    plain = re.sub(r"[-_ ]", "", text)
    return ALIASES.get(plain, "logloss" if plain == "logloss" else text)


def tasks_with(metric: str) -> list[str]:
    """The names of the tasks that have this metric."""
    name = re.sub(r"@\d+$", "@k", metric_name(metric))
    if found := [key for key, task in TASKS.items() if name in task.metrics]:
        return found
    raise unknown("metric", metric, dict.fromkeys(m for t in TASKS.values() for m in t.metrics))


def with_metric(contest: Contest, given: object, folder: Path = Path()) -> Contest:
    task = TASKS[contest.task]
    if not isinstance(given, str) or names_a_file(given):
        own = _own_metric(contest, UserCode.find(given, "metric", folder))
        return replace(contest, metric=own.name, own_metric=own)
    name = metric_name(given, contest.k)
    if re.sub(r"@\d+$", "@k", name) not in task.metrics:
        raise unknown(f"{contest.task} metric", given, task.metrics)
    k = (find_metric(name).k or contest.k) if "k" in task.optional_keys else contest.k
    return replace(contest, metric=name, k=k, own_metric=None)


@dataclass(frozen=True)
class OwnFormula:
    """A function of y_true and y_pred, as in scikit-learn."""

    code: UserCode
    task: str
    needs: str

    @cached_property
    def function(self) -> Any:
        return self.code.load()

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "function"}

    def __call__(self, y: pl.Series, predictions: Predictions) -> Scorer:
        true, predicted = TASKS[self.task].metric_arguments(y, predictions, self.needs)

        def scorer(weights: Array) -> float:
            rows = np.repeat(np.arange(len(y)), weights.astype(np.int64))
            try:
                with running(self.code.label):
                    return float(self.function(true[rows], predicted[rows]))
            except InputError:
                if (weights == 1).all():
                    raise
                return np.nan  # a resample may lack a class

        return scorer


def _own_metric(contest: Contest, code: UserCode) -> Metric:
    """Trying the function on good and on bad predictions shows what it takes, and its direction.

    The function's attributes `needs` and `greater_is_better` overrule that.
    """
    task, function = TASKS[contest.task], code.load()
    y, good, bad = task.metric_example(contest.roles)
    forms = [function.needs] if hasattr(function, "needs") else task.metric_forms
    if forms[0] not in task.metric_forms:
        raise unknown("value of needs", str(forms[0]), task.metric_forms)
    direction, failure = getattr(function, "greater_is_better", None), ""
    for needs in forms:
        formula = OwnFormula(code, contest.task, needs)
        if direction is None or len(forms) > 1:
            try:
                gap = formula(y, good)(np.ones(len(y))) - formula(y, bad)(np.ones(len(y)))
            except InputError as error:
                gap, failure = 0, f"\n{error}"
            if not abs(gap) > 0:
                continue
            direction = gap > 0 if direction is None else direction
        loss = find_metric(metric_name(task.metrics[0])).loss
        # It may compare rows with each other, so it is applied fold by fold.
        return Metric(
            code.label,
            formula,
            needs,
            greater_is_better=bool(direction),
            bounds=(-inf, inf),
            loss=loss,
            within_fold=True,
            source=code.fingerprint,
        )
    raise InputError(
        f"A metric is a function of y_true and y_pred, and {code.label} does not tell good "
        f"predictions from bad in a small example. If it is right, set {code.name}.needs to one of "
        f"{task.metric_forms} and {code.name}.greater_is_better to True or False.{failure}"
    )

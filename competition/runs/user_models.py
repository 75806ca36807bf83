"""A user's class, pipeline or bare estimator, as a Model."""

import ast
import inspect
import random
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl
from sklearn.base import clone

from competition.core.user_code import UserCode, is_maker, running
from competition.tasks import TASKS
from competition.tasks.estimators import Estimator, Rows, richest_method, weight_keyword
from features.context import Context
from features.interactions.log import PART
from features.roles import ROW
from models.base import Model
from models.errors import InputError, unknown
from models.predictions import Predictions

LIBRARIES = ("sklearn", "lightgbm", "xgboost", "catboost")


@dataclass
class UserModel(Model):
    uses_loss = True
    reusable = False  # it may read any file, and import any module

    code: UserCode
    params: dict[str, object] = field(default_factory=dict)

    def parameters(self) -> dict[str, object]:
        return self.params

    def with_params(self, params: Mapping[str, object]) -> Self:
        changed = replace(self, params=self.params | {k: _value(v) for k, v in params.items()})
        changed._build()  # so that a mistake shows before any fit
        return changed

    def accepts(self, key: str) -> bool:
        return self._in_signature(key) or key in _parameters_of(self._build())

    def uses_weights(self) -> bool:
        return weight_keyword(self._build()) is not None

    def source(self) -> str:
        return self.code.fingerprint

    def fit(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> Self:
        task, self.estimator = TASKS[context.task], self._build()
        self.context, self.y, self.encoder = context, y, None
        random.seed(context.seed)
        np.random.seed(context.seed)
        with running(self.code.name):
            params = _parameters_of(self.estimator)
            if unseeded := [k for k in params if k.endswith("random_state") and params[k] is None]:
                self.estimator.set_params(**dict.fromkeys(unseeded, context.seed))
            weights = context.weights_of(rows)
            keyword = None if weights is None else weight_keyword(self.estimator)
            if _is_bare(self.estimator) and context.roles.query is None:
                from features.tabular.plain import PlainEncoder
                from models.tabular.text_inputs import useful_pairs

                self.estimator = task.estimators.adapt(self.estimator, context)
                pairs = useful_pairs(rows, y.to_numpy(), context)
                self.encoder = PlainEncoder(pairs).fit(rows, context=context)
            labels = task.estimators.target(y, context)
            keywords = task.estimators.keywords(self.estimator, context)
            keywords |= {keyword: weights} if keyword else {}
            self.estimator.fit(self._features(rows), labels, **keywords)
        return self

    def predict(self, rows: pl.DataFrame) -> Predictions:
        task = TASKS[self.context.task]
        with running(self.code.name):
            return task.estimators.predict(
                self.estimator, self._features(rows), self.y, self.context
            )

    def _features(self, rows: pl.DataFrame) -> Rows:
        return (
            self.encoder.transform(rows)
            if self.encoder
            else rows.drop(ROW, PART, strict=False).to_pandas()
        )

    def _build(self) -> Estimator:
        """A new, unfitted estimator with the parameters."""
        with running(self.code.name):
            given = self.code.load()
            direct = {key: value for key, value in self.params.items() if self._in_signature(key)}
            estimator = given(**direct) if is_maker(given) else clone(given, safe=False)
            others = {key: value for key, value in self.params.items() if key not in direct}
            for key in others.keys() - _parameters_of(estimator):
                known = [*_signature(given), *_parameters_of(estimator)]
                raise unknown("parameter", key, dict.fromkeys(known))
            if others:
                estimator.set_params(**others)
        if not hasattr(estimator, "fit") or not hasattr(estimator, richest_method(estimator)):
            raise InputError(f"{self.code.name} needs the methods fit(rows, y) and predict(rows).")
        return estimator

    def _in_signature(self, key: str) -> bool:
        named = _signature(self.code.load())
        return key in named or any(each.kind is each.VAR_KEYWORD for each in named.values())


def _is_bare(estimator: Estimator) -> bool:
    """Whether it holds only library estimators, and no pipeline that could read a raw frame."""
    for part in (estimator, *_parameters_of(estimator).values()):
        if hasattr(part, "fit"):
            module = getattr(part.fit, "__module__", None) or type(part).__module__
            raw = hasattr(part, "steps") or hasattr(part, "transformers")
            if raw or module.partition(".")[0] not in LIBRARIES:
                return False
    return True


def _signature(given: Estimator) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(given).parameters if is_maker(given) else {}


def _parameters_of(estimator: Estimator) -> dict[str, object]:
    return dict(estimator.get_params()) if hasattr(estimator, "get_params") else {}


def _value(given: object) -> object:
    """Text from --set as the Python value that it spells, or else as itself."""
    if not isinstance(given, str):
        return given
    try:
        return ast.literal_eval(
            given.title() if given.lower() in ("true", "false", "none") else given
        )
    except (ValueError, SyntaxError):
        return given

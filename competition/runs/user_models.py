"""A user's class, pipeline or bare estimator, as a Model."""

import ast
import inspect
import random
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from sklearn.base import clone

from competition.core.user_code import UserCode, is_maker, library_version, running
from competition.runs import estimator_record as record
from competition.runs.booster_libraries import booster_library
from competition.runs.boosters import BoosterFrames, with_early_stopping
from competition.runs.column_parameters import check_positions
from competition.runs.estimator_record import parameters_of
from competition.tasks import TASKS
from competition.tasks.estimators import Estimator, Rows, richest_method, weight_keyword
from features.context import Context
from features.interactions.log import PART
from features.roles import ROW
from features.tabular.plain import PlainEncoder
from models.base import Model
from models.errors import InputError, unknown
from models.params import Range, Space
from models.predictions import Predictions

LOG_RATIO = 10  # a declared range whose ends differ by this factor is searched on a log scale


class Description(NamedTuple):
    parameters: dict[str, object]
    libraries: dict[str, str]
    space: Space  # the built-in one
    is_literal: bool  # whether the parameters say all, so that the user's file does not matter


@dataclass
class UserModel(Model):
    uses_loss = True
    reusable = False  # it may read any file, and import any module

    code: UserCode
    params: dict[str, object] = field(default_factory=dict)
    space: Space | None = None  # that the user declared

    @classmethod
    def of(cls, given: object, params: Mapping[str, object]) -> Self:
        """From "FILE.py:Name" or an object, which may have the attribute `search_space`."""
        code = UserCode.find(given, "model")
        declared = getattr(code.load() if isinstance(given, str) else given, "search_space", None)
        model = cls(code).with_params(params)
        if not isinstance(declared, Mapping):
            return model
        space = {key: _choices(key, value) for key, value in declared.items()}
        model.with_params({key: value[0] for key, value in space.items()})  # checks the names
        return replace(model, space=space)

    @cached_property
    def description(self) -> Description:
        estimator = self._build()
        params, library = parameters_of(estimator), booster_library(estimator)
        return Description(
            record.recorded_parameters(estimator) | record.as_json(self.params),
            record.library_versions(estimator),
            library.space(params) if library else {},
            _is_library_code(type(estimator)) and record.is_literal(params),
        )

    def settings(self) -> dict[str, object]:
        """What sets it apart from others of its name: the estimator's own settings, and --set."""
        own = {} if _signature(self.code.load()) else record.own_settings(self._build())
        return own | {key: self.parameters()[key] for key in self.params}

    def parameters(self) -> dict[str, object]:
        return self.description.parameters

    def libraries(self) -> dict[str, str]:
        return self.description.libraries

    def search_space(self) -> Space:
        return self.description.space if self.space is None else self.space

    def with_params(self, params: Mapping[str, object]) -> Self:
        changed = replace(self, params=self.params | {k: _value(v) for k, v in params.items()})
        changed._build()  # so that a mistake shows before any fit
        return changed

    def accepts(self, key: str) -> bool:
        return self._in_signature(key) or key in _settable(self._build())

    def uses_weights(self) -> bool:
        return weight_keyword(self._build()) is not None

    def source(self) -> str:
        return self.code.fingerprint

    def fit(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> Self:
        task, self.estimator = TASKS[context.task], self._build()
        self.context, self.y = context, y
        self.encoder: PlainEncoder | BoosterFrames | None = None
        random.seed(context.seed)
        np.random.seed(context.seed)
        with running(self.code.name):
            params = parameters_of(self.estimator)
            if unseeded := [k for k in params if k.endswith("random_state") and params[k] is None]:
                self.estimator.set_params(**dict.fromkeys(unseeded, context.seed))
            weights = context.weights_of(rows)
            keyword = None if weights is None else weight_keyword(self.estimator)
            if _is_bare(self.estimator) and context.roles.query is None:
                from models.tabular.text_inputs import useful_pairs

                estimator, library = self.estimator, booster_library(self.estimator)
                if library:
                    estimator = with_early_stopping(library, estimator, rows, context)
                self.estimator = task.estimators.adapt(estimator, context)
                pairs = useful_pairs(rows, y.to_numpy(), context)
                encoder = BoosterFrames(library, params, pairs) if library else PlainEncoder(pairs)
                self.encoder = encoder.fit(rows, context=context)
                plain = encoder.encoder if isinstance(encoder, BoosterFrames) else encoder
                check_positions(params, rows, context.roles, plain.encoder)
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
            estimator = given(**direct) if is_maker(given) else _unfitted(given)
            others = {key: value for key, value in self.params.items() if key not in direct}
            for key in others.keys() - _settable(estimator) if others else ():
                known = [*_signature(given), *_settable(estimator)]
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
    return all(
        _is_library_code(part.fit) and not (hasattr(part, "steps") or hasattr(part, "transformers"))
        for _, part in record.parts_of(estimator)
    )


def _is_library_code(code: object) -> bool:
    return library_version(getattr(code, "__module__", None) or "builtins") is not None


def _unfitted(given: Estimator) -> Estimator:
    try:
        return clone(given, safe=False)
    except RuntimeError:  # its constructor copies a parameter, as CatBoost's does a list
        return deepcopy(given)


def _settable(estimator: Estimator) -> list[str]:
    """A booster takes parameters that `get_params` lists only once they are set."""
    names = list(parameters_of(estimator))
    if hasattr(estimator, "fit") and (library := booster_library(estimator)):
        names += [*inspect.signature(type(estimator)).parameters, *library.patience]
    return names


def _choices(key: str, declared: object) -> Range | list[object]:
    match declared:
        case list([_, *_]):
            return declared
        case tuple([int() | float() as low, int() | float() as high]) if low < high:
            return Range(low, high, log=low > 0 and high >= LOG_RATIO * low)
    raise InputError(
        f"search_space gives {key} as {declared!r}. Give a range as (low, high), or a list."
    )


def _signature(given: Estimator) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(given).parameters if is_maker(given) else {}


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

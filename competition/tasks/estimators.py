"""Calling a user's estimator, and checking what it returns."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Sized
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
import polars as pl

from features.arrays import Array
from features.context import Context
from models.errors import InputError
from models.predictions import Predictions

if TYPE_CHECKING:
    import pandas as pd

Estimator: TypeAlias = Any  # the user's object, of which only `fit` is certain
Rows: TypeAlias = "pd.DataFrame | Array"
Labels: TypeAlias = "pd.Series | pd.DataFrame"


class Estimators(ABC):
    """How a task's y reaches a user's estimator, and how its output becomes predictions."""

    def target(self, y: pl.Series, context: Context) -> Labels:
        """y as a user's `fit` gets it."""
        return y.to_pandas()

    def keywords(self, estimator: Estimator, context: Context) -> dict[str, object]:
        """What else its `fit` gets."""
        return {}

    def adapt(self, estimator: Estimator, context: Context) -> Estimator:
        """A library's bare estimator, made to take this task's target."""
        return estimator

    @abstractmethod
    def predict(
        self, estimator: Estimator, rows: Rows, y: pl.Series, context: Context
    ) -> Predictions: ...


def richest_method(estimator: Estimator) -> str:
    methods = ("predict_proba", "decision_function")
    return next((method for method in methods if hasattr(estimator, method)), "predict")


def weight_keyword(estimator: Estimator) -> str | None:
    """The keyword by which `fit` takes row weights, if it does."""
    parameters = inspect.signature(estimator.fit).parameters
    if "sample_weight" in parameters:
        return "sample_weight"
    if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        return None
    # scikit-learn's pipelines, searches and other wrappers pass keywords on.
    if steps := getattr(estimator, "steps", None):
        name, last = steps[-1]
        keyword = weight_keyword(last)
        return keyword and f"{name}__{keyword}"
    inner = [getattr(estimator, name, None) for name in ("estimator", "regressor")]
    inner += [
        named[-1] for named in getattr(estimator, "estimators", ()) if isinstance(named, tuple)
    ]
    keywords = {weight_keyword(part) for part in inner if hasattr(part, "fit")}
    return keywords.pop() if len(keywords) == 1 else None


def call(estimator: Estimator, method: str, rows: Rows) -> Any:
    return in_row_order(getattr(estimator, method)(rows), method, rows)


def in_row_order(returned: object, method: str, rows: Rows) -> Any:
    """A pandas result that kept the rows' index through a sort is put back in order by it."""
    if not isinstance(returned, Sized) or len(returned) != len(rows):
        raise InputError(f"{method} must return one prediction for each row.")
    if hasattr(returned, "sort_index") and set(returned.index) == set(range(len(rows))):  # type: ignore[attr-defined]
        return returned.sort_index()
    return returned


def numbers(returned: object, method: str) -> Array:
    try:
        values = np.asarray(returned, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{method} must return numbers.") from None
    if not np.isfinite(values).all():
        raise InputError(f"{method} returned NaN or infinity. Every row needs a prediction.")
    return values


def class_scores(returned: object, method: str, classes: Sized) -> Array:
    """A column of probabilities for each class. Margins are squashed, but not calibrated."""
    from scipy.special import softmax

    values = numbers(returned, method)
    if method == "decision_function":
        values = softmax(np.c_[-values, values] if values.ndim == 1 else values, axis=1)
    if values.ndim != 2 or values.shape[1] != len(classes) or (values < 0).any():
        raise InputError(f"{method} must return a column of probabilities for each of classes_.")
    return values


class OnClassCodes:
    """For classifiers such as XGBoost's, which take only the labels 0, 1, 2 and so on."""

    def __init__(self, estimator: Estimator) -> None:
        self.estimator = estimator

    def fit(self, rows: Rows, y: "pd.Series", **fit_params: Array) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.estimator.fit(rows, codes, **fit_params)
        return self

    def predict_proba(self, rows: Rows) -> object:
        return self.estimator.predict_proba(rows)

"""Calling a user's estimator, and checking what it returns."""

from collections.abc import Sized
from typing import Any, Self

import numpy as np

from models.errors import InputError
from models.predictions import Array


def richest_method(estimator: Any) -> str:
    methods = ("predict_proba", "decision_function")
    return next((method for method in methods if hasattr(estimator, method)), "predict")


def call(estimator: Any, method: str, rows: Any) -> Any:
    """A pandas result that kept the rows' index through a sort is put back in order by it."""
    returned = getattr(estimator, method)(rows)
    if not isinstance(returned, Sized) or len(returned) != len(rows):
        raise InputError(f"{method} must return one prediction for each row.")
    if hasattr(returned, "sort_index") and set(returned.index) == set(range(len(rows))):  # type: ignore[attr-defined]
        return returned.sort_index()
    return returned


def numbers(returned: Any, method: str) -> Array:
    try:
        values = np.asarray(returned, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{method} must return numbers.") from None
    if not np.isfinite(values).all():
        raise InputError(f"{method} returned NaN or infinity. Every row needs a prediction.")
    return values


def class_scores(returned: Any, method: str, classes: Sized) -> Array:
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

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, rows: Any, y: Any) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.estimator.fit(rows, codes)
        return self

    def predict_proba(self, rows: Any) -> Any:
        return self.estimator.predict_proba(rows)

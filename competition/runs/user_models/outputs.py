"""What a user's estimator returns, turned into checked predictions."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy.special import expit, softmax

from models.errors import InputError
from models.predictions import Array, Candidates, Probabilities
from models.search.base import WIDTH
from models.search.matrices import top_dense


def method_for(estimator: Any, task: str) -> str:
    """The richest of the estimator's ways to predict."""
    scored = task == "binary" or hasattr(estimator, "classes_")
    methods = ("predict_proba", "decision_function") if scored else ()
    return next((method for method in methods if hasattr(estimator, method)), "predict")


def in_row_order(returned: Any) -> Any:
    """A pandas result that kept the rows' index through a sort is put back by it."""
    if isinstance(returned, pd.Series | pd.DataFrame) and set(returned.index) == set(
        range(len(returned))
    ):
        return returned.sort_index()
    return returned


def probabilities(returned: Any, method: str) -> Probabilities:
    values = _numbers(returned, method)
    if values.ndim == 2 and values.shape[1] <= 2:
        values = values[:, -1]
    if method == "decision_function":
        values = expit(values)
    if values.ndim != 1 or ((values < 0) | (values > 1)).any():
        raise InputError(f"{method} must return one probability, from 0 to 1, for each row.")
    return Probabilities(values)


def class_candidates(returned: Any, method: str, classes: Any, k: int) -> Candidates:
    values = _numbers(returned, method)
    if method == "decision_function":
        values = softmax(np.c_[-values, values] if values.ndim == 1 else values, axis=1)
    if values.ndim != 2 or values.shape[1] != len(classes):
        raise InputError(f"{method} must return one column for each of classes_.")
    codes, scores = top_dense(values, max(WIDTH, 2 * k))
    return Candidates(pl.Series([_id(name) for name in classes]), codes, scores.astype(np.float32))


def listed_candidates(returned: Any, k: int, known: pl.Series) -> Candidates:
    """Each row is ids best first (a list, or text with spaces), or a dict from id to score."""
    rows = returned.to_numpy() if hasattr(returned, "to_numpy") else returned
    ranked = [list(_ranked(row).items())[: max(WIDTH, 2 * k)] for row in rows]
    columns = {
        "items": [[item for item, _ in row] for row in ranked],
        "scores": [[score for _, score in row] for row in ranked],
    }
    schema = pl.Schema({"items": pl.List(pl.String), "scores": pl.List(pl.Float32)})
    if not all(ranked):
        raise InputError("predict gave no item for some rows. Fall back on popular ones there.")
    found = Candidates.from_frame(pl.DataFrame(columns, schema))
    if found.names.str.contains(",").any() and not known.str.contains(",").any():
        raise InputError("predict joined ids with commas. Return a list of ids for each row.")
    return found


def _ranked(row: Any) -> dict[str, float]:
    if isinstance(row, Set):
        raise InputError("predict returned a set, which has no order. Return a list, best first.")
    if isinstance(row, Mapping):
        scores = _numbers(list(row.values()), "predict")
        scores = softmax(scores) if (scores < 0).any() else scores / max(scores.sum(), 1)
        pairs = zip(map(_id, row), scores.tolist(), strict=True)
        return dict(sorted(pairs, key=lambda pair: -pair[1]))
    items = row.split() if isinstance(row, str) else np.atleast_1d(np.array(row, dtype=object))
    distinct = dict.fromkeys(map(_id, items))
    return {item: 1 / (place * (place + 1)) for place, item in enumerate(distinct, 1)}


def _id(value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"Item ids must stay text, as the labels are, but got {value!r}.")
    return str(value)


def _numbers(returned: Any, method: str) -> Array:
    try:
        values = np.asarray(returned, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{method} must return numbers.") from None
    if not np.isfinite(values).all():
        raise InputError(f"{method} returned NaN or infinity. Every row needs a prediction.")
    return values

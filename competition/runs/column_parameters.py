"""A bare estimator's parameters that refer to columns, which podium encodes and reorders."""

import re
from collections.abc import Iterable, Mapping
from numbers import Number

import numpy as np
import polars as pl

from features.roles import ROW, Roles
from features.tabular.table import TableEncoder
from models.errors import InputError

MONOTONE = ("monotone_constraints", "monotone_constraint", "mc", "monotonic_cst")
# Those of scikit-learn, XGBoost, LightGBM and CatBoost that may take columns by their positions.
BY_COLUMN = (
    *MONOTONE,
    *("interaction_constraints", "interaction_cst", "categorical_features", "ignored_features"),
    *("feature_weights", "feature_contri", "feature_contrib", "feature_penalty"),
    *("cegb_penalty_feature_lazy", "cegb_penalty_feature_coupled", "max_bin_by_feature"),
    *("first_feature_use_penalties", "per_object_feature_penalties"),
    "per_float_feature_quantization",
)


def check_positions(
    params: Mapping[str, object], rows: pl.DataFrame, roles: Roles, encoder: TableEncoder
) -> None:
    """Positions mean what the user meant only where every feature is a number, and is kept."""
    features = set(rows.columns) - {ROW, roles.id}
    are_numbers = features == set(roles.numbers) and not encoder.code_sources
    if are_numbers and encoder.number_sources == list(roles.numbers):
        return
    for key, value in params.items():
        if (name := key.rpartition("__")[2]) in BY_COLUMN and _has_positions(value):
            remedy = "Put the estimator in a pipeline that selects its columns."
            if name in MONOTONE:
                remedy += ' XGBoost, LightGBM and CatBoost also take names, as in {"size": 1}.'
            raise InputError(
                f"{key} gives columns by position, and podium encodes and reorders these. {remedy}"
            )


def named_constraints(params: Mapping[str, object]) -> dict[str, Mapping[str, int]]:
    """The monotone constraints that are given by column name, under their parameter's name."""
    given = ((key, params.get(key)) for key in MONOTONE)
    return {k: v for k, v in given if isinstance(v, Mapping) and not _has_positions(v)}


def _has_positions(value: object) -> bool:
    if isinstance(value, str):  # such as "(1,0)" or "0:1,3:-1"
        return bool(re.match(r"\W*\d+\s*[,:)\]]", value))
    return isinstance(value, Iterable) and any(
        isinstance(each, Number | np.bool_) or _has_positions(each) for each in value
    )

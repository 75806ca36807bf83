"""What a run records of a user's estimator: its parameters, and its libraries' versions."""

import inspect
import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from competition.core.user_code import library_version
from competition.tasks.estimators import Estimator

MAX_REPR, MAX_SHOWN = 200, 24  # characters of a value: in a record, and in a label
# These do not change what is learnt, so a label leaves them out.
INCIDENTAL = re.compile(r"verbos|silent|logging_level|n_jobs|thread|allow_writing|enable_categ")
SECRET = re.compile(r"(?i)(^|_)(token|secret|password|(api|access|secret)_?key)$")


def parameters_of(estimator: Estimator) -> dict[str, object]:
    return dict(estimator.get_params()) if hasattr(estimator, "get_params") else {}


def parts_of(estimator: Estimator) -> Iterator[tuple[str, Estimator]]:
    """The estimator and those inside it, each with the prefix of its parameters."""
    yield "", estimator
    for key, part in parameters_of(estimator).items():
        if hasattr(part, "fit"):
            yield f"{key}__", part


def recorded_parameters(estimator: Estimator) -> dict[str, object]:
    """As values that JSON holds. Without `get_params`, the constructor's names are looked up."""
    named = {k: getattr(estimator, k) for k in _defaults(type(estimator)) if hasattr(estimator, k)}
    return dict(as_json(parameters_of(estimator) or named))


def own_settings(estimator: Estimator) -> dict[str, object]:
    """The short, plain values that differ from their constructors' defaults."""
    defaults = {
        prefix + key: as_json(value)
        for prefix, part in parts_of(estimator)
        for key, value in _defaults(type(part)).items()
    }
    return {
        key: as_json(value)
        for key, value in sorted(parameters_of(estimator).items())
        if is_literal(value)
        and len(str(value)) <= MAX_SHOWN
        and as_json(value) != defaults.get(key)
        and not (INCIDENTAL.search(key) or _is_secret(key, value))
    }


def library_versions(estimator: Estimator) -> dict[str, str]:
    """By package. Every run has scikit-learn's already."""
    modules = (kind.__module__ for _, part in parts_of(estimator) for kind in type(part).__mro__)
    packages = sorted({module.partition(".")[0] for module in modules} - {"sklearn"})
    return {name: version for name in packages if (version := library_version(name))}


def is_literal(value: object) -> bool:
    """Whether a record holds all of it."""
    if isinstance(value, list | tuple | dict):
        return all(map(is_literal, value.values() if isinstance(value, dict) else value))
    return value is None or isinstance(value, int | float | str | np.number)


def _is_secret(key: object, value: object) -> bool:
    """Such as a hosted model's key, which must not reach a report or a shared folder of runs."""
    return isinstance(value, str) and bool(SECRET.search(str(key)))


def _defaults(kind: type) -> dict[str, object]:
    """Along the base classes, since XGBoost's pass most parameters on as **kwargs."""
    inits = (vars(base).get("__init__") for base in reversed(kind.__mro__))
    signatures = (inspect.signature(init) for init in inits if inspect.isfunction(init))
    return {name: each.default for one in signatures for name, each in one.parameters.items()}


def as_json(value: object) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, list | tuple):
        return [as_json(each) for each in value]
    if isinstance(value, dict):
        return {str(k): "hidden" if _is_secret(k, v) else as_json(v) for k, v in value.items()}
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if is_literal(value):
        return value
    if hasattr(value, "get_params") and not inspect.isclass(value):  # they are listed apart
        return type(value).__name__
    return re.sub(r" at 0x\w+|_podium_own_\w+\.", "", repr(value))[:MAX_REPR]

"""A user's class or scikit-learn pipeline, as a Model."""

import ast
import hashlib
import inspect
import random
import secrets
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import cloudpickle
import numpy as np
import polars as pl
from sklearn.base import clone

from competition.runs.user_models import outputs
from competition.runs.user_models.importer import Sources
from models.base import Context, Model
from models.errors import InputError, unknown
from models.predictions import Predictions
from models.roles import ROW


def own_model(given: object, task: str) -> tuple[str, Model]:
    """A name for it and the model, from "FILE.py:Name" or from an object of this process."""
    if not isinstance(given, str):
        name = getattr(given, "__name__", type(given).__name__)
        # An object's code cannot be seen whole, so its runs are never reused.
        return name, OwnModel(task, name, cloudpickle.dumps(given), secrets.token_hex())
    file, _, name = given.rpartition(":")
    if not file.endswith(".py") or not name:
        raise InputError(f"Name your own model as FILE.py:Name, not as {given!r}.")
    if not (path := Path(file).expanduser()).is_file():
        raise InputError(f"There is no file {file}.")
    with _users_code(given):
        sources = Sources.read(path)
        fingerprint = sources.fingerprint + sources.imported_from_elsewhere()
    return f"{path.name}:{name}", OwnModel(task, name, sources, fingerprint)


@dataclass
class OwnModel(Model):
    task: str
    name: str
    origin: Sources | bytes  # the user's files, or a pickled object
    fingerprint: str
    settings: dict[str, Any] = field(default_factory=dict)

    def parameters(self) -> dict[str, Any]:
        return self.settings

    def with_params(self, settings: Mapping[str, object]) -> Self:
        changed = replace(
            self, settings=self.settings | {k: _value(v) for k, v in settings.items()}
        )
        changed._build()  # so that a mistake shows before any fit
        return changed

    def accepts(self, key: str) -> bool:
        return self._in_signature(key) or key in _parameters_of(self._build())

    def source(self) -> str:
        return hashlib.sha256((self.fingerprint + super().source()).encode()).hexdigest()

    def fit(self, rows: pl.DataFrame, labels: pl.Series, context: Context) -> Self:
        self.k, self.known, self.estimator = context.k, labels.unique(), self._build()
        random.seed(context.seed)
        np.random.seed(context.seed)
        with _users_code(self.name):
            found = _parameters_of(self.estimator)
            if unseeded := [k for k in found if k.endswith("random_state") and found[k] is None]:
                self.estimator.set_params(**dict.fromkeys(unseeded, context.seed))
            wide = labels.cast(pl.Int64) if labels.dtype.is_integer() else labels
            self.estimator.fit(rows.drop(ROW).to_pandas(), wide.to_pandas())
        return self

    def predict(self, rows: pl.DataFrame) -> Predictions:
        method = outputs.method_for(self.estimator, self.task)
        with _users_code(self.name):
            returned = getattr(self.estimator, method)(rows.drop(ROW).to_pandas())
        if not hasattr(returned, "__len__") or len(returned) != len(rows):
            raise InputError(f"{self.name}.{method} must return one prediction for each row.")
        returned = outputs.in_row_order(returned)
        if self.task == "binary":
            return outputs.probabilities(returned, method)
        if method != "predict":
            return outputs.class_candidates(returned, method, self.estimator.classes_, self.k)
        return outputs.listed_candidates(returned, self.k, self.known)

    def _build(self) -> Any:
        """A new, unfitted estimator with the settings."""
        with _users_code(self.name):
            given = self._find()
            direct = {key: value for key, value in self.settings.items() if self._in_signature(key)}
            estimator = given(**direct) if _is_maker(given) else clone(given, safe=False)
            others = {key: value for key, value in self.settings.items() if key not in direct}
            for key in others.keys() - _parameters_of(estimator):
                known = [*_signature(given), *_parameters_of(estimator)]
                raise unknown("parameter", key, dict.fromkeys(known))
            if others:
                estimator.set_params(**others)
        if not hasattr(estimator, "fit") or not hasattr(
            estimator, outputs.method_for(estimator, "binary")
        ):
            raise InputError(f"{self.name} needs the methods fit(rows, labels) and predict(rows).")
        return estimator

    def _in_signature(self, key: str) -> bool:
        named = _signature(self._find())
        return key in named or any(each.kind is each.VAR_KEYWORD for each in named.values())

    def _find(self) -> Any:
        if isinstance(self.origin, bytes):
            return cloudpickle.loads(self.origin)
        names = vars(self.origin.load())
        if self.name not in names:
            public = [name for name in names if not name.startswith("_")]
            raise unknown(f"name in {self.origin.main}.py:", self.name, public)
        return names[self.name]


def _is_maker(given: object) -> bool:
    return inspect.isclass(given) or inspect.isfunction(given)


def _signature(given: Any) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(given).parameters if _is_maker(given) else {}


def _parameters_of(estimator: Any) -> dict[str, Any]:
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


@contextmanager
def _users_code(name: str) -> Iterator[None]:
    """Show a failure with its traceback, and keep the user's prints out of the results."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        report = traceback.TracebackException.from_exception(error)
        ours = (str(Path(__file__).parent), "<frozen ", inspect.getfile(contextmanager))
        report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
        raise InputError(f"{name} failed.\n{''.join(report.format()).rstrip()}") from error

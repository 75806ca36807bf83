"""What every model must offer, and its line in the registry."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields, replace
from inspect import cleandoc
from pkgutil import resolve_name
from typing import ClassVar, Self

import polars as pl

from features.context import Context
from models.errors import unknown
from models.params import Range, Space, Value, convert
from models.predictions import Predictions


@dataclass
class Model(ABC):
    """A method. Its dataclass fields, made with `param`, are its parameters."""

    uses_loss: ClassVar[bool] = False  # if not, a change of metric needs no new fit
    any_loss: ClassVar[bool] = False  # whether it can learn whichever loss is chosen for its fit
    reusable: ClassVar[bool] = True  # whether `source` covers all that its predictions depend on
    timed_cost: ClassVar[bool] = False  # whether `cost` allows for this machine's speed already

    def __init_subclass__(cls) -> None:
        """List the declared parameters in the docstring, before its example."""
        super().__init_subclass__()
        declared = {k: v for k, v in vars(cls).items() if isinstance(v, Field) and v.metadata}
        if declared and cls.__doc__:
            args = "".join(f"    {k}: {v.metadata['rule'].help}.\n" for k, v in declared.items())
            cls.__doc__ = cleandoc(cls.__doc__).replace("Example:", f"Args:\n{args}\nExample:")

    @abstractmethod
    def fit(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> Self:
        """Learn from `rows`, which hold the contest's columns and ROW, but not the target."""

    @abstractmethod
    def predict(self, rows: pl.DataFrame) -> Predictions: ...

    def check_size(self, rows: pl.DataFrame, y: pl.Series) -> None:  # noqa: B027
        """Raise InputError, naming a model that can, if this one cannot cope with so much data."""

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        """A rough estimate of the CPU seconds that one fit and prediction take on one thread."""
        return len(rows) / 5_000

    def uses_weights(self) -> bool:
        """Whether `fit` weighs its rows by `context.weights_of`."""
        return False

    def parameters(self) -> dict[str, object]:
        return {declared.name: getattr(self, declared.name) for declared in fields(self)}

    def search_space(self) -> Space:
        """What `auto` may try."""
        space: Space = {}
        for declared in fields(self):
            rule, kind = declared.metadata["rule"], type(declared.default)
            if len(rule.search) == 2 and kind in (int, float):
                number = int if kind is int else float
                space[declared.name] = Range(
                    number(rule.search[0]), number(rule.search[1]), rule.log
                )
            elif rule.search:
                space[declared.name] = list(rule.search)
        return space

    def libraries(self) -> dict[str, str]:
        """The versions of the libraries that it uses, besides podium's own."""
        return {}

    def accepts(self, key: str) -> bool:
        return key in self.parameters()

    def with_params(self, settings: Mapping[str, object]) -> Self:
        """An unfitted copy with some parameters changed."""
        declared = {declared.name: declared for declared in fields(self)}
        for key in settings:
            if key not in declared:
                raise unknown("parameter", key, declared)
        return replace(self, **{key: convert(declared[key], settings[key]) for key in settings})

    def source(self) -> str:
        """A fingerprint of what shapes the predictions besides podium's code, such as weights."""
        return ""


@dataclass(frozen=True)
class Entry:
    # "module:Class", as text, so that only the model in use pays for its imports.
    location: str
    summary: str
    presets: dict[str, Value] = field(default_factory=dict)
    tasks: tuple[str, ...] = ()

    def create(self) -> Model:
        model: Model = resolve_name(self.location)()
        return model.with_params(self.presets)


def serving(tasks: tuple[str, ...], entries: dict[str, Entry]) -> dict[str, Entry]:
    """A package's entries, all for the same tasks."""
    return {name: replace(entry, tasks=tasks) for name, entry in entries.items()}

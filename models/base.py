"""What every model is given, and what it must offer."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, fields, replace
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, TypeVar

import polars as pl
from tqdm import tqdm

from features.arrays import Splits
from models.catalog import Catalog
from models.errors import unknown
from models.params import convert
from models.predictions import Array, Predictions
from models.roles import ROW, Roles
from models.splitters import Splitter

T = TypeVar("T")
R = TypeVar("R")
Loss = Literal["log", "ordinal", "squared", "squared-log", "absolute"]


@dataclass(frozen=True)
class Context:
    """All that a model may read besides its training rows. It holds no labels."""

    roles: Roles
    # The contest's rows outside the training fold: the held-out ones and the test file's.
    unlabelled: pl.DataFrame
    catalog: Catalog | None = None
    k: int = 5
    seed: int = 0
    threads: int = 1
    progress: bool = False
    task: str = ""
    classes: tuple[str, ...] = ()  # the labels that class codes stand for
    loss: Loss = "log"  # what suits the contest's metric
    splitter: Splitter = field(default_factory=Splitter)  # inner folds follow the outer ones
    every_row: pl.DataFrame | None = None  # the training and unlabelled rows, in the order of ROW
    # Lasts for one dataset in one process, over all folds and models. No label may cross folds
    # through it.
    cache: dict[Any, Any] = field(default_factory=dict)

    def inner_folds(self, rows: pl.DataFrame, strata: Array | None, count: int) -> Splits:
        """Up to `count` splits of some training rows, by the rule that made the outer folds."""
        return self.splitter.inner(rows[ROW].to_numpy(), strata, count, self.seed)

    def steps(self, steps: Iterable[T], title: str, count: int | None = None) -> Iterable[T]:
        """The same steps, with a progress bar if one is wanted and there is a terminal."""
        hidden = None if self.progress else True
        bar: Iterable[T] = tqdm(steps, title, count, disable=hidden, leave=False)
        return bar

    def map(self, function: Callable[[T], R], items: Sequence[T], title: str) -> list[R]:
        """`function` of each item, in order, over this context's threads."""
        # Each thread of a pool takes a memory arena of its own, so none is started in vain.
        if self.threads == 1 or len(items) == 1:
            return list(map(function, self.steps(items, title)))
        with ThreadPoolExecutor(self.threads) as pool:
            return list(self.steps(pool.map(function, items), title, len(items)))


@dataclass
class Model(ABC):
    """A method. Its dataclass fields, made with `param`, are its parameters."""

    uses_loss: ClassVar[bool] = False  # if not, a change of metric needs no new fit
    reusable: ClassVar[bool] = True  # whether `source` covers all that its predictions depend on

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

    def parameters(self) -> dict[str, Any]:
        return {declared.name: getattr(self, declared.name) for declared in fields(self)}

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
        """A fingerprint of the code behind the predictions."""
        return kit_source()


@cache
def kit_source() -> str:
    digest, root = hashlib.sha256(), Path(__file__).parent.parent
    for package in ("features", "models"):
        for path in sorted((root / package).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()

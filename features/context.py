"""What a feature step or a model may read besides its training rows. It holds no labels."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, Self, TypeAlias, TypeVar

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from tqdm import tqdm

from features.arrays import Array, Splits
from features.cache import StepCache
from features.catalog import Catalog
from features.interactions.log import Log
from features.progress import hides_bar
from features.roles import ROW, Roles
from features.splitters import FOLDS, Splitter
from features.timeline import Timeline
from features.weights import normalised

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")
R = TypeVar("R")
Frame: TypeAlias = "pl.DataFrame | pd.DataFrame"
Loss = Literal[
    "log",
    "ordinal",
    "squared",
    "absolute",
    "squared-log",  # of log(1 + y)
    "squared-relative",  # of a logarithm that takes any unit and sign
    "absolute-relative",
    "percentage",  # the same, with each row weighted by 1 / |y|
    "rank",  # squared error of the ranks
    "mode",  # log loss of the common values
]
PROSE_WORDS = 4  # the mean number of words from which a column is text, and not a category


@dataclass(frozen=True)
class Context:
    """`Dataset.context` gives a contest's. `Context.of` gives one for a frame alone."""

    roles: Roles
    unlabelled: pl.DataFrame  # the rows outside the training fold: validation and test rows
    catalog: Catalog | None = None
    k: int = 5
    seed: int = 0
    threads: int = 1
    progress: bool = False
    time_limit: float = np.inf  # the seconds that `auto` has, which only a portfolio is told
    text_model: str = ""  # and the pretrained model that `auto` was given, if any
    only_models: tuple[str, ...] = ()  # and the models that it was confined to, if any
    task: str = ""
    classes: tuple[str, ...] = ()  # the labels that class codes stand for
    loss: Loss = "log"  # what suits the contest's metric
    tolerance: float = (
        0.0  # under the loss "mode": the error that half of the rows should be within
    )
    splitter: Splitter = field(default_factory=Splitter)  # inner folds follow the outer ones
    target_encodings: tuple[str, ...] = ()  # number columns that are a category, out of fold
    has_fold_steps: bool = False  # whether a user's transformers made some columns, out of fold
    origins: Mapping[str, str] = field(default_factory=dict)  # side tables, by their columns
    every_row: pl.DataFrame | None = None  # the training and unlabelled rows, in the order of ROW
    cache: StepCache = field(default_factory=StepCache)
    weights: Array | None = None  # of the training file's rows, by ROW
    log: Log | None = None  # of users and items, without the parts that are held out
    timeline: Timeline | None = None  # of a forecast

    @classmethod
    def of(cls, rows: pl.DataFrame) -> Self:
        """Each column's type gives its role."""
        kinds: dict[str, list[str]] = {"numbers": [], "dates": [], "text": [], "categories": []}
        for column in rows.drop(ROW):
            if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Duration):
                kind = "numbers"
            elif column.dtype in (pl.Date, pl.Datetime):
                kind = "dates"
            else:
                words = column.cast(pl.String).str.count_matches(r"\S+").sum()
                kind = "text" if words >= PROSE_WORDS * column.count() else "categories"
            kinds[kind].append(column.name)
        numbers, dates, text, categories = map(tuple, kinds.values())
        roles = Roles("y", numbers=numbers, dates=dates, text=text, categories=categories)
        return cls(roles, rows.clear())

    def weights_of(self, rows: pl.DataFrame) -> Array | None:
        """The weights of some training rows, with a mean of 1. None if they are all equal.

        A row from outside the training file has the mean weight.
        """
        if self.weights is None:
            return None
        at, weights = rows[ROW].to_numpy(), np.ones(len(rows))
        inside = (at >= 0) & (at < len(self.weights))
        if (known := normalised(self.weights[at[inside]])) is None:
            return None
        weights[inside] = known
        return weights

    def inner_folds(self, rows: pl.DataFrame, strata: Array | None, count: int) -> Splits:
        """Up to `count` splits of some training rows, by the rule that made the outer folds."""
        return self.splitter.inner(rows[ROW].to_numpy(), strata, count, self.seed)

    def partition(self, rows: pl.DataFrame, strata: Array | None) -> Splits:
        """Splits that hold out every row once, for out-of-fold features."""
        return self.splitter.partition(rows[ROW].to_numpy(), strata, FOLDS, self._partition_seed)

    @property
    def _partition_seed(self) -> int:
        """A mean over seeds then averages the features' noise out. A user's steps run only once."""
        return 0 if self.has_fold_steps else self.seed

    def tuning_folds(self, rows: Array, y: Array, strata: Array | None) -> Splits:
        """Splits of these ROW numbers for early stopping, given their labels as columns.

        They match `partition`, since out-of-fold features would leak across other folds. The seed
        decides which is held out first. Forward in time, the latest is.
        """
        splitter = self.splitter.for_tuning(rows, y)
        splits = splitter.inner(rows, strata, FOLDS, self._partition_seed)[::-1]
        first = 0 if splitter.forward else self.seed % max(len(splits), 1)
        return splits[first:] + splits[:first]

    def key(self) -> Hashable:
        """All that a step can read here, apart from the seed and the unlabelled rows."""
        digest = self.cache.digest

        def content(value: object) -> Hashable:
            if isinstance(value, Splitter):
                return tuple(map(content, vars(value).values()))
            return digest(value) if isinstance(value, np.ndarray) else value

        splitter = content(self.splitter)
        catalog = self.catalog and (digest(self.catalog.products), digest(self.catalog.details))
        target = self.task, self.classes, self.loss, digest(self.weights)
        return self.roles, catalog, self.k, target, splitter, self.timeline, self.has_fold_steps

    def steps(self, steps: Iterable[T], title: str, count: int | None = None) -> Iterable[T]:
        """The same steps, with a progress bar if one is wanted and can be shown."""
        bar: Iterable[T] = tqdm(steps, title, count, disable=hides_bar(self.progress), leave=False)
        return bar

    def map(self, function: Callable[[T], R], items: Sequence[T], title: str) -> list[R]:
        """`function` of each item, in order, over this context's threads."""
        # Each thread of a pool takes a memory arena of its own, so none is started in vain.
        if self.threads == 1 or len(items) == 1:
            return list(map(function, self.steps(items, title)))
        with ThreadPoolExecutor(self.threads) as pool:
            return list(self.steps(pool.map(function, items), title, len(items)))


def as_rows(frame: Frame) -> pl.DataFrame:
    """A pandas or polars frame as a polars one with ROW."""
    if not hasattr(frame, "columns"):
        raise TypeError(f"Give a pandas or polars frame, not a {type(frame).__name__}.")
    rows = frame if isinstance(frame, pl.DataFrame) else pl.from_pandas(frame.rename(columns=str))
    if ROW in rows:
        return rows
    words = pl.col(pl.Categorical, pl.Enum).cast(pl.String)  # as in a contest's rows
    return rows.with_columns(words, pl.int_range(pl.len()).alias(ROW))


def as_labels(y: ArrayLike, count: int) -> Array:
    """The labels of `count` rows as an array. Raises ValueError if a row has none."""
    labels = np.asarray(y)
    missing = labels.dtype.kind == "f" and np.isnan(labels).any()
    if labels.dtype == object:  # pandas keeps words, numbers and missing values that way
        import pandas as pd

        missing, labels = pd.isna(labels).any(), np.array(labels.tolist())
    if missing or labels.shape[:1] != (count,):
        raise ValueError(f"y needs a label for each row: {count} in all, and none missing.")
    return labels

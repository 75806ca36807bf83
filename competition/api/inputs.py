"""What a command or function is given: a contest with its data, a folder of runs, and numbers."""

import hashlib
import logging
import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from competition.core.options import Extra, Features, MetricChoice, Names, Options, given_options
from models.cache import cache_folder
from models.errors import InputError
from models.paths import expand_home

# `podium --help` imports this module, so the others wait until they are needed.
if TYPE_CHECKING:
    from typing_extensions import TypeIs

    from competition.core.contest import Contest
    from competition.core.dataset import Dataset
    from competition.runs.remembered import RememberedOptions
    from competition.runs.run import RunInfo
    from competition.runs.store import Store

log = logging.getLogger("podium")
OUTPUTS = Path("submissions")
RunsFolder = str | Path | None


@dataclass(frozen=True)
class Inputs:
    """A contest, what the user says about it, and its runs. Files are read only when needed."""

    source: "str | Path | Contest | Dataset"
    given: Options = field(default_factory=Options)
    runs: RunsFolder = ""
    # None for the contest's own. "" where nothing is fitted, so that no side table is read either.
    features: Features = ""
    forget: bool = False  # whether to do without the options that were given earlier

    @cached_property
    def store(self) -> "Store | None":
        from competition.runs.store import Store

        if self.runs is None:
            return None
        return Store(as_path(self.runs or os.environ.get("PODIUM_RUNS") or _default_runs()))

    @property
    def stored_runs(self) -> "Store":
        if self.store is None:
            raise InputError("This works on stored runs, so it needs their folder, not None.")
        return self.store

    @cached_property
    def _remembered(self) -> "RememberedOptions | None":
        from competition.runs.remembered import RememberedOptions

        if self.forget or not self.store or not isinstance(self.source, str | os.PathLike):
            return None
        return RememberedOptions.of(self.store, self.source)

    @cached_property
    def options(self) -> Options:
        """The given ones, and those that are remembered."""
        return self._remembered.complete(self.given) if self._remembered else self.given

    def check_metric(self) -> None:
        """Before a fit or a score. Stored runs can be read without it, since each has its own."""
        if self._remembered:
            self._remembered.check_metric(self.given)

    def remember(self) -> None:
        """Keep the given options for later commands."""
        from competition.core.contest import Contest
        from competition.core.splitting import SPLITS
        from competition.runs.remembered import RememberedOptions
        from competition.tasks import TASKS

        source, given = self.source, self.given
        if _is_dataset(source):
            if source.path is None:  # frames have no path to remember options under
                return
            contest = source.contest
            source, given = contest.path or contest.data or contest.name, contest.options
        if self.store and not isinstance(source, Contest):
            if given.keys() & {"positive", "classes"} and self._is_inferred():
                # Labels belong to one target, and a later --target may name the same or another.
                given = given | {"target": self.described.roles.targets}
            if given.get("split") in SPLITS and not TASKS[self.described.task].reads_log:
                given = given | {"split": ""}  # a trial, since a table's test rows show its split
            RememberedOptions.of(self.store, source).save(given, self.forget)

    def _is_inferred(self) -> bool:
        """Whether the contest is at hand, and has no contest.toml to fix its target."""
        at_hand = "described" in vars(self) or _is_dataset(self.source)
        return at_hand and bool(self.described.keys) and self.described.path is None

    @cached_property
    def described(self) -> "Contest":
        """The contest, with a user's own metric not yet fitted to the labels."""
        from competition.data.load import find_contest

        source = self.source.contest if _is_dataset(self.source) else self.source
        return find_contest(source, **self.options)

    @property
    def contest(self) -> "Contest":
        if self.described.custom_metric is None:
            return self.described
        return replace(self.described, custom_metric=self.dataset.contest.custom_metric)

    @property
    def data(self) -> Path | None:
        return as_path(self.options["data"]) if "data" in self.options else None

    @cached_property
    def dataset(self) -> "Dataset":
        from competition.data.load import load
        from competition.runs.column_roles import as_in_store

        if _is_dataset(self.source):
            return as_in_store(self.source, self.store)
        if self.features != "":
            self.check_metric()
        if self.data and "data" not in self.given and not self.data.exists():
            raise InputError(f"The data is no longer in {self.data}. Say where it is with --data.")
        dataset = load(self.described, self.data, features=self.features)
        if dataset.demo:
            name = dataset.contest.name
            log.info("DEMO: this %s data is generated. Give real files with --data.", name)
        return as_in_store(dataset, self.store)

    @property
    def given_data(self) -> "Dataset | None":
        """The data, if the user chose it now. Otherwise stored runs say which data is meant."""
        return self.dataset if "data" in self.given or _is_dataset(self.source) else None

    def data_of(self, run: "RunInfo") -> "Dataset":
        """The data that a run was made from, unless the user chose other data."""
        from competition.data.load import load
        from competition.runs.column_roles import as_in_store

        if self.given_data:
            return self.given_data
        path = self.data or self.described.data
        is_at_hand = "dataset" in vars(self) or (path is not None and path.exists())
        if is_at_hand and self.dataset.fingerprint == run.data:
            return self.dataset
        origin = run.data_path if run.data_path and Path(run.data_path).exists() else None
        if origin or run.demo:  # a demo that has left the cache is made again
            dataset = load(self.described, origin, features="" if self.features == "" else "none")
            if run.has_files_of(dataset := as_in_store(dataset, self.store)):
                return replace(dataset, demo=run.demo)
        raise InputError(
            f"The data of run {run.id} ({run.data_path or 'frames'}) has moved or changed. "
            "Give it with --data, or run `podium cv` again."
        )


Data: TypeAlias = "Inputs | Dataset | Contest | str | Path"


def load(
    contest: "str | Path | Contest",
    data: str | Path | None = None,
    *,
    metric: MetricChoice | None = None,
    target: Names | None = None,
    id: Names | None = None,
    positive: object = None,
    probability: str | None = None,
    classes: Names | None = None,
    weight: str | None = None,
    horizon: int | str | None = None,
    extra: "Extra | None" = None,
    split: str | Path | None = None,
    features: Features = None,
    encoding: str | None = None,
    runs: RunsFolder = "",
) -> "Dataset":
    """Read a contest's files. Nothing is written.

    Args:
        contest: A folder, a zip, a contest.toml, "xbox" or "bikes".
        data: The folder or zip, if it is not the contest's own. A built-in contest is otherwise
            read from where it was last, from data/NAME, or from a generated demo.
        metric: A name, "FILE.py:function", or a function of `y_true` and `y_pred`.
        target: The column to predict, or several.
        id: The id column, or the columns that the sample's id is made of.
        positive: Of two labels, the one whose probability is predicted.
        probability: The probability's column, in a sample that also wants the label.
        classes: The classes in their order.
        weight: The column that weighs the rows in fits and scores, or "none".
        horizon: How many steps ahead a forecast goes; by default as far as the test rows. For
            a log of users and items, a length such as "14d".
        extra: Rows that only train, as a path or a frame. "none" drops remembered ones.
        split: Your own folds: a column, a file or "FILE.py:Name". For a log, "random" or "time".
        features: Your own function or transformer, or a list of them to chain.
        encoding: That of the tables.
        runs: The folder of runs, whose remembered options fill in the others. None for none.

    Example:
        >>> from competition import example
        >>> data = load(example("parcels", "regression", rows=200), metric="mae")
        >>> data.contest.roles.target, data.contest.metric
        ('hours', 'mae')
    """
    given = given_options(
        data=None if data is None else str(as_path(data)),
        metric=metric,
        target=target,
        id=id,
        positive=positive,
        probability=probability,
        classes=classes,
        weight=weight,
        horizon=horizon,
        extra=extra,
        split=None if split is None else _split_text(split),
        encoding=encoding,
    )
    return Inputs(contest, given, runs, features).dataset


def inputs_of(data: Data, runs: RunsFolder = "") -> Inputs:
    """`data` as Inputs. Those of a command pass unchanged, with their own folder of runs."""
    return data if isinstance(data, Inputs) else Inputs(data, runs=runs, features=None)


def _split_text(split: object) -> str:
    if not isinstance(split, str | os.PathLike):
        raise InputError("load takes split as a name or a path. Give other forms to cv.")
    return str(split)


def _is_dataset(value: object) -> "TypeIs[Dataset]":
    from competition.core.dataset import Dataset

    return isinstance(value, Dataset)


def _default_runs() -> Path:
    """A read-only working folder, such as /kaggle/input, has its runs in the cache folder."""
    if OUTPUTS.exists() or os.access(".", os.W_OK):
        return OUTPUTS / "runs"
    folder = cache_folder() / "runs" / hashlib.sha256(bytes(Path.cwd())).hexdigest()[:16]
    log.info("This folder is read-only, so its runs are stored in %s.", folder)
    return folder


def as_path(path: object) -> Path:
    """A shell leaves the ~ of --out=~/file alone, and so does a notebook."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Give a path, not a {type(path).__name__}.")
    return expand_home(path)


def output_path(out: str | Path | None, data: "Dataset", ending: str) -> Path:
    """The user's choice, or a name under submissions/ that tells demo data apart."""
    name = f"{'demo-' if data.demo else ''}{data.contest.name}-{ending}"
    if not (out or OUTPUTS.exists() or os.access(".", os.W_OK)):
        raise InputError("This folder is read-only. Give --out a place to write the result.")
    return as_path(out) if out else OUTPUTS / name


def check_counts(**numbers: object) -> None:
    """For calls from Python. On the command line, the options' types check the same."""
    for name, value in numbers.items():
        low = 0 if name == "seed" else 1
        if value is None and name == "folds":
            continue
        if not isinstance(value, Integral) or int(value) < low:
            raise InputError(f"{name} must be a whole number from {low}, not {value!r}.")

"""What a command or function is given: a contest with its data, a folder of runs, and numbers."""

import hashlib
import logging
import os
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from models.errors import InputError

# `podium --help` imports this module, so the others wait until they are needed.
if TYPE_CHECKING:
    from typing_extensions import TypeIs

    from competition.core.contest import Contest
    from competition.core.dataset import Dataset
    from competition.runs.store import Store

log = logging.getLogger("podium")
OUTPUTS = Path("submissions")
RunsFolder = str | Path | None


@dataclass(frozen=True)
class Inputs:
    """A contest and where its data is. The files are read only if they are needed."""

    source: "str | Path | Contest | Dataset"
    data: Path | None = None
    metric: object = None
    encoding: str | None = None
    features: object = ""  # None for the contest's own, which only fitting needs

    @cached_property
    def contest(self) -> "Contest":
        from competition.data.load import find_contest

        source = self.source.contest if _is_dataset(self.source) else self.source
        return find_contest(source, self.metric, self.encoding)

    @cached_property
    def dataset(self) -> "Dataset":
        from competition.data.load import load

        if _is_dataset(self.source):
            return self.source
        dataset = load(self.contest, self.data, features=self.features)
        if dataset.demo:
            log.info(
                "DEMO: this %s data is generated. Give real files with --data.", self.contest.name
            )
        return dataset

    @property
    def given_data(self) -> "Dataset | None":
        """The data, if the user chose it. Otherwise stored runs say which data is meant."""
        return self.dataset if self.data or _is_dataset(self.source) else None

    def with_latest_metric(self, store: "Store | None") -> "Inputs":
        """A folder or zip without a contest.toml takes the metric of its latest run."""
        from competition.results.origins import remembered_metric

        metric = remembered_metric(store, self.source) if store and not self.metric else None
        return replace(self, metric=metric) if metric else self


Data: TypeAlias = "Inputs | Dataset | Contest | str | Path"


def inputs_of(data: Data) -> Inputs:
    from competition.core.contest import Contest

    if isinstance(data, Inputs):
        return data
    if not (isinstance(data, str | os.PathLike | Contest) or _is_dataset(data)):
        raise InputError(
            "Give the result of load or from_frames, or a contest's name or path, "
            f"not a {type(data).__name__}."
        )
    return Inputs(data, features=None)


def _is_dataset(value: object) -> "TypeIs[Dataset]":
    from competition.core.dataset import Dataset

    return isinstance(value, Dataset)


def open_store(runs: RunsFolder) -> "Store | None":
    return None if runs is None else stored_runs(runs)


def stored_runs(runs: RunsFolder) -> "Store":
    from competition.runs.store import Store

    if runs is None:
        raise InputError("This works on stored runs, so it needs their folder, not None.")
    return Store(as_path(runs or os.environ.get("PODIUM_RUNS") or _default_runs()))


def _default_runs() -> Path:
    """A read-only working folder, such as /kaggle/input, has its runs in the cache folder."""
    from competition.core.cache import cache_folder

    if OUTPUTS.exists() or os.access(".", os.W_OK):
        return OUTPUTS / "runs"
    folder = cache_folder() / "runs" / hashlib.sha256(bytes(Path.cwd())).hexdigest()[:16]
    log.info("This folder is read-only, so its runs are stored in %s.", folder)
    return folder


def as_path(path: object) -> Path:
    """A shell leaves the ~ of --out=~/file alone, and so does a notebook."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Give a path, not a {type(path).__name__}.")
    return Path(path).expanduser()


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

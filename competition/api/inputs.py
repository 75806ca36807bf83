"""What a command or function is given: a contest with its data, a folder of runs, and numbers."""

import logging
import os
from dataclasses import dataclass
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
    encoding: str | None = None

    @cached_property
    def contest(self) -> "Contest":
        from competition.data.load import find_contest

        return self.source.contest if _is_dataset(self.source) else find_contest(self.source)

    @cached_property
    def dataset(self) -> "Dataset":
        from competition.data.load import load

        if _is_dataset(self.source):
            return self.source
        dataset = load(self.source, self.data, encoding=self.encoding)
        if dataset.demo:
            log.info("DEMO: this %s data is generated. Give real files with --data.", self.name)
        return dataset

    @property
    def chosen(self) -> "Dataset | None":
        """The data, if the user chose it. Otherwise stored runs say which data is meant."""
        return self.dataset if self.data or _is_dataset(self.source) else None

    @property
    def name(self) -> str:
        return self.contest.name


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
    return Inputs(data)


def _is_dataset(value: object) -> "TypeIs[Dataset]":
    from competition.core.dataset import Dataset

    return isinstance(value, Dataset)


def open_store(runs: RunsFolder) -> "Store | None":
    return None if runs is None else stored_runs(runs)


def stored_runs(runs: RunsFolder) -> "Store":
    from competition.runs.store import Store

    if runs is None:
        raise InputError("This works on stored runs, so it needs their folder, not None.")
    return Store(as_path(runs or os.environ.get("PODIUM_RUNS") or OUTPUTS / "runs"))


def as_path(path: object) -> Path:
    """A shell leaves the ~ of --out=~/file alone, and so does a notebook."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Give a path, not a {type(path).__name__}.")
    return Path(path).expanduser()


def output_path(out: str | Path | None, data: "Dataset", ending: str) -> Path:
    """The user's choice, or a name under submissions/ that tells demo data apart."""
    name = f"{'demo-' if data.demo else ''}{data.contest.name}-{ending}"
    return as_path(out) if out else OUTPUTS / name


def check_counts(**numbers: object) -> None:
    """What the command line's own types see to."""
    for name, value in numbers.items():
        low = 0 if name == "seed" else 1
        if not isinstance(value, Integral) or int(value) < low:
            raise InputError(f"{name} must be a whole number from {low}, not {value!r}.")

"""From predictions to a submission's columns, and back."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Generic, TypeVar

import numpy as np
import polars as pl

from competition.core.contest import Contest
from competition.core.dataset import Dataset
from competition.core.metrics.formulas import dense
from competition.core.submission_format import JOINT, Cells, SubmissionFormat
from competition.readers.header import name_key
from features.context import Context
from models.errors import InputError
from models.predictions import Predictions

P = TypeVar("P", bound=Predictions)


class Submissions(ABC, Generic[P]):
    @abstractmethod
    def format(
        self, contest: Contest, classes: tuple[str, ...], sample: pl.DataFrame | None
    ) -> SubmissionFormat: ...

    def imported_format(
        self, table: pl.DataFrame, column: str, format: SubmissionFormat
    ) -> SubmissionFormat:
        """How to read predictions made elsewhere. A single column of them is `column`."""
        return replace(format, columns=(column,))

    @abstractmethod
    def baseline(self, y: pl.Series, rows: int, context: Context) -> P:
        """The same prediction for so many rows, such as a sample submission holds."""

    @abstractmethod
    def write(self, predictions: P, format: SubmissionFormat) -> list[pl.Series]:
        """The format's predicted columns."""

    @abstractmethod
    def read(self, columns: Sequence[Cells], format: SubmissionFormat, y: pl.Series) -> P:
        """The reverse, refusing what a host would misread. `y` holds some true targets."""

    def review(self, cells: Cells, predictions: P, data: Dataset) -> list[str]:
        """Remarks on a well-formed file, in the light of the contest's data."""
        values = dense(predictions).values
        if len(values) > 1 and np.all(values == values[0]):
            return ["Every row has the same prediction."]
        return []

    def review_against_answers(self, predictions: P, y: pl.Series) -> list[str]:
        """The same where only a host's answers are at hand."""
        return []


def sample_or_default(
    contest: Contest, sample: pl.DataFrame | None, columns: Sequence[str] = ()
) -> pl.DataFrame:
    """A contest without a sample has the id, and these predicted columns or the targets."""
    if sample is not None:
        return sample
    header = filter(None, (contest.roles.id, *(columns or contest.roles.targets)))
    return pl.DataFrame(schema=dict.fromkeys(header, pl.String))


def sample_format(
    contest: Contest, sample: pl.DataFrame, form: str, named: Sequence[str] = ()
) -> SubmissionFormat:
    """The sample's header, id and predicted columns: those `named`, or else a single one."""
    key = id_column(contest, sample, len(named) or 1, named)
    columns = named or [name for name in sample.columns if name != key]
    return SubmissionFormat(tuple(sample.columns), key, tuple(columns), form)


def match_columns(header: Collection[str], names: Sequence[str]) -> list[str]:
    """The column of each class or target: its name, perhaps within a common prefix and suffix.

    Empty unless all have one.
    """
    if all(name in header for name in names):
        return list(names)
    keys, longest = {name_key(column): column for column in header}, name_key(max(names, key=len))
    frames = [
        (key[: match.start()], key[match.end() :])
        for key in keys
        for match in re.finditer(re.escape(longest), key)
    ]
    for prefix, suffix in sorted(frames, key=lambda frame: len("".join(frame))):
        wanted = [prefix + name_key(name) + suffix for name in names]
        if len(set(wanted)) == len(names) and all(key in keys for key in wanted):
            return [keys[key] for key in wanted]
    return []


def id_column(
    contest: Contest, sample: pl.DataFrame, predicted: int, named: Collection[str]
) -> str | None:
    """The sample's id, beside so many `predicted` columns, of which some may be `named` already."""
    if not any(map(str.isalpha, "".join(sample.columns))) and not named:
        raise InputError(
            f"{contest.sample}, line 1: {','.join(sample.columns)[:60]!r} looks like data. "
            "Add the header, or remove the file."
        )
    if sample.width == predicted:
        return None
    if sample.width != predicted + 1:
        wanted = "the prediction" if predicted == 1 else f"{predicted} predicted columns"
        raise InputError(
            f"{contest.sample} has the columns {', '.join(sample.columns[:30])}. A submission "
            f"holds {wanted}, and beside that at most the contest's id column. If the id is "
            "several columns side by side, name them all with --id."
        )
    roles = contest.roles

    def like_an_id(name: str) -> tuple[bool, bool, int, bool]:
        cells, key = sample[name].head(1000), name_key(name)
        is_target = key in map(name_key, roles.targets)
        plain = not cells.str.contains(r"[. ]").any()
        return (
            JOINT in name or key == name_key(roles.id or ""),
            not is_target,
            cells.n_unique(),
            plain,
        )

    return max((name for name in sample.columns if name not in named), key=like_an_id)

"""A contest's data, typed, with the labels kept apart from the rows."""

import hashlib
import io
import zlib
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
import polars as pl

from competition.core.contest import Contest
from competition.core.extra_splitting import ExtraSplitting
from competition.core.splitting import Splitting
from competition.core.submission_format import JOINT, split_ids
from competition.core.user_code import UserCode
from features.arrays import Array
from features.cache import MAX_BYTES, StepCache
from features.catalog import Catalog
from features.context import Context
from features.roles import ROW
from features.splitters import Splitter
from features.timeline import Timeline
from models.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from features.tables.linked import SideTable

# Stored runs are tied to fingerprints that have no trace of these, so they count only when set.
OPTIONAL_ROLES = ("dates", "other_targets")
SHOWN_COLUMNS = 12  # in a notebook, since side tables may give hundreds
ExtraUse = Literal["rows", "features"]


@dataclass(frozen=True, repr=False)
class Dataset:
    """Columns are typed by role, under the names that the contest gives them.

    Text is String and never null. Ids, groups and categories are String, numbers Float64, and
    times Datetime("us") without a zone: local as written, but UTC in search logs and the built-in
    contests. The time may also be a number. All but the id may be null. ROW counts from 0 through
    `train` and on through `test`.
    """

    contest: Contest  # its roles name only the columns that are present
    train: pl.DataFrame  # without the target
    labels: pl.Series  # class codes, numbers (an Array of them for several targets), or item ids
    test: pl.DataFrame | None = None
    catalog: Catalog | None = None
    sample: pl.DataFrame | None = None  # the sample submission, as text
    sample_types: Mapping[str, pl.DataType] = field(default_factory=dict)  # if it is Parquet
    files: tuple[Path, ...] = ()  # what it was read from, which no output may replace
    demo: bool = False
    path: Path | None = None  # the folder or zip; None for frames
    classes: tuple[str, ...] = ()  # what the class codes stand for, as the training file spells it
    test_ids: pl.Series | None = None  # where the test rows have an id and the training rows none
    test_index: "pd.Index | None" = None  # of a pandas test frame, which `predict` keeps
    weights: Array | None = None  # of the training rows, as given; None if they are all equal
    extra: "Pooled | None" = None  # the same data with the rows that only train
    # With side tables: those, the table of each column that they add, and the data without them.
    tables: "Mapping[str, SideTable]" = field(default_factory=dict)
    origins: Mapping[str, str] = field(default_factory=dict)
    main: "Dataset | None" = None
    # With a user's own features: their names, and the data without them.
    features: str | None = None
    base: "Dataset | None" = None
    fold_steps: tuple[UserCode, ...] = ()  # those that need labels, and so are yet to run
    fold_steps_output: str = ""  # a fingerprint of what they give
    target_encodings: tuple[str, ...] = ()  # their number columns that depend on one category alone
    ahead_steps: tuple[UserCode, ...] = ()  # functions that have run, and that read later rows
    code: Mapping[str, str] = field(default_factory=dict)  # the text of all the steps
    # A user's own folds by name, which every copy of the data shares, and a reader for any column
    # of the training file, since that of the folds is no feature.
    own_splits: dict[str, Splitter] = field(default_factory=dict)
    read_column: Callable[[str], pl.Series | None] | None = None
    known_as: str = ""  # the fingerprint of stored runs that gave its columns other roles

    def __repr__(self) -> str:
        contest = self.contest
        return (
            f"<{contest.name}: {contest.task} of {', '.join(contest.roles.targets)} by "
            f"{contest.metric}; {self._contents()}>"
        )

    def _contents(self) -> str:
        test, names = 0 if self.test is None else len(self.test), self.train.drop(ROW).columns
        more = f" and {len(names) - SHOWN_COLUMNS:,} more" if len(names) > SHOWN_COLUMNS else ""
        columns = ", ".join(names[:SHOWN_COLUMNS]) + more
        return f"{len(self.train):,} training and {test:,} test rows; columns {columns}"

    def __getstate__(self) -> dict[str, object]:
        """Workers get the side tables' features. Only a user's steps may need the tables there."""
        # Pickling joins each frame's pieces, of which `every_row` would keep the old copy.
        vars(self).pop("every_row", None)
        has_steps = self.fold_steps or self.ahead_steps
        return vars(self) | {"read_column": None} | ({} if has_steps else {"tables": {}})

    def test_rows(self) -> pl.DataFrame:
        if self.test is None:
            raise InputError(
                f"The data has no {self.contest.test}, so there is nothing to predict."
            )
        return self.test

    def ids(self, test: bool = False) -> pl.Series:
        """The rows' ids or, as `row`, their numbers from 0."""
        rows, column = self.test_rows() if test else self.train, self.contest.roles.id
        if column:
            return rows[column]
        if test and self.test_ids is not None:
            return self.test_ids
        return pl.Series("row", np.arange(len(rows)))

    def shown_test_ids(self) -> pl.Series:
        """The test rows' ids for a user's frame. An id of several columns is a struct of them."""
        ids = self.ids(test=True)
        return split_ids(ids, ids.name.split(JOINT)).to_struct() if JOINT in ids.name else ids

    @cached_property
    def splitting(self) -> Splitting:
        """Measured without added features, so that runs with and without them share folds."""
        if plain := self.main or self.base:
            return plain.splitting
        return Splitting(self.contest, self.train, self.labels, self.test, self.own_splits)

    @property
    def timeline(self) -> Timeline | None:
        """Its series and their steps, if it is a forecast."""
        return self.splitting.timeline

    def splitter(self, name: str | None = None) -> Splitter:
        """The named split, or the one that mirrors the test rows."""
        return self.splitting.splitter(name)

    def context(
        self,
        training: Array | None = None,
        seed: int = 0,
        threads: int = 1,
        progress: bool = False,
        split: str | None = None,
    ) -> Context:
        """What a model may read when it is trained on the masked rows, or on all of them."""
        held_out = self.train.clear() if training is None else self.train.filter(~training)
        contest = self.contest
        return Context(
            contest.roles,
            held_out if self.test is None else pl.concat([held_out, self.test]),
            self.catalog,
            contest.k,
            seed,
            threads,
            progress,
            task=contest.task,
            classes=self.classes,
            loss=contest.find_metric().loss,
            splitter=self.splitter(split),
            target_encodings=self.target_encodings,
            has_fold_steps=bool(self.fold_steps),
            origins=self.origins,
            every_row=self.every_row,
            cache=self.cache,
            weights=self.weights,
            timeline=self.timeline,
        )

    def trainable(self, training: Array | None, split: str | None) -> Array | None:
        """The mask of training rows, or None for all, less those that the split cannot use."""
        return training

    def weighing(self, training: Array | None = None) -> Array | None:
        """The mask of training rows, or None for all, less the rows of weight 0."""
        if self.weights is None or self.weights.all():
            return training
        mask = self.weights > 0 if training is None else training & (self.weights > 0)
        if not mask.any():
            raise InputError(
                f"{self.contest.weight!r} is 0 in all the training rows of a fold. Use fewer "
                "--folds or another --split."
            )
        return mask

    @cached_property
    def cache(self) -> StepCache:
        """Of feature steps, for all fits on this data in this process. Large data leaves less."""
        if self.base:
            return self.base.cache
        return StepCache(max(MAX_BYTES - 2 * int(self.train.estimated_size()), MAX_BYTES // 4))

    @cached_property
    def every_row(self) -> pl.DataFrame:
        return self.train if self.test is None else pl.concat([self.train, self.test])

    @property
    def groups(self) -> Array:
        """A number from 0 for each training row's group. A row with none stands alone."""
        groups = self.splitting.groups
        return np.arange(len(self.train)) if groups is None else groups

    @property
    def fingerprint(self) -> str:
        """Equal for data whose runs can be compared: with added features or without."""
        return self.known_as or self.plain.content

    @property
    def has_other_roles(self) -> bool:
        """Than the data whose fingerprint it has."""
        return self.fingerprint != self.plain.content

    @property
    def plain(self) -> "Dataset":
        """Without the features of side tables or of the user."""
        return self.main or self.base or self

    @cached_property
    def columns(self) -> dict[str, str]:
        """Each column's role and checksum. The target's covers all else that a score depends on.

        Empty for a log, of searches or of users and items, whose columns have one meaning each.
        """
        contest, labels = self.plain.contest, self.labels
        if contest.roles.query or labels.dtype == pl.List:
            return {}
        roles = {
            name: role
            for role, names in asdict(contest.roles).items()
            for name in (names if isinstance(names, tuple) else [names])
        }
        setting = pl.Series([repr((contest.task, contest.k, self.classes, self.test is None))])
        weights = None if self.weights is None else pl.Series(self.weights)
        labels = pl.Series(labels.to_numpy().ravel()) if labels.dtype == pl.Array else labels
        sums = {c.name: _checksum(c) for c in self.plain.every_row if c.name in roles}
        sums[contest.roles.target] = _checksum(setting, labels, weights, self.test_ids)
        return {name: f"{roles[name]} {checksum}" for name, checksum in sums.items()}

    @cached_property
    def content(self) -> str:
        """Changes with the typed content, and not with how the files were saved."""
        contest = self.contest
        roles = ", ".join(
            f"{role}={names!r}"
            for role, names in asdict(contest.roles).items()
            # Runs are comparable whether or not the rows were seen as series.
            if (names or role not in OPTIONAL_ROLES) and role != "series"
        )
        digest = hashlib.sha256(f"({contest.task!r}, {contest.k}, Roles({roles}))".encode())
        digest.update(self.fold_steps_output.encode())
        if len(self.classes) > 2:
            digest.update(repr(self.classes).encode())
        labels = self.labels.to_frame("label")
        if self.labels.dtype == pl.Array:
            labels = pl.DataFrame(self.labels.to_numpy(), orient="row")
        tables = [self.train, labels, self.test]
        if self.weights is not None:
            tables.append(pl.DataFrame({"weight": self.weights}))
        if self.catalog is not None:
            tables += [self.catalog.products, self.catalog.details]
        for table in tables:
            if table is not None:
                for part in table.iter_slices(200_000):
                    text = io.BytesIO()
                    part.write_csv(text)
                    digest.update(text.getbuffer())
        return digest.hexdigest()


def _checksum(*columns: pl.Series | None) -> str:
    hashes = (column.hash().to_numpy().tobytes() for column in columns if column is not None)
    return f"{zlib.crc32(b''.join(hashes)):08x}"


@dataclass(frozen=True, repr=False, kw_only=True)
class Pooled(Dataset):
    """`train` and `labels` hold a contest's rows, and then extra ones, which only train."""

    added: ExtraSplitting
    file: Path | None  # that they were read from; None for a frame
    digest: str  # of the file or the frame
    pseudo_share: float  # of the test rows, that seem to have pseudo-labels here
    drawn: bool  # whether the labels were drawn from a submission's probabilities

    @property
    def timeline(self) -> Timeline | None:
        return self.added.own.timeline

    def splitter(self, name: str | None = None) -> Splitter:
        return self.added.splitter(name)

"""A contest's data, typed, with the labels kept apart from the rows."""

import hashlib
import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from competition.core.contest import Contest
from competition.core.submission_format import SubmissionFormat, layout_of
from models.base import Context
from models.catalog import Catalog
from models.errors import InputError
from models.predictions import Array, positions


@dataclass(frozen=True)
class Dataset:
    """Columns are typed by role, under the names that the contest gives them.

    Text is String and never null. Ids, groups and categories are String, numbers Float64, and
    times Datetime("us") in UTC without a zone; all but the id may be null. ROW counts from 0
    through `train` and on through `test`.
    """

    contest: Contest  # its roles name only the columns that are present
    train: pl.DataFrame  # without the target
    labels: pl.Series  # String item ids, or Int8 zeros and ones
    test: pl.DataFrame | None = None
    catalog: Catalog | None = None
    sample: pl.DataFrame | None = None  # the sample submission's first rows, as text
    files: tuple[Path, ...] = ()  # what it was read from, which no output may replace
    demo: bool = False
    path: Path | None = None  # the folder or zip; None for frames

    def test_rows(self) -> pl.DataFrame:
        if self.test is None:
            raise InputError(
                f"The data has no {self.contest.test}, so there is nothing to predict."
            )
        return self.test

    def context(
        self, training: Array | None = None, seed: int = 0, threads: int = 1, progress: bool = False
    ) -> Context:
        """What a model may read when it is trained on the masked rows, or on all of them."""
        held_out = self.train.clear() if training is None else self.train.filter(~training)
        unlabelled = held_out if self.test is None else pl.concat([held_out, self.test])
        contest = self.contest
        return Context(
            contest.roles,
            unlabelled,
            self.catalog,
            contest.k,
            seed,
            threads,
            progress,
            contest.task,
            split=contest.split,
        )

    @property
    def layout(self) -> SubmissionFormat:
        return layout_of(self.contest, self.sample)

    @cached_property
    def groups(self) -> Array:
        """A number from 0 for each training row's user or seller. A row with none stands alone."""
        if self.contest.roles.group is None:
            return np.arange(len(self.train))
        names = self.train[self.contest.roles.group]
        groups = positions(names, names.drop_nulls().unique(maintain_order=True))
        alone = groups < 0
        groups[alone] = groups.max() + 1 + np.arange(alone.sum())
        return groups

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the typed content, and not with how the files were saved."""
        contest = self.contest
        digest = hashlib.sha256(repr((contest.task, contest.k, contest.roles)).encode())
        tables = [self.train, self.labels.to_frame("label"), self.test]
        if self.catalog is not None:
            tables += [self.catalog.products, self.catalog.details]
        for table in tables:
            if table is not None:
                for part in table.iter_slices(200_000):
                    text = io.BytesIO()
                    part.write_csv(text)
                    digest.update(text.getbuffer())
        return digest.hexdigest()

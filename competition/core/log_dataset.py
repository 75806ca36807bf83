"""A Dataset whose rows are users in the held-out parts of a log, and its Splitter."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from competition.core.dataset import Dataset
from competition.core.splitting import SPLITS
from features.arrays import Array
from features.context import Context
from features.interactions.log import PART, Log
from features.splitters import Folds, Splitter
from models.errors import InputError, unknown

KNOWN = "earlier interactions"  # the column that counts those of a row's user that a model may see
FOLDS = 3  # each validates nearly all users, and so says more than a fold of a table


@dataclass(frozen=True, kw_only=True)
class PartSplitter(Splitter):
    """Each fold validates one part of a log: a window of time, or a random share.

    Args:
        parts: Each row's part, or -1 for the rows of the other split.

    Example:
        >>> weeks = PartSplitter(name="time", parts=np.array([-1, 5, 6, 7]))
        >>> weeks.folds(np.arange(4)).test_fold.tolist()
        [-1, -1, 0, 1]
    """

    parts: Array

    @property
    def forward(self) -> bool:  # type: ignore[override]
        return self.name == "time"

    def folds(
        self, rows: Array, strata: Array | None = None, count: int | None = None, seed: int = 0
    ) -> Folds:
        """The last parts. The first window only trains."""
        part = self.parts[rows]
        available = np.unique(part[part >= 0])[self.forward :]
        if len(available) < (count or 2):
            raise InputError(
                f"The {self.name} split of this log has {len(available)} parts to validate, too "
                f"few for {count or 2} folds. Use fewer --folds, a shorter --horizon or another "
                "--split."
            )
        validated = available[-(count or FOLDS) :]
        fold = np.where(np.isin(part, validated), np.searchsorted(validated, part), -1)
        usable = np.less if self.forward else np.not_equal
        return Folds(
            self.name, fold.astype(np.int32), usable(part, validated[:, None]) & (part >= 0)
        )


@dataclass(frozen=True, repr=False, kw_only=True)
class LogDataset(Dataset):
    """`train` has a row for each user in each part of the log, and `labels` their items there.

    It holds the parts of both splits, and a fit gets the rows of its own.
    """

    log: Log

    def _contents(self) -> str:
        users = 0 if self.test is None else len(self.test)
        return f"{len(self.log.user):,} interactions and {users:,} users to predict"

    def splitter(self, name: str | None = None) -> PartSplitter:
        name = name or self.contest.split
        if name not in SPLITS:
            raise unknown("split", name, SPLITS)
        if name != "random" and (name != "time" or self.log.time is None):
            raise InputError(
                f"{self.contest.train} has no {name} split. A log is split at random, or by its "
                'time, which contest.toml names as time = "COLUMN".'
            )
        parts = self.train[PART].to_numpy()
        own = np.isin(parts, self.log.parts(forward=name == "time"))
        return PartSplitter(name=name, parts=np.where(own, parts, -1))

    def trainable(self, training: Array | None, split: str | None) -> Array:
        own = self.splitter(split).parts >= 0
        return np.asarray(own if training is None else own & training)

    def context(
        self,
        training: Array | None = None,
        seed: int = 0,
        threads: int = 1,
        progress: bool = False,
        split: str | None = None,
    ) -> Context:
        """Its log lacks the parts that are held out. Who is active in those is hidden too."""
        log, parts = self.log, self.splitter(split).parts
        if training is not None:
            for part in np.unique(parts[~training & (parts >= 0)]):
                log = log.without(int(part))
        context = super().context(None, seed, threads, progress, split)
        return replace(context, log=log, unlabelled=self.train.clear(), every_row=None)

    @cached_property
    def content(self) -> str:
        """With the side tables. The rows and labels follow from the log."""
        digest = hashlib.sha256(self.fingerprint.encode())
        for attributes in filter(None, (self.log.user_attributes, self.log.item_attributes)):
            for values in (attributes.numbers, attributes.tokens.indices, attributes.tokens.data):
                digest.update(values.tobytes())
        return digest.hexdigest()

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(f"{self.contest.k} {self.log.key} {self._users}".encode()).hexdigest()

    @cached_property
    def _users(self) -> str:
        ids = "" if self.test is None else self.ids(test=True).str.join("\n").item()
        return hashlib.sha256(ids.encode()).hexdigest()

"""A user's own folds: a column, a file, an array or a scikit-learn splitter."""

import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from competition.core.atomic import as_file
from competition.core.dataset import Dataset
from competition.core.splitting import OWN, SPLITS
from competition.core.user_code import UserCode, is_maker, names_a_file, running
from competition.readers.header import name_key
from competition.readers.table import Column, read_header, read_table
from competition.tasks import TASKS
from features.arrays import Array
from features.codes import positions
from features.given_splitters import GivenFolds, GivenForward
from features.roles import ROW
from features.splitters import Folds, Forward
from models.errors import InputError, unknown

MAX_FOLDS = 100
MISSING = ["", "None", "nan", "<NA>", "NaT"]  # as Python and pandas spell it


def split_name(data: Dataset, split: object, seed: int = 0) -> str | None:
    """The name by which the data knows that split. A user's own is added to it."""
    split = data.contest.given_split if split is None else split
    if split is None or (isinstance(split, str) and split in ("", *SPLITS, *data.own_splits)):
        return split or None
    if TASKS[data.contest.task].reads_log:
        raise unknown("split of a log", str(split), ("random", "time"))
    test_fold, masks = _read(data, split, seed)
    count, row = int(test_fold.max()) + 1, np.arange(len(test_fold))
    if not 2 <= count <= MAX_FOLDS:
        raise InputError(
            f"--split must give 2 to {MAX_FOLDS} folds, and gives {count:,}. To keep the rows of "
            'a value together, set group = "COLUMN" in contest.toml, and give --split group.'
        )
    others = test_fold != np.arange(count)[:, None]
    if masks is not None and ((masks & ~others).any() or not masks.any(axis=1).all()):
        raise InputError("Each fold of --split must train on some rows, and none of its own.")
    masks = None if masks is None or np.array_equal(masks, others) else masks
    name = OWN + Folds("", test_fold, masks).fingerprint[:6]
    given: dict[str, Any] = {"test_fold": test_fold, "train_masks": masks}
    if masks is not None and not (masks & (test_fold >= np.arange(count)[:, None])).any():
        has_times = data.splitting.times is not None
        if data.extra and not has_times:
            raise InputError('With --extra, forward folds need time = "COLUMN" in contest.toml.')
        rule = data.splitter("time") if has_times else Forward(times=row.astype(float))
        given |= vars(rule) | {"name": f"time-{name}"}
        splitter: GivenFolds = GivenForward(**given)
    else:
        splitter = GivenFolds(name=name, blocks=data.splitter().blocks, **given)
    data.own_splits[splitter.name] = splitter
    return splitter.name


def row_keys(data: Dataset, test: bool = False) -> pl.Series:
    """The ids, or the row numbers where there are none that tell rows apart, under a free name."""
    ids = data.ids(test)
    if name_key(ids.name) == "fold" or ids.n_unique() < len(ids):
        return pl.Series("row", np.arange(len(ids)))
    return ids


def _read(data: Dataset, split: Any, seed: int) -> tuple[Array, Array | None]:
    """Each row's fold, and any masks of the folds' training rows."""
    if isinstance(split, str):
        if names_a_file(split):
            return _from_splitter(data, UserCode.find(split, "splitter").load(), seed)
        if (column := data.read_column(split) if data.read_column else None) is not None:
            return _numbered(column), None
        if not Path(split).expanduser().is_file():
            raise InputError(
                f"{unknown('split', split, SPLITS)} Or give your own folds: a column of "
                f"{data.contest.train}, a file of ids and folds, or FILE.py:Name."
            )
    if isinstance(split, str | os.PathLike) or hasattr(split, "columns"):
        with as_file(split, "split") as path:
            return _from_table(data, path)
    if hasattr(split, "split"):
        return _from_splitter(data, split, seed)
    if not hasattr(split, "__len__") or len(split) != len(data.train):
        raise InputError(
            "split must be a name, a scikit-learn splitter, or a fold for each of the "
            f"{len(data.train):,} training rows."
        )
    return _numbered(pl.Series([str(fold) for fold in split])), None


def _numbered(column: pl.Series) -> Array:
    """Folds from 0, in the labels' order. A row with a negative one, or none, only trains."""
    text = column.cast(pl.String).str.strip_chars().replace(MISSING, [None] * len(MISSING))
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() == text.null_count():
        text = numbers.fill_nan(None).set((numbers < 0).fill_null(False), None)
    return (text.rank("dense").cast(pl.Int32) - 1).fill_null(-1).to_numpy()


def _from_table(data: Dataset, path: Path) -> tuple[Array, Array | None]:
    """Ids and folds, or all that `podium folds` writes."""
    ids, header = row_keys(data).cast(pl.String), read_header(path)
    training = [name for i in range(MAX_FOLDS) if (name := f"train_{i + 1}") in header]
    columns = [Column(ids.name, "id", unique=True), Column("fold", "id", empty=True)]
    table = read_table(path, [*columns, *(Column(name, "number") for name in training)])
    found = positions(ids, table[ids.name])
    if len(missing := ids.filter(found < 0)):
        raise InputError(f"{path} gives no fold to {len(missing):,} rows, such as {missing[0]!r}.")
    table = table[found]
    if not training:
        return _numbered(table["fold"]), None
    test_fold = _numbered(table["fold"].replace("0", None))
    if test_fold.max() + 1 != len(training):
        raise InputError(f"{path} needs a column train_N for each fold N from 1, or for none.")
    return test_fold, table.select(training).to_numpy().T > 0


def _from_splitter(data: Dataset, splitter: Any, seed: int) -> tuple[Array, Array]:
    rows, task = data.plain.train.drop(ROW), TASKS[data.contest.task]
    strata = task.target.strata(data.labels)
    y = data.labels.to_numpy() if strata is None else strata
    np.random.seed(seed)  # for one that shuffles without a random_state
    with running("The splitter"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        splitter = splitter() if is_maker(splitter) else splitter
        if "Group" in type(splitter).__name__ and data.splitting.groups is None:
            raise InputError('This splitter needs group = "COLUMN" in contest.toml.')
        test_fold, masks = np.full(len(rows), -1, np.int32), list[Array]()
        for train, valid in splitter.split(rows.to_pandas(), y, data.splitting.groups):
            if (test_fold[valid] >= 0).any() or not len(valid) or len(masks) == MAX_FOLDS:
                raise InputError(
                    f"The splitter must make up to {MAX_FOLDS} folds that each validate rows of "
                    "their own, as KFold does, since a run has one prediction for each row."
                )
            test_fold[valid] = len(masks)
            masks.append(np.zeros(len(rows), bool))
            masks[-1][train] = True
    return test_fold, np.array(masks)

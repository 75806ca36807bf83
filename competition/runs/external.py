"""Folds out to another tool, and its predictions back in as a run."""

import logging
import os
from collections.abc import Sized
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from competition.core.cache import versions
from competition.core.dataset import Dataset
from competition.core.log_dataset import LogDataset
from competition.core.submission_format import Cells, SubmissionFormat, join_ids
from competition.data.row_keys import key_positions
from competition.data.submission import check, submission_format
from competition.readers.cells import as_text
from competition.readers.columns import text_columns
from competition.readers.header import name_key
from competition.readers.table import LINE, Column, read_header, read_table
from competition.runs.cross_validation import fingerprint
from competition.runs.leak_warnings import OTHER_FOLDS, find_leak_warnings
from competition.runs.own_folds import row_keys
from competition.runs.run import Run, RunInfo, run_id
from competition.runs.scores import scored_run
from competition.runs.store import Store
from competition.tasks import TASKS
from features.arrays import Array
from features.codes import positions
from features.interactions.log import PART
from features.roles import ROW
from features.splitters import Folds
from models.errors import InputError
from models.predictions import Predictions
from models.registry import models_for

log = logging.getLogger("podium")


def folds_table(data: Dataset, folds: Folds) -> pl.DataFrame:
    """Each row's id and fold, from 1 (0 is never scored), and whether it may train each fold."""
    training = {f"train_{i + 1}": folds.train_mask(i).astype(np.int8) for i in range(folds.count)}
    ids = row_keys(data)
    keys = {ids.name: ids} | _id_parts(data, data.train).to_dict()
    if isinstance(data, LogDataset):  # a model must know what to leave out of the log
        keys |= data.train.drop(ROW, PART).to_dict() | {"held_out": data.labels.list.join(" ")}
    return pl.DataFrame({**keys, "fold": folds.test_fold + 1, **training})


def add_run(
    data: Dataset, folds: Folds, name: str, oof_file: Path, test_file: Path | None, store: Store
) -> Run:
    if name in models_for(data.contest.task):
        raise InputError(f"{name} is one of podium's own models. Give the run another --name.")
    contest, (oof, other_folds) = data.contest, _read_oof(data, folds, oof_file)
    test = _read_test(data, test_file) if test_file else None
    source, metric = fingerprint(oof, test), contest.find_metric()
    setting = (contest.name, metric.name, metric.source, data.fingerprint, folds.fingerprint)
    facts = {OTHER_FOLDS: True} if other_folds else {}
    id = run_id("added", name, source, setting, versions(), *facts)
    if stored := store.reusable(id):
        return stored
    info = RunInfo.on(
        data, folds, id=id, model=name, parameters=facts, changed={}, kind="added", source=source
    )
    run = scored_run(info, data, folds, oof, test)
    doubts = find_leak_warnings(run, store.scored(contest.name, like=info), contest)
    run = run.with_scores(doubts=doubts)
    store.save(run)
    return run


def as_table(data: Dataset, given: Any, folds: Folds | None = None) -> object:
    """An array with the ids of the test rows or, with `folds`, of the training or scored rows."""
    import pandas as pd

    if (
        isinstance(given, str | os.PathLike)
        or not isinstance(given, Sized)
        or hasattr(given, "columns")
    ):
        return given
    ids = row_keys(data, test=folds is None)
    if isinstance(given, pd.Series):
        if given.index.name == ids.name:
            return given.rename("prediction").reset_index()
        if data.path and not given.index.is_monotonic_increasing:
            raise InputError(
                "The predictions' index is not in order. Give .sort_index(), or .to_numpy() if "
                f"they are in the file's order, or a frame with the column {ids.name!r}."
            )
    if folds and len(given) == len(folds.scored):
        ids = ids[folds.scored]
    if len(given) != len(ids):
        raise InputError(f"There are {len(given):,} predictions for {len(ids):,} rows.")
    return pl.DataFrame(_array_columns(data, given)).fill_nan(None).insert_column(0, ids)


def _array_columns(data: Dataset, given: Any) -> dict[str, object]:
    if data.labels.dtype in (pl.String, pl.List):  # a list of items for each row
        return {"prediction": [r if isinstance(r, str) else " ".join(map(str, r)) for r in given]}
    values, names = np.asarray(given), data.classes or data.contest.roles.targets
    columns = values.reshape(len(values), -1).T.tolist()
    if len(columns) == 1:
        return {"prediction": columns[0]}
    if len(columns) != len(names):
        raise InputError(f"An array needs one column, or one for each of: {', '.join(names)}.")
    if data.labels.dtype == pl.Array:
        return dict(zip(names, columns, strict=True))
    numbers = pl.Series(names).cast(pl.Float64, strict=False)
    if not (pl.Series(names) if numbers.has_nulls() else numbers).is_sorted():
        raise InputError(
            f"The classes are {', '.join(names)}, and most libraries would sort them otherwise. "
            "Give a frame with the id and named columns or, for two, the last one's probability."
        )
    return dict(zip(names, columns, strict=True)) if len(names) > 2 else {"prediction": columns[1]}


def _id_parts(data: Dataset, rows: pl.DataFrame) -> pl.DataFrame:
    """The columns of an id that has several, as text. Empty unless they tell the rows apart."""
    names = data.contest.id_parts
    if not names or not set(names) <= set(rows.columns) - {"row", "fold"}:
        return pl.DataFrame()
    parts = (as_text(rows[name]).str.replace(r"\.0$| 00:00:00$", "") for name in names)
    return table if (table := pl.DataFrame(parts)).n_unique() == len(rows) else pl.DataFrame()


def _read_by_id(
    data: Dataset, path: Path, ids: pl.Series, parts: pl.DataFrame, others: list[Column]
) -> tuple[pl.DataFrame, SubmissionFormat]:
    """A table that has the `ids`, which it may give as their `parts`."""
    header = set(map(name_key, read_header(path, encoding=data.contest.encoding)))
    if parts.is_empty() or not header.issuperset(map(name_key, parts.columns)):
        return _read(data, path, [_key_column(ids), *others])
    table, format = _read(data, path, [*text_columns(parts.columns), *others])
    given = table.select(parts.columns)
    rows, joined = key_positions(given, parts), join_ids(given, given.columns).to_series()
    cells = Cells(path, joined, table[LINE])
    cells.refuse(rows < 0, "the id {} is not one of the contest's. Correct it, or remove the row.")
    cells.refuse(~pl.Series(rows).is_first_distinct(), "the id {} appears twice. Keep one row.")
    return table.with_columns(ids.gather(rows)), format


def _key_column(ids: pl.Series) -> Column:
    """A row number is a number, so it may be spelt 7.0; an id is text."""
    return Column(ids.name, "id" if ids.dtype == pl.String else "number", unique=True)


def _read_oof(data: Dataset, folds: Folds, path: Path) -> tuple[Predictions, bool]:
    """The predictions, and whether they show that they were made on other folds."""
    ids = row_keys(data)
    fold = Column("fold", "number", required=False)
    table, format = _read_by_id(data, path, ids, _id_parts(data, data.train), [fold])
    file_rows = _match(path, table, ids, data.contest.train, ids[folds.scored])
    expected = folds.test_fold[file_rows] + 1
    other_folds = False
    if "fold" not in table:
        # No forward fold predicts the earliest rows, though a filler such as 0 may stand there.
        earliest = table[format.columns[0]].filter(expected == 0).drop_nulls()
        if not (other_folds := folds.forward and earliest.n_unique() > 1):
            log.warning("With no fold column, it is taken on trust that these folds were used.")
        table = table.with_columns(fold=expected)
    if np.array_equal(table["fold"], expected - 1):  # the same folds, counted from 0
        table = table.with_columns(fold=expected)
    if len(wrong := np.flatnonzero(table["fold"].to_numpy() != expected)):
        row, id = table.row(int(wrong[0]), named=True), ids[int(file_rows[wrong[0]])]
        raise InputError(
            f"{path}, line {row[LINE]}: {ids.name} {id!r} has fold {row['fold']:g}, and "
            f"the {folds.count} folds of the {folds.split} split put it in {expected[wrong[0]]}; "
            f"{len(wrong):,} rows differ. Predict with the folds from `podium folds`, and give "
            "both commands the same --folds, --split and --seed."
        )
    # The time split's earliest rows may be there, with or without a prediction.
    scored = table[np.argsort(file_rows)].filter(pl.col("fold") > 0)
    oof, y = _predictions(data, path, scored, format, "Out-of-fold"), data.labels[folds.scored]
    task, metric = TASKS[data.contest.task], data.contest.find_metric()
    lists = scored[format.columns[0]].cast(pl.String).str.contains(" ").any() and format.k > 1
    if not lists and not task.diagnostics.row_loss(y, oof, metric).any():
        raise InputError(
            f"{path}: the column that was read as the predictions holds the true labels. "
            "Name the column of predictions `prediction`."
        )
    return oof, other_folds


def _read_test(data: Dataset, path: Path) -> Predictions:
    ids, header = row_keys(data, test=True), read_header(path, encoding=data.contest.encoding)
    if data.test_ids is not None and tuple(header) == submission_format(data).header:
        ids = data.test_ids  # as the sample spells them
    parts, named = _id_parts(data, data.test_rows()), set(map(name_key, header))
    has_parts = not parts.is_empty() and named.issuperset(map(name_key, parts.columns))
    if name_key(ids.name) not in named and not has_parts:
        # Nothing here matches the rows by itself, so the file is held to a submission's format.
        if header == submission_format(data).file_header or len(header) == 1:
            if (predictions := check(data, path).predictions) is None:
                raise InputError(f"{path} is the sample submission, and holds no predictions.")
            return predictions
        if data.test_ids is not None and data.test_ids.name in header:
            ids = data.test_ids
        elif "row" in header:
            ids = pl.Series("row", np.arange(len(ids)))
    table, format = _read_by_id(data, path, ids, parts, [])
    file_rows = _match(path, table, ids, data.contest.test, ids)
    return _predictions(data, path, table[np.argsort(file_rows)], format, "Test")


def _read(data: Dataset, path: Path, keys: list[Column]) -> tuple[pl.DataFrame, SubmissionFormat]:
    """The keys and the predicted columns, and what those hold."""
    contest, format = data.contest, replace(submission_format(data), header=())
    # The target's name comes last, since a table that has both holds the labels under it.
    names = ["prediction", "pred", "probability", format.columns[0], contest.roles.target]
    hints = [*keys, *(Column(name, "text") for name in names)]
    header = read_header(path, hints, encoding=contest.encoding)
    spelt = {name_key(name): name for name in header}
    column = next((spelt[key] for key in map(name_key, names) if key in spelt), names[0])
    others = [name for name in header if name_key(name) not in [name_key(k.name) for k in keys]]
    as_text = [*keys, *(Column(name, "text", empty=True) for name in others)]
    text = read_table(path, as_text, encoding=contest.encoding).select(others)
    format = TASKS[contest.task].submissions.imported_format(text, column, format)
    columns = [
        Column(n, "number" if format.numeric else "text", empty=True) for n in format.columns
    ]
    return read_table(path, [*keys, *columns], encoding=contest.encoding, lines=True), format


def _match(path: Path, table: pl.DataFrame, ids: pl.Series, file: str, needed: pl.Series) -> Array:
    """Where each of the table's rows stands in the contest's file."""
    given, ids, needed = table[ids.name], ids.cast(pl.String), needed.cast(pl.String)
    if given.dtype.is_numeric():
        given = given.cast(pl.String).str.strip_suffix(".0")
    file_rows = positions(given, ids)
    Cells(path, given, table[LINE]).refuse(
        file_rows < 0,
        f"{ids.name} {{}} is not in {file}, whose first is {ids[0]!r} and last {ids[-1]!r}. "
        "Correct it, or remove the row.",
    )
    if len(missing := needed.filter(positions(needed, given) < 0)):
        raise InputError(
            f"{path}: {len(missing):,} of {len(needed):,} rows of {file} are missing, such as "
            f"{ids.name} {missing[0]!r}. Every row is scored, so add a prediction for each."
        )
    return file_rows


def _predictions(
    data: Dataset, path: Path, table: pl.DataFrame, format: SubmissionFormat, part: str
) -> Predictions:
    texts = (table[name].cast(pl.String).fill_null("").str.strip_chars() for name in format.columns)
    task, columns = TASKS[data.contest.task], [Cells(path, text, table[LINE]) for text in texts]
    first = columns[0]
    if not format.list_format:  # a list may be empty
        first.refuse(
            first.text == "", "the prediction is empty or NaN. Every scored row needs one."
        )
    predictions: Predictions = task.submissions.read(columns, format, data.labels)
    for remark in task.submissions.review(first, predictions, data):
        log.info("%s predictions: %s", part, remark)
    return predictions

"""Folds out to another tool, and its predictions back in as a run."""

import hashlib
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from competition.core.cache import versions
from competition.core.dataset import Dataset
from competition.data.checking import check
from competition.readers.header import name_key
from competition.readers.table import LINE, Column, read_header, read_table
from competition.runs.folds import Folds
from competition.runs.leak_warnings import too_good
from competition.runs.run import Run, RunInfo, run_id
from competition.runs.scores import scored_rows, summarise
from competition.runs.store import Store
from competition.tasks import TASKS
from competition.tasks.base import Cells
from models.errors import InputError
from models.predictions import Array, Candidates, Predictions, positions
from models.registry import models_for

log = logging.getLogger("podium")
MOST_ITEMS = 100


def folds_table(data: Dataset, folds: Folds) -> pl.DataFrame:
    """Each row's id and fold, from 1 (0 is never scored), and whether it may train each fold."""
    training = {f"train_{at + 1}": folds.training(at).astype(np.int8) for at in range(folds.count)}
    ids = _row_ids(data, data.train)
    return pl.DataFrame({ids.name: ids, "fold": folds.of_row + 1, **training})


def add_run(
    data: Dataset,
    folds: Folds,
    name: str,
    oof_file: Path,
    test_file: Path | None,
    store: Store,
    encoding: str = "utf-8",
) -> Run:
    if name in models_for(data.contest.task):
        raise InputError(f"{name} is one of podium's own models. Give the run another --name.")
    contest, oof = data.contest, _read_oof(data, folds, oof_file, encoding)
    test = _read_test(data, test_file, encoding) if test_file else None
    content = "".join(part.to_frame().write_ndjson() for part in (oof, test) if part is not None)
    source = hashlib.sha256(content.encode()).hexdigest()
    facts = (contest.name, contest.metric, data.fingerprint, folds.fingerprint)
    id = run_id("added", name, source, facts, versions())
    if kept := store.reusable(id):
        return kept
    rows = scored_rows(data, folds)
    info = RunInfo.on(
        data,
        folds,
        id=id,
        model=name,
        parameters={},
        changed={},
        kind="added",
        source=source,
        scores=summarise(contest, rows, oof),
    )
    doubts = too_good(info, store.infos(contest.name), contest)
    run = Run(replace(info, scores=info.scores | {"doubts": doubts}), rows, oof, test)
    store.save(run)
    return run


def _row_ids(data: Dataset, rows: pl.DataFrame) -> pl.Series:
    column = data.contest.roles.id
    return rows[column] if column else pl.Series("row", np.arange(len(rows))).cast(pl.String)


def _key(data: Dataset) -> Column:
    """A row number is a number, so it may be spelt 7.0; an id is text."""
    column = data.contest.roles.id
    return Column(column or "row", "id" if column else "number", unique=True)


def _read_oof(data: Dataset, folds: Folds, path: Path, encoding: str) -> Predictions:
    ids = _row_ids(data, data.train)
    keys = [_key(data), Column("fold", "number", required=False)]
    table = _read(data, path, keys, encoding)
    at = _match(path, table, ids, data.contest.train, ids[folds.scored])
    expected = folds.of_row[at] + 1
    if "fold" not in table:
        log.warning(
            "%s has no fold column, so it is taken on trust that it used these folds.", path
        )
        table = table.with_columns(fold=expected)
    if len(wrong := np.flatnonzero(table["fold"].to_numpy() != expected)):
        row, id = table.row(int(wrong[0]), named=True), ids[int(at[wrong[0]])]
        raise InputError(
            f"{path}, line {row[LINE]}: {ids.name} {id!r} has fold {row['fold']:g}, and "
            f"the {folds.count} folds of the {folds.split} split put it in {expected[wrong[0]]}; "
            f"{len(wrong):,} rows differ. Predict with the folds from `podium folds`, and give "
            "both commands the same --folds, --split and --seed."
        )
    # The time split's earliest rows may be there, with or without a prediction.
    scored = table[np.argsort(at)].filter(pl.col("fold") > 0)
    if scored["prediction"].equals(data.labels[folds.scored]):
        raise InputError(
            f"{path}: the column that was read as the predictions holds the true labels. "
            "Name the column of predictions `prediction`."
        )
    return _predictions(data, path, scored)


def _read_test(data: Dataset, path: Path, encoding: str) -> Predictions:
    ids, file = _row_ids(data, data.test_rows()), data.contest.test
    if not data.contest.roles.id and len(read_header(path, encoding=encoding)) == 1:
        # Only the order of the rows matches them, so the file is held to a submission's format.
        return check(data, path).predictions
    table = _read(data, path, [_key(data)], encoding)
    return _predictions(data, path, table[np.argsort(_match(path, table, ids, file, ids))])


def _read(data: Dataset, path: Path, keys: list[Column], encoding: str) -> pl.DataFrame:
    """The keys, `prediction` and perhaps `scores`."""
    contest = data.contest
    # The target's name comes last, since a table that has both holds the labels under it.
    names = ["prediction", "pred", "probability", data.layout.value, contest.roles.target]
    header = read_header(path, [*keys, *(Column(n, "text") for n in names)], encoding=encoding)
    name = next((name for name in names if name_key(name) in map(name_key, header)), names[0])
    if contest.task == "binary":
        columns = [Column(name, "number", empty=True)]
    else:
        columns = [Column(name, "text", empty=True), Column("scores", "text", False, empty=True)]
    table = read_table(path, [*keys, *columns], encoding=encoding, lines=True)
    return table.rename({name: "prediction"})


def _match(path: Path, table: pl.DataFrame, ids: pl.Series, file: str, needed: pl.Series) -> Array:
    """Where each of the table's rows stands in the contest's file."""
    found = table[ids.name]
    if found.dtype.is_numeric():
        found = found.cast(pl.String).str.strip_suffix(".0")
    at = positions(found, ids)
    Cells(path, found, table[LINE]).refuse(
        pl.Series(at < 0),
        f"{ids.name} {{}} is not in {file}, whose first is {ids[0]!r} and last {ids[-1]!r}. "
        "Correct it, or remove the row.",
    )
    if len(missing := needed.filter(positions(needed, found) < 0)):
        raise InputError(
            f"{path}: {len(missing):,} of {len(needed):,} rows of {file} are missing, such as "
            f"{ids.name} {missing[0]!r}. Every row is scored, so add a prediction for each."
        )
    return at


def _predictions(data: Dataset, path: Path, table: pl.DataFrame) -> Predictions:
    task, text = TASKS[data.contest.task], table["prediction"].cast(pl.String).fill_null("")
    cells = Cells(path, text.str.strip_chars(), table[LINE])
    cells.refuse(cells.text == "", "the prediction is empty or NaN. Every scored row needs one.")
    predictions = task.read_cells(cells, max(MOST_ITEMS, data.contest.k), data.labels)
    for remark in task.review(cells, predictions, data):
        log.info("%s: %s", path, remark)
    if isinstance(predictions, Candidates) and "scores" in table:
        return _with_scores(predictions, Cells(path, table["scores"], table[LINE]))
    return predictions


def _with_scores(candidates: Candidates, cells: Cells) -> Candidates:
    listed, words = candidates.codes >= 0, cells.text.str.extract_all(r"\S+")
    cells.refuse(
        words.list.len() != pl.Series(listed.sum(axis=1)),
        "the scores {} are not one for each item. Separate them with spaces.",
    )
    numbers = (
        words.explode().str.replace(r"^(\d+),(\d)", "${1}.${2}").cast(pl.Float32, strict=False)
    )
    scores = np.zeros_like(candidates.scores)
    scores[listed] = numbers.to_numpy()
    cells.refuse(
        pl.Series(~np.all((scores >= 0) & (scores <= 1), axis=1)),
        "the scores {} are not all probabilities. Give values from 0 to 1, or drop the column.",
    )
    cells.refuse(
        pl.Series(np.any(np.diff(scores, axis=1) > 0, axis=1)),
        "the scores {} rise. List each row's items best first.",
    )
    return replace(candidates, scores=scores)

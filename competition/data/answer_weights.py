"""The weights by which the host scores the test rows."""

from collections.abc import Callable
from pathlib import Path

import polars as pl

from competition.core.contest import Contest
from competition.data.names import names_weights
from competition.data.sources import contest_columns
from competition.data.weights import NO_WEIGHT, parse_weights, spelling
from competition.readers.archives import Source
from competition.readers.table import LINE, Column, read_header, read_raw
from features.arrays import Array
from features.codes import positions
from models.errors import InputError


def answer_weights(
    contest: Contest, answers: pl.DataFrame, path: Path, find: Callable[[str], Source | None]
) -> tuple[str | None, Array | None]:
    """The column's name and its values, unless they are equal. `find` gives a contest's file.

    A name without values is the contest's column of weights, which these rows lack.
    """
    if contest.weight == "":
        return None, None

    def in_training(name: str) -> bool:
        files = filter(None, map(find, filter(None, (contest.train, contest.labels))))
        return any(spelling(name, read_header(f, encoding=contest.encoding)) for f in files)

    own = spelling(contest.weight, answers.columns)
    if name := own or _named_like_weights(contest, answers, path, in_training):
        weights = parse_weights(
            contest, answers[name], lambda i: f"{path}, line {answers[LINE][i]}"
        )
    elif name := contest.weight:
        weights = _from_test_rows(contest, name, answers, find(contest.test))
        if weights is None and find(contest.train) and not in_training(name):
            raise InputError(f"{path} has no column {name!r}. Correct --weight.")
        return name, weights
    else:
        weights = None
    return None if weights is None else name, weights


def _named_like_weights(
    contest: Contest, answers: pl.DataFrame, path: Path, in_training: Callable[[str], bool]
) -> str | None:
    """Answers may be whole labelled rows, so a bare `weight` counts only if it is new there."""
    used = [column.name for column in contest_columns(contest)]
    found = [
        name
        for name in answers.columns
        if names_weights(name, True)
        and not spelling(name, used)
        and (names_weights(name, False) or not in_training(name))
        and answers[name].n_unique() > 1
    ]
    if len(found) > 1:
        raise InputError(
            f"{path}: any of {', '.join(found)} may hold the rows' weights. Name one with "
            f"--weight, or give --weight {NO_WEIGHT}."
        )
    return found[0] if found else None


def _from_test_rows(
    contest: Contest, name: str, answers: pl.DataFrame, test: Source | None
) -> Array | None:
    """Weights that the test rows have, matched by id or else by position."""
    if test is None:
        return None
    key = contest.roles.id
    ids = [Column(key, "id", unique=True)] if key else []
    raw = read_raw(test, [*ids, Column(name, "number", required=False)], contest.encoding)
    if name not in raw.cells or raw.cells[name].n_unique() < 2:
        return None
    weights = parse_weights(contest, raw.cells[name], raw.place, raw.delimiter)
    if weights is None or not key:
        return weights if len(raw.cells) == len(answers) else None
    rows = positions(answers[key], raw.typed(ids)[key])
    return weights[rows] if (rows >= 0).all() else None

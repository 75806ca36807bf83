"""Row weights, read from the training rows or from the answers."""

import logging
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from competition.core.contest import Contest
from competition.readers.cells import located, refuse
from competition.readers.columns import Column, type_column
from competition.readers.header import name_key
from competition.readers.raw import RawTable
from competition.tasks.custom_metrics import CustomFormula
from features.arrays import Array
from features.weights import rescaled
from models.errors import InputError

log = logging.getLogger("podium")
NO_WEIGHT = "none"  # as the option's or the key's value
MIN_EFFECTIVE_SHARE = 0.02  # of the rows; below it, a few of them decide the score


def weight_name(given: object) -> str:
    """The column that the user named, or "" for none."""
    if not isinstance(given, str):
        raise InputError(f"weight must be the name of a column, not a {type(given).__name__}.")
    return "" if given.strip().lower() == NO_WEIGHT else given.strip()


def spelling(name: str | None, names: Sequence[str]) -> str | None:
    """The one of `names` that is this name, in any letter case."""
    if not name or name in names:
        return name or None
    return next((other for other in names if name_key(other) == name_key(name)), None)


def weight_columns(contest: Contest, columns: Sequence[Column]) -> list[Column]:
    """What to read for the weights, besides the contest's other `columns`."""
    if spelling(contest.weight, contest.roles.targets):
        raise InputError(f"{contest.weight!r} is the target. Give --weight another column.")
    if not contest.weight or spelling(contest.weight, [column.name for column in columns]):
        return []
    return [Column(contest.weight, "number", required=False)]


def training_weights(contest: Contest, train: RawTable, labels: RawTable | None) -> Array | None:
    """They may stand beside labels that have a file of their own."""
    if not contest.weight:
        return None
    table = labels if labels and spelling(contest.weight, labels.cells.columns) else train
    if not (name := spelling(contest.weight, table.cells.columns)):
        raise InputError(
            f"{train.label} has no column {contest.weight!r} of row weights. Name another with "
            f"--weight, or give --weight {NO_WEIGHT}."
        )
    weights = parse_weights(contest, table.cells[name], table.place, table.delimiter)
    if weights is not None:
        shares = rescaled(weights)
        effective = shares.sum() ** 2 / np.sum(shares**2)  # Kish's sample size
        if effective < MIN_EFFECTIVE_SHARE * len(weights):
            log.warning(
                "%r is so uneven that the %s rows count as much as %.0f equal ones, so fits and "
                "scores are noisy.",
                *(name, f"{len(weights):,}", effective),
            )
    return weights


def parse_weights(
    contest: Contest, cells: pl.Series, place: Callable[[int], str], delimiter: str = ","
) -> Array | None:
    """None if they are all equal, since they then change nothing."""
    with located(place):
        values = type_column(cells, Column(cells.name, "number"), delimiter)
        refuse(cells, values < 0, "is negative, which a row's weight cannot be. Correct it.")
    weights = values.to_numpy()
    if not weights.any():
        raise InputError(f"{place(0)}: {cells.name} is 0 here and in every row, so none counts.")
    if not np.ptp(weights):
        return None
    if isinstance(formula := contest.find_metric().formula, CustomFormula):
        formula.check_takes_weights()
    return weights

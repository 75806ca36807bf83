"""A forecast's training rows that lack a label, which are gaps in their series."""

import logging

import polars as pl

from competition.core.contest import Contest
from competition.readers.cells import as_text, filled, with_value
from competition.readers.header import name_key
from competition.readers.raw import RawTable
from models.errors import InputError

log = logging.getLogger("podium")
MIN_COMPLETE = 0.25  # of a series' labelled rows. With fewer, too little of its history is left.
MAX_THIN = 0.05  # the share of the labelled rows that may be in such series


def labelled_rows(contest: Contest, cells: pl.DataFrame) -> pl.Series | None:
    """A mask of a forecast's training rows that have every label, if some labels are empty."""
    if contest.roles.series is None:
        return None
    counts = _label_counts(contest, cells)
    mask = counts == len(contest.roles.targets)
    return mask if counts.sum() and not mask.all() else None


def report_gaps(contest: Contest, train: RawTable, labels: RawTable) -> None:
    """Say how many rows are gaps. Refuse where that would cost series most of their labels."""
    counts = _label_counts(contest, labels.cells)
    if empty := (counts == 0).sum():
        log.info("%s rows without a label are gaps in their series.", f"{empty:,}")
    partial = counts.is_between(1, len(contest.roles.targets) - 1)
    if not partial.any():
        return
    series = contest.roles.series
    keys = train.cells.select(series).hash_rows() if series else 0
    rows = pl.DataFrame({"partial": partial}).with_columns(key=keys).filter(counts > 0)
    thin = pl.col("partial").mean().over("key") > 1 - MIN_COMPLETE
    if rows.select(thin.mean()).item() > MAX_THIN:
        raise InputError(
            f"{labels.label}: some series have few rows with all of "
            f"{', '.join(contest.roles.targets)}. Forecast them one at a time, with --target "
            "and a sample of that column alone."
        )
    log.info("%s rows that lack some of the labels are gaps for all targets.", f"{partial.sum():,}")


def _label_counts(contest: Contest, cells: pl.DataFrame) -> pl.Series:
    targets = set(map(name_key, contest.roles.targets))
    columns = (column for column in cells if name_key(column.name) in targets)
    known = (
        c.fill_nan(None) if c.dtype.is_float() else with_value(filled(as_text(c))) for c in columns
    )
    return pl.DataFrame([column.is_not_null() for column in known]).sum_horizontal()

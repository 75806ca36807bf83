"""A run's scores: overall, by fold and by slice, each with its standard error."""

from typing import Any

import numpy as np
import polars as pl

from competition.core.contest import Contest
from competition.core.dataset import Dataset
from competition.core.metrics import find_metric, resampled_weights, standard_error
from competition.runs.folds import Folds
from competition.tasks import TASKS
from models.predictions import Array, Predictions


def scored_rows(data: Dataset, folds: Folds) -> pl.DataFrame:
    """The table that a run keeps as `rows`."""
    columns: dict[str, Any] = {
        "row": np.arange(len(data.train)),
        "fold": folds.of_row,
        "group": data.groups,
        "label": data.labels,
    }
    for name, values in TASKS[data.contest.task].slice_keys(data).items():
        seen = np.zeros(len(values), dtype=bool)
        for fold in range(folds.count):
            known = values.filter(folds.training(fold)).unique().implode()
            seen |= folds.held_out(fold) & values.is_in(known).fill_null(False).to_numpy()
        columns |= {f"seen {name}": seen, f"unseen {name}": ~seen}
    rows = pl.DataFrame(columns).filter(pl.col("fold") >= 0)
    # One user for all rows is a placeholder, and leaves nothing to resample but the rows.
    return rows if rows["group"].n_unique() > 1 else rows.with_columns(group="row")


def slices(rows: pl.DataFrame) -> dict[str, Array]:
    """The masks of the slices that have any rows."""
    return {
        column.name: column.to_numpy()
        for column in rows
        if column.dtype == pl.Boolean and column.any()
    }


def summarise(contest: Contest, rows: pl.DataFrame, oof: Predictions) -> dict[str, Any]:
    """`score`, `se` and `rows`; the same under `folds` and `slices`; and other `metrics`."""
    if len(oof) != len(rows):
        raise ValueError(f"{len(oof)} predictions for {len(rows)} rows")
    metric, labels, groups = find_metric(contest.metric), rows["label"], rows["group"].to_numpy()

    def measure(mask: Array) -> dict[str, Any]:
        at = np.flatnonzero(mask)
        scorer = metric.scorer(labels[at], oof.take(at))
        draws = np.array([scorer(weights) for weights in resampled_weights(groups[at])])
        return {"score": scorer(np.ones(len(at))), "se": standard_error(draws), "rows": len(at)}

    fold = rows["fold"].to_numpy()
    others = TASKS[contest.task].secondary_metrics
    return {
        **measure(np.ones(len(rows), dtype=bool)),
        "folds": [{"fold": int(at) + 1, **measure(fold == at)} for at in np.unique(fold)],
        "slices": {name: measure(mask) for name, mask in slices(rows).items()},
        "metrics": {name: find_metric(name).score(labels, oof) for name in others},
    }

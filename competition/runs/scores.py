"""A run's scores: overall, by fold and by slice, each with its standard error."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from competition.core.bootstrap import PairedBootstrap
from competition.core.dataset import Dataset
from competition.core.metrics import Metric, find_metric
from competition.core.validation import Validation
from competition.runs.run import Run, RunInfo
from competition.tasks import TASKS
from features.arrays import Array
from features.roles import ROW
from features.splitters import Folds
from models.predictions import Predictions

LARGE = 10_000  # rows, from which the folds' standard errors would take longer than some fits


def scored_run(
    info: RunInfo, data: Dataset, folds: Folds, oof: Predictions, test: Predictions | None
) -> Run:
    rows = scored_rows(data, folds)
    scores = summarise(data.contest.find_metric(), info.task, rows, oof, folds.split)
    return Run(replace(info, scores=scores), rows, oof, test)


def scored_rows(data: Dataset, folds: Folds) -> pl.DataFrame:
    """The table that a run keeps as `rows`."""
    columns: dict[str, Array | pl.Series | int] = {
        "row": np.arange(len(data.train)),
        "fold": folds.test_fold,
        "group": 0,
        "label": data.labels,
    }
    if data.weights is not None:
        columns["weight"] = data.weights
    diagnostics = TASKS[data.contest.task].diagnostics
    columns |= diagnostics.slices(data, folds.test_fold >= 0)
    for name, values in diagnostics.slice_keys(data.base or data).items():
        seen = np.zeros(len(values), dtype=bool)
        for fold in range(folds.count):
            known = values.filter(folds.train_mask(fold)).unique().implode()
            seen |= folds.valid_mask(fold) & values.is_in(known).fill_null(False).to_numpy()
        columns |= {f"seen {name}": seen, f"unseen {name}": ~seen}
    splitter = data.splitter(folds.split)
    units = splitter.units(data.train[ROW].to_numpy(), folds, data.splitting.groups)
    return pl.DataFrame(columns).filter(pl.col("fold") >= 0).with_columns(group=units)


def slices(rows: pl.DataFrame) -> dict[str, Array]:
    """The masks of the slices that have any rows."""
    return {mask.name: mask.to_numpy() for mask in rows.select(pl.col(pl.Boolean)) if mask.any()}


def summarise(
    metric: Metric, task: str, rows: pl.DataFrame, oof: Predictions, split: str | None
) -> dict[str, Any]:
    """`score`, `se` and `rows`; the same under `folds` and `slices`; and other `metrics`."""
    if len(oof) != len(rows):
        raise ValueError(f"{len(oof)} predictions for {len(rows)} rows")
    validation = Validation.of(rows, split)
    decided, fold = metric.decide_oof(validation, oof), validation.fold
    untuned, is_large = replace(metric, tune=None), len(rows) >= LARGE

    def measure(mask: Array, rough: bool = False) -> dict[str, float]:
        subset = np.flatnonzero(mask)
        bootstrap = PairedBootstrap(untuned, validation, [decided], subset, rough)
        return {
            "score": float(bootstrap.scores[0]),
            "se": bootstrap.standard_error(0),
            "rows": len(subset),
        }

    others = map(find_metric, TASKS[task].secondary_metrics)
    return {
        **measure(np.ones(len(rows), dtype=bool)),
        "folds": [{"fold": int(i) + 1, **measure(fold == i, is_large)} for i in np.unique(fold)],
        "slices": {name: measure(mask) for name, mask in slices(rows).items()},
        "metrics": {
            other.name: other.score_on(validation, decided if other.needs == "label" else oof)
            for other in others
        },
    }

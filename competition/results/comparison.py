"""Two runs on the same rows: the difference, and where each wins."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from competition.core.bootstrap import Estimate, PairedBootstrap
from competition.core.metrics import Metric, reciprocal_ranks
from competition.results.groups import RunGroup
from competition.runs.scores import slices
from models.predictions import Array, Candidates, Predictions


@dataclass(frozen=True)
class Part:
    """All rows, a fold or a slice."""

    name: str
    rows: int
    scores: tuple[float, float]
    difference: Estimate  # the first run minus the second
    winner: int | None  # 0 or 1; None within noise


@dataclass(frozen=True)
class Comparison:
    overall: Part
    parts: list[Part]
    rows_won: tuple[int, int]


def compare(board: RunGroup) -> Comparison:
    """Compare the two runs of a board."""
    rows, metric = board.rows, board.metric

    def measure(name: str, mask: Array, comparisons: int) -> Part:
        at = np.flatnonzero(mask)
        resamples = PairedBootstrap(metric, rows[at], [oof.take(at) for oof in board.oofs])
        first, second = resamples.scores.tolist()
        difference = resamples.difference(0, 1, comparisons)
        winner = resamples.best([0, 1]) if difference.beyond_noise else None
        return Part(name, len(at), (first, second), difference, winner)

    fold = rows["fold"].to_numpy()
    masks = {f"fold {at + 1}": fold == at for at in np.unique(fold)} | slices(rows)
    first, second = (row_merits(metric, rows["label"], oof) for oof in board.oofs)
    return Comparison(
        measure("overall", np.ones(len(rows), dtype=bool), 1),
        [measure(name, mask, len(masks)) for name, mask in masks.items()],
        (int(np.sum(first > second)), int(np.sum(second > first))),
    )


def row_merits(metric: Metric, labels: pl.Series, predictions: Predictions) -> Array:
    """From 0 to 1: the right item's reciprocal rank, or the probability of the right answer."""
    if isinstance(predictions, Candidates):
        return reciprocal_ranks(labels, predictions, depth(metric))
    return np.where(labels.to_numpy() == 1, predictions.values, 1 - predictions.values)


def depth(metric: Metric) -> int:
    """The k of a ranking metric."""
    return int(metric.name.partition("@")[2])

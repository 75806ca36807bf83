"""Two runs on the same rows: the difference, and where each wins."""

from dataclasses import dataclass

import numpy as np

from competition.core.bootstrap import Estimate, PairedBootstrap
from competition.results.groups import RunGroup
from competition.runs.scores import slices
from competition.tasks import TASKS
from models.predictions import Array


@dataclass(frozen=True)
class Part:
    """All rows, a fold or a slice."""

    name: str
    rows: int
    scores: tuple[float, float]
    difference: Estimate  # the first run minus the second
    winner: int | None  # 0 or 1; None if not significant


@dataclass(frozen=True)
class Comparison:
    overall: Part
    parts: list[Part]
    rows_won: tuple[int, int]


def compare(group: RunGroup) -> Comparison:
    """Compare the two runs of a group."""
    rows, metric = group.rows, group.metric

    def measure(name: str, mask: Array, comparisons: int) -> Part:
        at = np.flatnonzero(mask)
        bootstrap = PairedBootstrap(metric, group.validation, group.oofs, at)
        first, second = bootstrap.scores.tolist()
        difference = bootstrap.difference(0, 1, comparisons)
        winner = bootstrap.best([0, 1]) if difference.significant else None
        return Part(name, len(at), (first, second), difference, winner)

    fold = rows["fold"].to_numpy()
    masks = {f"fold {at + 1}": fold == at for at in np.unique(fold)} | slices(rows)
    first, second = (
        -TASKS[group.info.task].row_loss(rows["label"], oof, metric) for oof in group.oofs
    )
    return Comparison(
        measure("overall", np.ones(len(rows), dtype=bool), 1),
        [measure(name, mask, len(masks)) for name, mask in masks.items()],
        (int(np.sum(first > second)), int(np.sum(second > first))),
    )

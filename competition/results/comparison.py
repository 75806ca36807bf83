"""Two runs on the same rows: the difference, and where each wins."""

from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING

import numpy as np

from competition.core.bootstrap import Estimate, PairedBootstrap
from competition.core.figures import figure
from competition.results.groups import RunGroup
from competition.results.leaderboard import leak_notes
from competition.runs.run import Run
from competition.runs.scores import slices
from competition.tasks import TASKS
from features.arrays import Array

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Part:
    """All rows, a fold or a slice."""

    name: str
    rows: int
    scores: tuple[float, float]
    difference: Estimate  # the first run minus the second
    winner: int | None  # 0 or 1; None if not significant


@dataclass(frozen=True, repr=False)
class Comparison:
    """Run A against run B, by a paired bootstrap.

    Attributes:
        group: The two runs, and their metric.
        overall: The scores and their difference on all rows.
        parts: The same for each fold and slice.
        rows_won: On how many rows A is nearer the truth, and on how many B is.

    Example:
        >>> from competition import compare, cv, example, load
        >>> data = load(example("parcels", rows=300))
        >>> result = compare(cv(data, "linear", folds=2), cv(data, "baseline", folds=2))
        >>> result.significant, result.winner.info.model
        (True, 'linear')
    """

    group: RunGroup
    overall: Part
    parts: list[Part]
    rows_won: tuple[int, int]

    @property
    def difference(self) -> float:
        """A's score minus B's."""
        return self.overall.difference.value

    @property
    def interval(self) -> tuple[float, float]:
        return self.overall.difference.low, self.overall.difference.high

    @property
    def significant(self) -> bool:
        return self.overall.winner is not None

    @property
    def winner(self) -> Run | None:
        """The better run, if the difference is significant."""
        index = self.overall.winner
        return None if index is None else self.group.runs[index].read()

    @property
    def summary(self) -> list[str]:
        group, overall, won = self.group, self.overall, self.rows_won
        like = overall.scores[0]
        gap, interval = figure(self.difference, like, "+"), overall.difference.interval(like, "+")
        conclusion = "The difference is not significant."
        if overall.winner is not None:
            conclusion = (
                f"{group.names[overall.winner]} is better, and the difference is significant."
            )
        row_win = TASKS[group.info.task].diagnostics.row_win
        return [
            f"{conclusion} A - B is {gap} (95% interval {interval}).",
            f"A {row_win} in {won[0]:,} rows, and B in {won[1]:,}.",
            *leak_notes(group.names, group.runs),
        ]

    @property
    def sides(self) -> list[str]:
        return [
            f"{side}: {name}, {run.info.scored_by} {figure(run.score)} (run {run.info.id})"
            for side, name, run in zip("AB", self.group.names, self.group.runs, strict=True)
        ]

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each fold and slice, and one for all rows."""
        import pandas as pd

        rows = {
            part.name: (*part.scores, gap.value, gap.low, gap.high, gap.significant, part.rows)
            for part in (*self.parts, self.overall)
            for gap in [part.difference]
        }
        columns = ["A", "B", "difference", "low", "high", "significant", "rows"]
        return pd.DataFrame.from_dict(rows, orient="index", columns=columns)

    def __repr__(self) -> str:
        return "\n".join([*self.sides, *self.summary])

    def _repr_html_(self) -> str:
        lines = "<br>".join(map(escape, [*self.sides, *self.summary]))
        return f"<p>{lines}</p>{self.to_pandas().to_html()}"


def compare(group: RunGroup) -> Comparison:
    """Compare the two runs of a group."""
    rows, metric = group.rows, group.metric

    def measure(name: str, mask: Array, comparisons: int) -> Part:
        subset = np.flatnonzero(mask)
        bootstrap = PairedBootstrap(metric, group.validation, group.oofs, subset)
        first, second = bootstrap.scores.tolist()
        difference = bootstrap.difference(0, 1, comparisons)
        winner = bootstrap.best([0, 1]) if difference.significant else None
        return Part(name, len(subset), (first, second), difference, winner)

    fold = rows["fold"].to_numpy()
    masks = {f"fold {i + 1}": fold == i for i in np.unique(fold)} | slices(rows)
    counted = True if group.validation.weights is None else group.validation.weights > 0
    first, second = (
        -TASKS[group.info.task].diagnostics.row_loss(rows["label"], oof, metric)
        for oof in group.oofs
    )
    return Comparison(
        group,
        measure("overall", np.ones(len(rows), dtype=bool), 1),
        [measure(name, mask, len(masks)) for name, mask in masks.items()],
        (int(np.sum(counted & (first > second))), int(np.sum(counted & (second > first)))),
    )

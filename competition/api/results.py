"""Reading runs: the leaderboard, a comparison and the report."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from competition.api.inputs import Data, Inputs, RunsFolder, inputs_of, output_path, stored_runs
from competition.core.figures import figure
from competition.core.metrics import find_metric
from competition.core.outputs import check_output, write_output
from competition.results import comparison
from competition.results.groups import RunGroup, data_of, find_groups, named_group, no_runs, setting
from competition.results.leaderboard import Leaderboard, doubts, rank
from competition.runs.run import Run
from competition.tasks import TASKS
from models.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("podium")
COLUMNS = (
    "name",
    "score",
    "low",
    "high",
    "gap",
    "significant",
    "seconds",
    "metric",
    "model",
    "run",
)


def leaderboards(data: Data, runs: RunsFolder = "") -> list[Leaderboard]:
    """One for each group of runs that can be compared, the main group first."""
    store = stored_runs(runs)
    inputs = inputs_of(data).as_last_run(store)
    groups = find_groups(store, inputs.contest, inputs.chosen)
    if not groups:
        log.warning("%s", no_runs(store, inputs.contest))
    return [rank(group, inputs.contest, store) for group in groups]


def leaderboard(data: Data, *, runs: RunsFolder = "") -> "pd.DataFrame":
    """The stored runs on this data that share the latest one's folds, best first.

    `low` and `high` bound the 95% interval, and `significant` is about the `gap` to the best run.
    """
    import pandas as pd

    boards = leaderboards(data, runs)
    if apart := sum(len(board.standings) for board in boards[1:]):
        log.info("Runs left out, since they have other data, folds or metric: %d.", apart)
    rows = [
        (
            *(row.name, row.score.value, row.score.low, row.score.high),
            *((row.gap.value, row.gap.significant) if row.gap else (0.0, False)),
            *(row.run.info.seconds, row.run.info.metric, row.run.info.model, row.run.info.id),
        )
        for board in boards[:1]
        for row in board.standings
    ]
    return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="rank"), COLUMNS)


@dataclass(frozen=True, repr=False)
class Compared:
    """Run A against run B."""

    group: RunGroup
    result: comparison.Comparison

    @property
    def difference(self) -> float:
        """A's score minus B's."""
        return self.result.overall.difference.value

    @property
    def interval(self) -> tuple[float, float]:
        return self.result.overall.difference.low, self.result.overall.difference.high

    @property
    def significant(self) -> bool:
        return self.result.overall.winner is not None

    @property
    def winner(self) -> Run | None:
        """The better run, if the difference is significant."""
        at = self.result.overall.winner
        return None if at is None else self.group.runs[at]

    @property
    def summary(self) -> list[str]:
        group, overall, won = self.group, self.result.overall, self.result.rows_won
        gap, low, high = (
            figure(x, overall.scores[0], "+") for x in (self.difference, *self.interval)
        )
        verdict = "The difference is not significant."
        if overall.winner is not None:
            verdict = f"{group.names[overall.winner]} is better, and the difference is significant."
        return [
            f"{verdict} A - B is {gap} (95% interval {low} to {high}).",
            f"A {TASKS[group.info.task].row_win} in {won[0]:,} rows, and B in {won[1]:,}.",
            *(line for pair in zip(group.names, group.runs, strict=True) for line in doubts(*pair)),
        ]

    @property
    def sides(self) -> list[str]:
        return [
            f"{side}: {name}, {run.info.metric} {figure(run.score)} (run {run.info.id})"
            for side, name, run in zip("AB", self.group.names, self.group.runs, strict=True)
        ]

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each fold and slice, and one for all rows."""
        import pandas as pd

        rows = {
            part.name: (*part.scores, gap.value, gap.low, gap.high, gap.significant, part.rows)
            for part in (*self.result.parts, self.result.overall)
            for gap in [part.difference]
        }
        columns = ["A", "B", "difference", "low", "high", "significant", "rows"]
        return pd.DataFrame.from_dict(rows, orient="index", columns=columns)

    def __repr__(self) -> str:
        return "\n".join([*self.sides, *self.summary])

    def _repr_html_(self) -> str:
        lines = "<br>".join(map(escape, [*self.sides, *self.summary]))
        return f"<p>{lines}</p>{self.to_pandas().to_html()}"


def compare(
    a: Run | str, b: Run | str, data: "Data | None" = None, *, runs: RunsFolder = ""
) -> Compared:
    """A paired test of two runs. With `data`, they may be given by id or label."""
    if isinstance(a, Run) and isinstance(b, Run):
        group = group_of([a, b], None if data is None else inputs_of(data))
    elif data is None:
        raise InputError("Give two results of cv, or two names and the data: compare(a, b, data).")
    else:
        store = stored_runs(runs)
        inputs = inputs_of(data).as_last_run(store)
        group = named_group(store, inputs.contest, names_of([a, b]), inputs.chosen)
    return Compared(group, comparison.compare(group))


def names_of(runs: Sequence[Run | str]) -> list[str]:
    if odd := [run for run in runs if not isinstance(run, Run | str)]:
        raise InputError(f"Give a run, its id or its label, not a {type(odd[0]).__name__}.")
    return [run.info.id if isinstance(run, Run) else run for run in runs]


def group_of(runs: Sequence[Run], inputs: Inputs | None) -> RunGroup:
    """Runs that are at hand, and so need not be stored."""
    infos = [run.info for run in runs]
    if unscored := [info for info in infos if info.folds is None]:
        raise InputError(f"Run {unscored[0].id} ({unscored[0].label}) has no score. Use cv.")
    if len({(info.data, info.folds, info.metric, info.metric_source) for info in infos}) > 1:
        raise InputError(
            "Runs on other data, folds or metrics cannot be compared or blended: "
            + "; ".join(f"{info.label} has {setting(info)}" for info in infos)
            + ". Call cv for each with the same data, folds, split and seed."
        )
    name, own = infos[0].metric, inputs.contest.own_metric if inputs else None
    if not infos[0].metric_source:
        return RunGroup(list(runs), find_metric(name))
    if own is None or own.source != infos[0].metric_source:
        raise InputError(f"The runs have your own metric {name}. Give the data that has it, too.")
    return RunGroup(list(runs), own)


@dataclass(frozen=True)
class Report:
    file: Path
    runs: int
    demo: bool

    def _repr_html_(self) -> str:
        page = escape(self.file.read_text("utf-8"))
        return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:700px;border:0"></iframe>'


def report(
    data: Data, out: str | Path | None = None, *, runs: RunsFolder = "", force: bool = False
) -> Report:
    """Write the leaderboard, blends, drift and worst errors as one HTML page."""
    from competition.results.report.page import render

    store = stored_runs(runs)
    inputs = inputs_of(data).as_last_run(store)
    if not (groups := find_groups(store, inputs.contest, inputs.chosen)):
        raise no_runs(store, inputs.contest)
    dataset = inputs.chosen or data_of(inputs.contest, groups[0].info)
    # Under its default name the page is podium's own, and each report takes the last one's place.
    file, force = output_path(out, dataset, "report.html"), force or not out
    check_output(file, "report", dataset.files, force)
    write_output(file, render(dataset, groups, store), "report", dataset.files, force)
    return Report(file, len(groups[0].runs), dataset.demo)

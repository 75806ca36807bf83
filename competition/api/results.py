"""Reading runs: the leaderboard, a comparison and the report."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from competition.api.inputs import Data, RunsFolder, inputs_of, output_path, stored_runs
from competition.core.outputs import check_output, write_output
from competition.results import comparison
from competition.results.groups import find_groups, group_of, named_group, no_runs
from competition.results.leaderboard import Leaderboard, rank
from competition.results.origins import data_of
from competition.runs.run import Run
from models.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("podium")
COLUMNS = "name score low high gap significant seconds metric model run"


def leaderboards(data: Data, runs: RunsFolder = "") -> list[Leaderboard]:
    """One for each group of runs that can be compared, the main group first."""
    store = stored_runs(runs)
    inputs = inputs_of(data).with_latest_metric(store)
    groups = find_groups(store, inputs.contest, inputs.given_data)
    if not groups:
        log.warning("%s", no_runs(store, inputs.contest))
    return [rank(group, inputs.contest, store) for group in groups]


def leaderboard(data: Data, *, runs: RunsFolder = "") -> "pd.DataFrame":
    """The stored runs on this data that share the latest one's folds, best first.

    `low` and `high` bound the 95% interval, and `significant` is about the `gap` to the best run.
    """
    import pandas as pd

    groups = leaderboards(data, runs)
    if apart := sum(len(group.rows) for group in groups[1:]):
        log.info("Runs left out, since they have other data, folds or metric: %d.", apart)
    rows = [
        (
            *(row.name, row.score.value, row.score.low, row.score.high),
            *((row.gap.value, row.gap.significant) if row.gap else (0.0, False)),
            *(row.run.info.seconds, row.run.info.metric, row.run.info.model, row.run.info.id),
        )
        for group in groups[:1]
        for row in group.rows
    ]
    return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="rank"), COLUMNS.split())


def compare(
    a: Run | str, b: Run | str, data: "Data | None" = None, *, runs: RunsFolder = ""
) -> comparison.Comparison:
    """A paired test of two runs. With `data`, they may be given by id or label."""
    if isinstance(a, Run) and isinstance(b, Run):
        group = group_of([a, b], None if data is None else inputs_of(data).contest)
    elif data is None:
        raise InputError("Give two results of cv, or two names and the data: compare(a, b, data).")
    else:
        store = stored_runs(runs)
        inputs = inputs_of(data).with_latest_metric(store)
        group = named_group(store, inputs.contest, names_of([a, b]), inputs.given_data)
    return comparison.compare(group)


def names_of(runs: Sequence[Run | str]) -> list[str]:
    if odd := [run for run in runs if not isinstance(run, Run | str)]:
        raise InputError(f"Give a run, its id or its label, not a {type(odd[0]).__name__}.")
    return [run.info.id if isinstance(run, Run) else run for run in runs]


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
    inputs = inputs_of(data).with_latest_metric(store)
    if not (groups := find_groups(store, inputs.contest, inputs.given_data)):
        raise no_runs(store, inputs.contest)
    dataset = inputs.given_data or data_of(inputs.contest, groups[0].info)
    # Under its default name the page is podium's own, and each report takes the last one's place.
    file, force = output_path(out, dataset, "report.html"), force or not out
    check_output(file, "report", dataset.files, force)
    write_output(file, render(dataset, groups, store), "report", dataset.files, force)
    return Report(file, len(groups[0].runs), dataset.demo)

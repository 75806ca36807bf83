"""Reading stored runs: the leaderboard, a comparison and the report."""

import logging
from dataclasses import dataclass
from pathlib import Path

from competition.api.inputs import Data, RunsFolder, inputs_of, output_path, stored_runs
from competition.core.outputs import check_output, write_output
from competition.results import comparison
from competition.results.groups import RunGroup, data_of, find_groups, named_group, no_runs
from competition.results.leaderboard import Leaderboard, rank

log = logging.getLogger("podium")


def leaderboards(data: Data, runs: RunsFolder = "") -> list[Leaderboard]:
    """One for each group of runs that can be compared, the main group first."""
    inputs, store = inputs_of(data), stored_runs(runs)
    groups = find_groups(store, inputs.contest, inputs.chosen)
    if not groups:
        log.warning("%s", no_runs(store, inputs.contest))
    return [rank(group, inputs.contest, store) for group in groups]


def compare(
    a: str, b: str, data: Data, *, runs: RunsFolder = ""
) -> tuple[RunGroup, comparison.Comparison]:
    inputs = inputs_of(data)
    group = named_group(stored_runs(runs), inputs.contest, [a, b], inputs.chosen)
    return group, comparison.compare(group)


@dataclass(frozen=True)
class Report:
    file: Path
    runs: int
    demo: bool


def report(
    data: Data, out: str | Path | None = None, *, runs: RunsFolder = "", force: bool = False
) -> Report:
    """Write the leaderboard, blends, drift and worst errors as one HTML page."""
    from competition.results.report.page import render

    inputs, store = inputs_of(data), stored_runs(runs)
    if not (groups := find_groups(store, inputs.contest, inputs.chosen)):
        raise no_runs(store, inputs.contest)
    dataset = inputs.chosen or data_of(inputs.contest, groups[0].info, inputs.encoding)
    # Under its default name the page is podium's own, and each report takes the last one's place.
    file, force = output_path(out, dataset, "report.html"), force or not out
    check_output(file, "report", dataset.files, force)
    write_output(file, render(dataset, groups, store), "report", dataset.files, force)
    return Report(file, len(groups[0].runs), dataset.demo)

"""Reading runs: the leaderboard, a comparison and the report."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from competition.api.inputs import Data, RunsFolder, inputs_of, output_path
from competition.core.outputs import check_output, write_output
from competition.results import comparison
from competition.results.groups import find_groups, group_of, no_runs
from competition.results.leaderboard import Leaderboard, rank
from competition.results.lookup import named_group
from competition.runs.column_roles import removed_columns
from competition.runs.run import Run
from models.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("podium")
COLUMNS = "name score low high gap significant seconds metric model run public note"


def leaderboards(data: Data, runs: RunsFolder = "") -> list[Leaderboard]:
    """One for each group of runs that can be compared, the main group first."""
    inputs = inputs_of(data, runs)
    store = inputs.stored_runs
    groups = find_groups(store, inputs.contest, inputs.given_data)
    if not groups:
        log.warning("%s", no_runs(store, inputs.contest))
    return [rank(group) for group in groups]


def leaderboard(data: Data, *, runs: RunsFolder = "") -> "pd.DataFrame":
    """The stored runs on this data that share the latest one's folds, best first.

    `low` and `high` bound the 95% interval, and `significant` is about the `gap` to the best run.

    Args:
        data: The result of `load` or `from_frames`, or a contest's name or path.
        runs: The folder of stored runs: by default the command line's.

    Example:
        >>> from competition import cv, example, load
        >>> data = load(example("parcels", "regression", rows=200))
        >>> _ = cv(data, ["baseline", "linear"], folds=3)
        >>> list(leaderboard(data)["name"])
        ['linear', 'baseline']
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
            *(row.public, row.run.note),
        )
        for group in groups[:1]
        for row in group.rows
    ]
    return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="rank"), COLUMNS.split())


def compare(
    a: Run | str, b: Run | str, data: "Data | None" = None, *, runs: RunsFolder = ""
) -> comparison.Comparison:
    """A paired test of two runs on the same data and folds.

    Args:
        a: A run or, with `data`, a stored run's name, id or label, or "best".
        b: Another.
        data: The data or contest. Needed for stored runs, and under your own metric.
        runs: The folder of stored runs: by default the command line's.

    Example:
        >>> from competition import cv, example, load
        >>> data = load(example("parcels", "regression", rows=200))
        >>> compare(*cv(data, ["linear", "baseline"], folds=3)).significant
        True
    """
    if isinstance(a, Run) and isinstance(b, Run):
        group = group_of([a, b], None if data is None else inputs_of(data, runs).contest)
    elif data is None:
        raise InputError("Give two results of cv, or two names and the data: compare(a, b, data).")
    else:
        inputs = inputs_of(data, runs)
        group = named_group(inputs.stored_runs, inputs.contest, names_of([a, b]), inputs.given_data)
    return comparison.compare(group)


def names_of(runs: Sequence[Run | str]) -> list[str]:
    if odd := [run for run in runs if not isinstance(run, Run | str)]:
        raise InputError(f"Give a run, its id or its label, not a {type(odd[0]).__name__}.")
    return [run.info.id if isinstance(run, Run) else run for run in runs]


@dataclass(frozen=True)
class Report:
    """The page that `report` wrote. A notebook shows it.

    Args:
        file: The HTML file.
        runs: How many runs it ranks, which may be 0.
        demo: Whether the data is a generated demo.

    Example:
        >>> from competition import cv, example, load
        >>> data = load(example("parcels", "regression", rows=200))
        >>> _ = cv(data, "baseline")
        >>> report(data).file.name
        'parcels-report.html'
    """

    file: Path
    runs: int
    demo: bool

    def _repr_html_(self) -> str:
        page = escape(self.file.read_text("utf-8"))
        return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:700px;border:0"></iframe>'


def report(
    data: Data, out: str | Path | None = None, *, runs: RunsFolder = "", force: bool = False
) -> Report:
    """Write one HTML page: a first look at the data, and the runs and their errors if any.

    Args:
        data: The result of `load` or `from_frames`, or a contest's name or path.
        out: The file to write. By default one under submissions/.
        runs: The folder of stored runs: by default the command line's.
        force: Whether to replace a file that podium did not write.

    Example:
        >>> from competition import cv, example, load
        >>> data = load(example("parcels", "regression", rows=200))
        >>> _ = cv(data, "linear", folds=3)
        >>> report(data, "report.html").runs
        1
    """
    from competition.results.report.page import render

    inputs = inputs_of(data, runs)
    # The side tables are joined. The user's features do not run: their columns were kept.
    inputs = replace(inputs, features="none")
    store, given = inputs.stored_runs, inputs.given_data
    stored = store.scored(inputs.contest.name) if given else []
    if given and stored and not any(run.is_from(given) for run in stored):
        log.info("The stored runs were made from other data, so the page leaves them out.")
        groups = []
    else:
        groups = find_groups(store, inputs.contest, given)
    dataset = inputs.data_of(groups[0].info) if groups else inputs.dataset
    if groups:  # a column may have been removed since the last run
        removed = removed_columns([run.info for run in groups[0].runs], dataset.columns)
        groups[0] = replace(groups[0], removed=removed)
    # Under its default name the page is podium's own, and each report takes the last one's place.
    file, force = output_path(out, dataset, "report.html"), force or not out
    check_output(file, "report", dataset.files, force)
    page = render(dataset, groups, store, chosen_store=bool(inputs.runs))
    write_output(file, page, "report", dataset.files, force)
    return Report(file, len(groups[0].runs) if groups else 0, dataset.demo)

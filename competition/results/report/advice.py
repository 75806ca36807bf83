"""What the page leads with: warnings, and what to do next."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from competition.core.contest import Contest
from competition.core.dataset import Dataset
from competition.data.infer.features import listed
from competition.data.names import TIMES
from competition.results.leaderboard import LeaderboardRow
from competition.results.report.columns import ColumnProfile
from competition.runs.leak_warnings import BASELINES

MAX_ALIKE = 3  # warnings of one kind
CHANGING = ("time", "query time", "date", "group")  # roles whose test values are often new


def warnings(
    data: Dataset, columns: Sequence[ColumnProfile], rows: Sequence[LeaderboardRow]
) -> list[tuple[str, str]]:
    """A heading and a text for each. `rows` are the leaderboard's, if there are runs."""
    leaks = [column for column in columns if column.leak]
    found = [
        ("Suspected leak", f"{one.name!r} predicts the target: {one.leak}. Is it known in advance?")
        for one in leaks[:MAX_ALIKE]
    ]
    if more := [one.name for one in leaks[MAX_ALIKE:]]:
        found.append(("Suspected leak", f"Likewise {listed(more)}."))
    doubted = [row for row in rows if row.run.doubts]
    found += [("Too good", f"{row.name}: {row.run.doubts[0]}") for row in doubted[:MAX_ALIKE]]
    if len(doubted) > MAX_ALIKE:
        found.append(("Too good", f"The leaderboard marks {len(doubted)} runs in all."))
    if rows and rows[0].removed:
        text = f"{rows[0].name} used {rows[0].removed!r}, so its score may no longer hold."
        found.append(("Removed column", text))
    if drifted := [one.name for one in columns if one.has_drifted and not _must_drift(one, data)]:
        found.append(("Drift", f"The test rows are unlike the training rows in {listed(drifted)}."))
    rows = [row for row in rows if not row.removed]
    baselines = [row for row in rows if row.run.info.model in BASELINES]
    level = [row for row in baselines if not (row.gap and row.gap.significant)]
    if level and len(baselines) < len(rows):
        found.append(("No gain", f"No run is significantly better than {level[0].name}."))
    return found


def _must_drift(column: ColumnProfile, data: Dataset) -> bool:
    """Where the test rows are later, a year or the like is as new as the time itself."""
    is_period = data.splitter().name == "time" and bool(re.fullmatch(TIMES, column.name.lower()))
    return is_period or column.role in CHANGING or column.name in data.contest.time_parts


def next_steps(
    data: Dataset,
    columns: Sequence[ColumnProfile],
    rows: Sequence[LeaderboardRow],
    runs: Path | None,
) -> list[tuple[str, str]]:
    """A sentence for each, and any command. `runs` is the folder of runs, if the user chose it."""
    steps, contest = [], _argument(data.contest)
    if any(column.leak for column in columns) or (rows and rows[0].run.doubts):
        steps.append(("Remove the suspected leak, or make sure that it is none.", ""))
    if rows and rows[0].run.doubts:
        command = f"run {contest} {rows[0].run.info.id} --delete"
        steps.append((f"If it is a leak, delete {rows[0].name}.", command))
    trusted = [row for row in rows if not (row.run.doubts or row.removed)]
    models = [row for row in trusted if row.run.info.model not in BASELINES]
    blends = [row.run.info.created for row in models if row.run.info.kind == "blend"]
    singles = [row.run.info.created for row in models if row.run.info.kind != "blend"]
    if not models:
        steps.append(("Get a new score." if rows else "Get a first score.", f"cv {contest}"))
    if len(singles) > 1 and max(singles) > max(blends, default=""):
        steps.append(("Blend the runs.", f"blend {contest}"))
    elif not blends:
        steps.append(("Try, tune and blend several models.", f"auto {contest}"))
    if models and (best := next((row for row in trusted if row.run.has_test), None)):
        command = f"submission {contest} --run {best.run.info.id}"
        steps.append((f"Write the submission of {best.name}.", command))
    option = f" --runs {_local(runs, 'RUNS')}" if runs else ""
    return [(text, command and command + option) for text, command in steps]


def _argument(contest: Contest) -> str:
    return contest.name if contest.demo else _local(contest.path or contest.data, "CONTEST")


def _local(path: Path | None, placeholder: str) -> str:
    """The path as a command takes it here. A page may be shared, so it names no outer folder."""
    if path is None or not path.resolve().is_relative_to(Path.cwd()):
        return placeholder
    return shlex.quote(f"./{path.resolve().relative_to(Path.cwd()).as_posix()}")

from pathlib import Path

from competition.cli import options
from competition.cli.output import say, say_json


def command(
    contest: options.ContestName,
    data: options.RunsData = None,
    out: options.Out = None,
    runs: options.Runs = options.RUNS,
    force: options.Force = False,
    encoding: options.Encoding = "utf-8",
    json: options.Json = False,
) -> None:
    """Write the leaderboard, blends, drift and worst misses as one HTML page."""
    from competition.core.outputs import write_output
    from competition.data.load import find_contest
    from competition.results.groups import data_of, find_groups, no_runs
    from competition.results.report.page import render
    from competition.runs.store import Store

    found, store = find_contest(contest), Store(runs)
    meant = options.open_data(contest, data, encoding) if data else None
    if not (boards := find_groups(store, found, meant)):
        raise no_runs(store, found)
    info = boards[0].info
    dataset = meant or data_of(found, info, encoding)
    out = out or Path("submissions", f"{'demo-' if info.demo else ''}{found.name}-report.html")
    write_output(out, render(dataset, boards, store), "report", dataset.files, force)
    if json:
        say_json({"file": out, "runs": len(boards[0].runs), "demo": info.demo})
    else:
        say(f"Wrote {out}")

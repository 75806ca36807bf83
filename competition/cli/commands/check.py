from pathlib import Path
from typing import Annotated

from typer import Argument

from competition.cli import options
from competition.cli.output import say, say_json


def command(
    contest: options.ContestName,
    file: Annotated[Path, Argument(metavar="FILE", help="The submission.")],
    data: options.Data = None,
    runs: options.Runs = options.RUNS,
    encoding: options.Encoding = "utf-8",
    json: options.Json = False,
) -> None:
    """Check a submission against the contest's format and test rows."""
    from competition.data.checking import check
    from competition.runs.provenance import trace
    from competition.runs.store import Store

    checked = check(options.open_data(contest, data, encoding), file)
    run = trace(Store(runs), file).get("run")
    if json:
        say_json({"valid": True, "rows": checked.rows, "remarks": checked.remarks, "run": run})
        return
    say(f"{file} is valid: {checked.rows:,} rows." + (f" Run {run} made it." if run else ""))
    for remark in checked.remarks:
        say(remark)

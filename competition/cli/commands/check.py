from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.output import say, say_json


def command(
    contest: options.ContestName,
    file: options.SubmissionFile,
    data: options.Data = None,
    runs: options.Runs = "",
    metric: options.Metric = None,
    encoding: options.Encoding = None,
    json: options.Json = False,
) -> None:
    """Check a submission against the contest's format and test rows."""
    from competition.api.files import check

    checked = check(Inputs(contest, data, metric, encoding), file, runs=runs)
    run = checked.run
    if json:
        say_json({"valid": True, "rows": checked.rows, "remarks": checked.remarks, "run": run})
        return
    say(f"{file} is valid: {checked.rows:,} rows." + (f" Run {run} made it." if run else ""))
    for remark in checked.remarks:
        say(remark)

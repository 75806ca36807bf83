from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.output import say, say_json


def command(
    contest: options.ContestName,
    data: options.RunsData = None,
    out: options.Out = None,
    runs: options.Runs = "",
    force: options.Force = False,
    metric: options.Metric = None,
    encoding: options.Encoding = None,
    json: options.Json = False,
) -> None:
    """Write the leaderboard and an error analysis as one HTML page."""
    from competition.api.results import report

    made = report(Inputs(contest, data, metric, encoding), out, runs=runs, force=force)
    if json:
        say_json(vars(made))
    else:
        say(f"Wrote {made.file}")

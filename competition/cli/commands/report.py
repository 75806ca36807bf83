from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.contest import takes_contest
from competition.cli.output import say, say_json


@takes_contest(data=options.RunsData)
def command(
    inputs: Inputs,
    out: options.Out = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Write the leaderboard and an error analysis as one HTML page."""
    from competition.api.results import report

    made = report(inputs, out, force=force)
    if json:
        say_json(vars(made))
    else:
        say(f"Wrote {made.file}")

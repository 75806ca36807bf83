from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.contest import takes_contest
from competition.cli.output import say


@takes_contest(data=options.RunsData)
def command(inputs: Inputs, out: options.Out = None, force: options.Force = False) -> object:
    """Write the leaderboard and an error analysis as one HTML page."""
    from competition.api.results import report

    page = report(inputs, out, force=force)
    say(f"Wrote {page.file}")
    return vars(page)

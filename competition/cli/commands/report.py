from competition.cli import options
from competition.cli.output import say


def command(
    inputs: options.ContestRuns, out: options.Out = None, force: options.Force = False
) -> object:
    """Write the leaderboard and an error analysis as one HTML page."""
    from competition.api.results import report

    page = report(inputs, out, force=force)
    say(f"Wrote {page.file}")
    return vars(page)

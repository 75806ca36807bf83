from competition.cli import options
from competition.cli.output import say


def command(
    inputs: options.ContestRuns, out: options.Out = None, force: options.Force = False
) -> object:
    """Write one HTML page: a first look at the data, and the runs and their errors if any."""
    from competition.api.results import report

    page = report(inputs, out, force=force)
    say(f"Wrote {page.file}")
    return vars(page)

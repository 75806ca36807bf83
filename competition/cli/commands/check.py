from competition.cli import options
from competition.cli.output import say


def command(inputs: options.Contest, file: options.SubmissionFile) -> object:
    """Check a submission against the contest's format and test rows."""
    from competition.api.files import check

    checked = check(inputs, file)
    origin = f" Run {checked.run} made it." if checked.run else ""
    say(f"{file} is valid: {checked.rows:,} rows.{origin}", *checked.remarks)
    return {"valid": True, **vars(checked)}

from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.contest import takes_contest
from competition.cli.output import say, say_json


@takes_contest()
def command(
    inputs: Inputs,
    file: options.SubmissionFile,
    json: options.Json = False,
) -> None:
    """Check a submission against the contest's format and test rows."""
    from competition.api.files import check

    checked = check(inputs, file)
    run = checked.run
    if json:
        say_json({"valid": True, "rows": checked.rows, "remarks": checked.remarks, "run": run})
        return
    say(f"{file} is valid: {checked.rows:,} rows." + (f" Run {run} made it." if run else ""))
    for remark in checked.remarks:
        say(remark)

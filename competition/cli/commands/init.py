import shlex
from typing import Annotated

from typer import Argument

from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.contest import takes_contest
from competition.cli.output import say, say_json
from competition.core.notes import note


@takes_contest(
    argument=Annotated[str, Argument(metavar="DIR", help="The contest's folder or zip.")],
    data=None,
    remember=False,
)
def command(
    inputs: Inputs,
    out: options.Out = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Describe a contest's files in a contest.toml that you can edit.

    It is written into DIR, or beside the zip. If that place is read-only, it is written here.
    """
    from competition.api.files import init

    made = init(inputs, out=out, force=force)
    config = made.config
    if json:
        say_json({"file": made.file, "contest": config.keys, "notes": config.notes})
        return
    for line in [config.text, *config.notes, config.summary, f"Wrote {made.file}"]:
        say(line)
    note(f"Next: podium cv {shlex.quote(str(made.file))}")

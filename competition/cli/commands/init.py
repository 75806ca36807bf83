import shlex
from typing import Annotated

from typer import Argument

from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.output import say
from competition.core.notes import note

Folder = Annotated[str, Argument(metavar="DIR", help="The contest's folder or zip.")]


def command(
    inputs: Annotated[Inputs, options.Takes(Folder, data=None, remember=False)],
    out: options.Out = None,
    force: options.Force = False,
) -> object:
    """Describe a contest's files in a contest.toml that you can edit.

    It is written into DIR, or beside the zip. If that place is read-only, it is written here.
    """
    from competition.api.files import init

    file, config = init(inputs, out, force)
    say(config.text, *config.notes, config.summary, f"Wrote {file}")
    note(f"Next: podium cv {shlex.quote(str(file))}")
    return {"file": file, "contest": config.keys, "notes": config.notes}

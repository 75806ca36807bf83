import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from competition.cli import options
from competition.cli.output import say, say_json
from competition.core.notes import note


def command(
    data: Annotated[Path, Argument(metavar="DIR", help="The contest's folder or zip.")],
    metric: options.Metric = None,
    target: Annotated[
        list[str] | None,
        Option("--target", help="The target column, if the files do not show it. May be repeated."),
    ] = None,
    id: Annotated[
        str | None, Option("--id", help="The id column, if the files do not show it.")
    ] = None,
    out: options.Out = None,
    force: options.Force = False,
    encoding: options.Encoding = None,
    json: options.Json = False,
) -> None:
    """Describe a contest's files in a contest.toml that you can edit.

    It is written into DIR, or beside the zip. If that place is read-only, it is written here.
    """
    from competition.api.files import init

    made = init(data, metric=metric, target=target, id=id, encoding=encoding, out=out, force=force)
    config = made.config
    if json:
        say_json({"file": made.file, "contest": config.keys, "notes": config.notes})
        return
    for line in [config.text, *config.notes, config.summary, f"Wrote {made.file}"]:
        say(line)
    note(f"Next: podium cv {shlex.quote(str(made.file))}")

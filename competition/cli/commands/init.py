import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from competition.cli.options import Encoding, Json
from competition.cli.output import note, say, say_json


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder with train.csv.")],
    target: Annotated[
        str | None, Option("--target", help="The target column, if the files do not show it.")
    ] = None,
    key: Annotated[
        str | None, Option("--id", help="The id column, if the files do not show it.")
    ] = None,
    encoding: Encoding = "utf-8",
    json: Json = False,
) -> None:
    """Describe a contest's files in a contest.toml that you can edit."""
    from competition.api.files import init

    made = init(folder, target=target, id=key, encoding=encoding)
    if json:
        say_json({"file": made.file, "contest": made.keys, "notes": made.notes})
        return
    say(made.text)
    for line in made.notes:
        say(line)
    say(f"Wrote {made.file}")
    note(f"Next: podium cv {shlex.quote(str(made.file))}")

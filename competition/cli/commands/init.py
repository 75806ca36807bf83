import os
import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from competition.cli.options import Encoding, Json
from competition.cli.output import note, say, say_json
from models.errors import InputError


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
    """Draft DIR/contest.toml from a contest's files."""
    from competition.core.atomic import write_file
    from competition.data.config import FILE_NAME
    from competition.data.infer.contest import draft_contest

    path = folder / FILE_NAME
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the one with train.csv, or with the zip.")
    if os.path.lexists(path):
        raise InputError(f"{path} already exists. Edit it, or remove it to get a new draft.")
    draft = draft_contest(folder, target, key, encoding)
    write_file(path, draft.text)
    if json:
        say_json({"file": path, "contest": draft.keys, "notes": draft.notes})
        return
    say(draft.text)
    for line in draft.notes:
        say(line)
    say(f"Wrote {path}")
    note(f"Next: podium cv {shlex.quote(str(path))}")

from pathlib import Path
from typing import Annotated

from typer import Option

from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.contest import takes_contest
from competition.cli.output import say, say_json
from competition.core.notes import note

Data = Annotated[
    Path | None,
    Option("--data", "--out", help="Default: data/CONTEST, or the contest.toml's folder."),
]


@takes_contest(data=Data)
def command(
    inputs: Inputs,
    json: options.Json = False,
) -> None:
    """Fetch a contest's files from Kaggle. No file of yours is replaced."""
    from competition.api.hosts import download

    got = download(inputs)
    folder = got.folder
    for name in got.kept:
        note(f"Kept your {folder / name}, which differs from Kaggle's.")
    if got.kept:
        note("To get Kaggle's own, give --data another folder.")
    if json:
        say_json(vars(got))
        return
    say(f"{folder}: {len(got.new)} new files, {len(got.same) + len(got.kept)} already there.")
    for name in got.new:
        say(f"  {name}")

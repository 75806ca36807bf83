from pathlib import Path
from typing import Annotated

from typer import Option

from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.output import say
from competition.core.notes import note

Data = Annotated[
    Path | None,
    Option("--data", "--out", help="Default: data/CONTEST, or the contest.toml's folder."),
]


def command(inputs: Annotated[Inputs, options.Takes(data=Data)]) -> object:
    """Fetch a contest's files from Kaggle. No file of yours is replaced."""
    from competition.hosts.kaggle.client import find_client
    from competition.hosts.kaggle.download import download_files

    contest = inputs.described
    client = find_client(contest)
    note(f"Downloading {client.name} …")
    got = download_files(client, inputs.data or contest.data or Path("data", contest.name))
    folder = got.folder
    for name in got.kept:
        note(f"Kept your {folder / name}, which differs from Kaggle's.")
    if got.kept:
        note("To get Kaggle's own, give --data another folder.")
    say(f"{folder}: {len(got.new)} new files, {len(got.same) + len(got.kept)} already there.")
    say(*(f"  {name}" for name in got.new))
    return vars(got)

from pathlib import Path
from typing import Annotated

from typer import Option

from competition.cli import options
from competition.cli.output import note, say, say_json


def command(
    contest: options.ContestName,
    data: Annotated[
        Path | None,
        Option("--data", "--out", help="Default: data/CONTEST, or the contest.toml's folder."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Fetch a contest's files from Kaggle. No file of yours is replaced."""
    from competition.data.config import FileContest
    from competition.data.load import find_contest
    from competition.hosts.kaggle.client import find_client
    from competition.hosts.kaggle.download import download

    found = find_contest(contest)
    client = find_client(found)
    usual = found.path.parent if isinstance(found, FileContest) else Path("data", found.name)
    folder = data.expanduser() if data else usual
    note(f"Downloading {client.name} …")
    got = download(client, folder)
    for name in got.kept:
        note(f"Kept your {folder / name}, which differs from Kaggle's.")
    if got.kept:
        note("To get Kaggle's own, give --data another folder.")
    if json:
        say_json({"folder": folder, **vars(got)})
        return
    say(f"{folder}: {len(got.new)} new files, {len(got.same) + len(got.kept)} already there.")
    for name in got.new:
        say(f"  {name}")

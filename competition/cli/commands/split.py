from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from competition.cli import options
from competition.cli.output import say, say_json


def command(
    contest: options.ContestName,
    out: Annotated[Path, Option("--out", help="The folder to write. No file in it is replaced.")],
    data: options.Data = None,
    split: options.Split = None,
    test_share: Annotated[
        float, Option("--test-share", help="The share of the labelled rows to hold out.")
    ] = 0.2,
    public_share: Annotated[
        float, Option("--public-share", help="The share of the test rows that is public.")
    ] = 0.5,
    seed: options.Seed = 0,
    encoding: options.Encoding = "utf-8",
    json: options.Json = False,
) -> None:
    """Turn labelled data into a practice contest, with public and private answers."""
    from competition.data.config import FileContest
    from competition.data.load import find_contest
    from competition.hosts.practice.split import split_contest

    found = find_contest(contest)
    if isinstance(found, FileContest):  # the test and sample files that it names are yet to be made
        found = replace(found, keys=tuple(set(found.keys) - {"test", "sample"}))
    dataset = options.open_data(found, data, encoding)
    made = split_contest(dataset, out, split, test_share, public_share, seed, encoding)
    if json:
        say_json({**vars(made), "demo": dataset.demo})
        return
    say(
        f"Wrote {out}: {made.train:,} training rows and {made.test:,} test rows "
        f"({made.public:,} public, {made.private:,} private), by the {made.split} split"
        f"{' of generated demo data' if dataset.demo else ''}."
    )
    say(f"Hand out {made.handout}, which has no answers. Keep {made.answers} to yourself.")

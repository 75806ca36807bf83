from pathlib import Path
from typing import Annotated

from typer import Option

from competition.api.inputs import Inputs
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
    metric: options.Metric = None,
    encoding: options.Encoding = None,
    json: options.Json = False,
) -> None:
    """Turn labelled data into a practice contest."""
    from competition.api import hosts

    shares = {"test_share": test_share, "public_share": public_share}
    made = hosts.split(
        Inputs(contest, data, metric, encoding), out, split=split, seed=seed, **shares
    )
    if json:
        say_json(vars(made))
        return
    say(
        f"Wrote {out}: {made.train:,} training rows and {made.test:,} test rows "
        f"({made.public:,} public, {made.private:,} private), by the {made.split} split"
        f"{' of generated demo data' if made.demo else ''}."
    )
    say(f"Hand out {made.handout}, which has no answers. Keep {made.answers} to yourself.")

from pathlib import Path
from typing import Annotated

from typer import Option

from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.contest import takes_contest
from competition.cli.output import say, say_json


@takes_contest()
def command(
    inputs: Inputs,
    out: Annotated[Path, Option("--out", help="The folder to write. No file in it is replaced.")],
    split: options.Split = None,
    test_share: Annotated[
        float, Option("--test-share", help="The share of the labelled rows to hold out.")
    ] = 0.2,
    public_share: Annotated[
        float, Option("--public-share", help="The share of the test rows that is public.")
    ] = 0.5,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Turn labelled data into a practice contest."""
    from competition.api import hosts

    shares = {"test_share": test_share, "public_share": public_share}
    made = hosts.split(inputs, out, split=split, seed=seed, **shares)
    if json:
        say_json(vars(made))
        return
    say(
        f"Wrote {out}: {made.train:,} training rows and {made.test:,} test rows "
        f"({made.public:,} public, {made.private:,} private), by the {made.split} split"
        f"{' of generated demo data' if made.demo else ''}."
    )
    say(f"Hand out {made.handout}, which has no answers. Keep {made.answers} to yourself.")

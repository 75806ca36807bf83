from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.output import say
from competition.core.options import given_options


def command(
    inputs: options.Contest,
    out: Annotated[Path, Option(help="The folder to write. No file in it is replaced.")],
    how: Annotated[
        str | None,
        Option(
            "--split",
            metavar="SPLIT",
            help="random, group, time or matched; by default the one that mirrors the test rows.",
        ),
    ] = None,
    test_share: Annotated[float, Option(help="The share of the labelled rows to hold out.")] = 0.2,
    public_share: Annotated[float, Option(help="The share of the test rows that is public.")] = 0.5,
    seed: options.Seed = 0,
) -> object:
    """Turn labelled data into a practice contest."""
    from competition.hosts.practice.split import split_contest

    contest = inputs.described
    # The test and sample files that a contest.toml names are yet to be made.
    unsplit = replace(contest, keys=tuple(set(contest.keys) - {"test", "sample"}))
    dataset = Inputs(unsplit, given_options(data=inputs.data), runs=None).dataset
    practice = split_contest(contest, dataset, out, how, test_share, public_share, seed)
    say(
        f"Wrote {out}: {practice.train:,} training rows and {practice.test:,} test rows "
        f"({practice.public:,} public, {practice.private:,} private), by the {practice.split} split"
        f"{' of generated demo data' if practice.demo else ''}."
    )
    say(f"Hand out {practice.handout}, which has no answers. Keep {practice.answers} to yourself.")
    return vars(practice)

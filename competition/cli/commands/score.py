from pathlib import Path
from typing import Annotated

from typer import Option

from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.output import say
from competition.cli.scores import host_figure, say_metrics, scored_rows

Data = Annotated[
    Path | None, Option("--data", help="The contest's folder, for its sample's columns.")
]


def command(
    inputs: Annotated[Inputs, options.Takes(data=Data)],
    file: options.SubmissionFile,
    answers: Annotated[
        Path, Option(help="Any CSV with the target column, and the id if there is one.")
    ],
    name: Annotated[
        str | None, Option(help="Your team's name, to enter the practice leaderboard.")
    ] = None,
    private: Annotated[
        bool, Option("--private", help="Score the answers' private part, not the public one.")
    ] = False,
) -> object:
    """Score a submission against known answers.

    If the answers have a public and a private part, the public one is scored.
    """
    from competition.api.files import score

    result = score(inputs, file, answers, private=private, name=name)
    if name is None:  # `standings` needs it, but later fits must not lose their weights
        inputs.given.pop("weight", None)
    part = result["part"]
    rows = scored_rows(result["rows"], part, result.get("weight"))
    say(f"{result['metric']} {host_figure(result['score'])} on {rows}")
    say_metrics(result["metrics"])
    if private:
        say(f"The public score is {host_figure(result['public'])}.")
    if name is not None:
        where = "leaderboard" if part == "all" else "public leaderboard"
        say(f"Entered. {result['name']} is number {result['rank']} on the {where}.")
    return result

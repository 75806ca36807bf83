from pathlib import Path
from typing import Annotated

from typer import Option

from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.contest import takes_contest
from competition.cli.output import say, say_json
from competition.cli.scores import host_figure

Data = Annotated[
    Path | None,
    Option("--data", help="The contest's folder or zip, for the check. Default: data/CONTEST."),
]


@takes_contest(data=Data)
def command(
    inputs: Inputs,
    file: options.SubmissionFile,
    message: Annotated[
        str | None, Option("--message", "-m", help="The description. Default: the model's name.")
    ] = None,
    wait: Annotated[
        float,
        Option(
            "--wait",
            min=0,
            help="Seconds to wait for the public score, and while Kaggle limits requests (429).",
        ),
    ] = 60,
    score_only: Annotated[
        bool, Option("--score-only", help="Fetch the score of an earlier upload. Send nothing.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Check and upload a submission, and record its public score."""
    from competition.api.hosts import upload

    sent = upload(inputs, file, message=message, wait=wait, send=not score_only)
    if json:
        say_json({"file": file, "uploaded": not score_only, **vars(sent)})
        return
    if not score_only:
        say(f"Uploaded {file} to {sent.kaggle}.")
    if sent.public is None:
        say("Kaggle has given no public score for this file. Ask again later with --score-only.")
    else:
        say(f"Public score {host_figure(sent.public)}")
    if sent.local is not None:
        say(f"Local score  {host_figure(sent.local)} (run {sent.run})")

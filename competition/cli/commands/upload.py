from typing import Annotated

from typer import Option

from competition.cli import options
from competition.cli.output import say
from competition.cli.scores import host_figure


def command(
    inputs: options.Contest,
    file: options.SubmissionFile,
    message: Annotated[
        str | None, Option("--message", "-m", help="The description. Default: the model's name.")
    ] = None,
    wait: Annotated[
        float,
        Option(
            min=0,
            help="Seconds to wait for the public score, and while Kaggle limits requests (429).",
        ),
    ] = 60,
    score_only: Annotated[
        bool, Option("--score-only", help="Fetch the score of an earlier upload. Send nothing.")
    ] = False,
) -> object:
    """Check and upload a submission, and record its public score."""
    from competition.hosts.kaggle.client import find_client
    from competition.hosts.kaggle.upload import upload_file

    client, send = find_client(inputs.described), not score_only
    sent = upload_file(client, inputs.dataset, file, inputs.stored_runs, message, wait, send)
    if send:
        say(f"Uploaded {file} to {sent.kaggle}.")
    if sent.public is None:
        say("Kaggle has given no public score for this file. Ask again later with --score-only.")
    else:
        say(f"Public score {host_figure(sent.public)}")
    if sent.local is not None:
        say(f"Local score  {host_figure(sent.local)} (run {sent.run})")
    return {"file": file, "uploaded": send, **vars(sent)}

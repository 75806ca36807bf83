from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from competition.cli import options
from competition.cli.output import say, say_json
from competition.cli.scores import say_metrics


def command(
    contest: options.ContestName,
    file: Annotated[Path, Argument(metavar="FILE", help="The submission.")],
    answers: Annotated[
        Path,
        Option("--answers", help="Any CSV with the target column, and the id if there is one."),
    ],
    encoding: options.Encoding = "utf-8",
    json: options.Json = False,
) -> None:
    """Score a submission against answers."""
    from competition.checking import score

    result = score(contest, file, answers, encoding)
    if json:
        say_json(result)
    else:
        say(f"{result['metric']} {result['score']:.5f} on {result['rows']:,} rows")
        say_metrics(result["metrics"])

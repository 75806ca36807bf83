from pathlib import Path
from typing import Annotated

from typer import Option

from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.contest import takes_contest
from competition.cli.output import say, say_json, say_table
from competition.cli.scores import scored_rows


@takes_contest(data=None)
def command(
    inputs: Inputs,
    answers: Annotated[Path, Option("--answers", help="The practice contest's answers.")],
    private: Annotated[
        bool, Option("--private", help="Reveal the private scores, and rank by them.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Show a practice contest's leaderboard. `podium score --name` fills it."""
    from competition.api.hosts import standings

    found = standings(inputs, answers, private=private)
    rows = found.teams
    if json:
        say_json(rows)
    elif rows:
        say(f"{found.metric} on {scored_rows(found.rows, found.part)}")
        header = [key.replace("_", " ") for key in rows[0]]
        say_table(header, (list(row.values()) for row in rows), like=rows[0]["score"])
    else:
        say("There are no entries yet. `podium score … --name NAME` makes one.")

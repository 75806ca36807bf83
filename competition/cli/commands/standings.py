from pathlib import Path
from typing import Annotated

from typer import Option

from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.output import say, say_table
from competition.cli.scores import scored_rows


def command(
    inputs: Annotated[Inputs, options.Takes(data=None)],
    answers: Annotated[Path, Option(help="The practice contest's answers.")],
    private: Annotated[
        bool, Option("--private", help="Reveal the private scores, and rank by them.")
    ] = False,
) -> object:
    """Show a practice contest's leaderboard. `podium score --name` fills it."""
    from competition.data.answers import open_answers
    from competition.hosts.practice.standings import PracticeLeaderboard

    known = open_answers(inputs.described, answers)
    part, leaderboard = known.part(private), PracticeLeaderboard(known)
    if not (teams := leaderboard.standings(private)):
        say("There are no entries yet. `podium score … --name NAME` makes one.")
        return []
    public = {t.name: {"public": t.score, "public_rank": t.rank} for t in leaderboard.standings()}
    rows = [
        {"rank": team.rank, "name": team.name, "score": team.score}
        | (public[team.name] if private else {})
        | {"entries": team.entries, "file": team.chosen.file, "entered": team.chosen.entered}
        for team in teams
    ]
    say(f"{known.contest.metric} on {scored_rows(len(known.parts[part]), part, known.weight)}")
    header = [key.replace("_", " ") for key in rows[0]]
    say_table(header, (row.values() for row in rows), like=teams[0].score)
    return rows

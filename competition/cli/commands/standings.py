from pathlib import Path
from typing import Annotated, Any

from typer import Option

from competition.cli import options
from competition.cli.output import say, say_json, say_table


def command(
    contest: options.ContestName,
    answers: Annotated[Path, Option("--answers", help="The practice contest's answers.")],
    private: Annotated[
        bool, Option("--private", help="Reveal the private scores, and rank by them.")
    ] = False,
    encoding: options.Encoding = "utf-8",
    json: options.Json = False,
) -> None:
    """Show a practice contest's leaderboard, which `podium score --name` fills."""
    from competition.data.answers import open_answers
    from competition.hosts.practice.standings import Board

    truth = open_answers(contest, answers, encoding)
    part, board = truth.part(private), Board(truth)
    standings = board.standings()
    public = {row.name: {"public": row.score, "public_rank": row.rank} for row in standings}
    rows: list[dict[str, Any]] = [
        {"rank": row.rank, "name": row.name, "score": row.score}
        | (public.get(row.name, {}) if private else {})
        | {"entries": row.entries, "file": row.chosen.file, "entered": row.chosen.entered}
        for row in (board.standings(private) if private and standings else standings)
    ]
    if json:
        say_json(rows)
    elif rows:
        where = "rows" if part == "all" else f"{part} rows"
        say(f"{truth.contest.metric} on {len(truth.parts[part]):,} {where}")
        say_table([key.replace("_", " ") for key in rows[0]], (list(row.values()) for row in rows))
    else:
        say("There are no entries yet. `podium score … --name NAME` makes one.")

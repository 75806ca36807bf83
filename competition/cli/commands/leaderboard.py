from typing import TYPE_CHECKING

from competition.cli import options
from competition.cli.output import say, say_table
from competition.cli.scores import run_json, seconds
from competition.core.figures import figure

if TYPE_CHECKING:
    from competition.results.leaderboard import Leaderboard


def command(inputs: options.ContestRuns) -> object:
    """Rank the stored runs, and say which gaps are significant."""
    from competition.api.results import leaderboards

    ranked = leaderboards(inputs)
    for i, leaderboard in enumerate(ranked):
        _say_leaderboard(leaderboard, first=i == 0)
    return [row for i, one in enumerate(ranked, 1) for row in _objects(one, i)]


def _say_leaderboard(leaderboard: "Leaderboard", first: bool) -> None:
    info = leaderboard.rows[0].run.info
    heading = info.contest if first else "\nNot comparable with the above"
    say(f"{heading}: {leaderboard.setting}")
    if info.data_path and not info.demo:
        say(f"Data: {info.data_path}")
    public = any(one.public is not None for one in leaderboard.rows)
    like = leaderboard.rows[0].score.value
    header = ["", "model", "run", "score", "95% interval", "seconds", "gap to best"]
    lines = [
        [
            place,
            one.name,
            one.run.info.id,
            one.score.value,
            one.score.interval(like),
            seconds(one.run.info),
            (f"{figure(one.gap.value, like, '+')}, " if one.gap else "") + one.significance,
            one.public,
        ]
        for place, one in enumerate(leaderboard.rows, 1)
    ]
    say_table([*header, "public"] if public else header, lines, like)
    say(*leaderboard.notes)


def _objects(leaderboard: "Leaderboard", group: int) -> list[dict[str, object]]:
    return [
        {
            **run_json(one.run.info),
            "name": one.name,
            "kind": one.run.info.kind,
            "group": group,
            "setting": leaderboard.setting,
            "rank": place,
            "interval": [one.score.low, one.score.high],
            "gap": one.gap.value if one.gap else 0.0,
            "beyond_noise": bool(one.gap and one.gap.significant),
            "public": one.public,
            "worth_of_top": leaderboard.adjusted_score,
            "references": leaderboard.references,
        }
        for place, one in enumerate(leaderboard.rows, 1)
    ]

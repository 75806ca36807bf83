from typing import TYPE_CHECKING, Any

from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.output import say, say_json, say_table
from competition.cli.scores import run_json, seconds
from competition.core.figures import figure

if TYPE_CHECKING:
    from competition.results.leaderboard import Leaderboard


def command(
    contest: options.ContestName,
    data: options.RunsData = None,
    runs: options.Runs = "",
    metric: options.Metric = None,
    encoding: options.Encoding = None,
    json: options.Json = False,
) -> None:
    """Rank the stored runs, and say which gaps are significant."""
    from competition.api.results import leaderboards

    ranked = leaderboards(Inputs(contest, data, metric, encoding), runs)
    if json:
        say_json([one for group, board in enumerate(ranked, 1) for one in _objects(board, group)])
        return
    for at, board in enumerate(ranked):
        info = board.standings[0].run.info
        say(
            f"\nNot comparable with the above: {board.setting}"
            if at
            else f"{info.contest}: {board.setting}"
        )
        if info.data_path and not info.demo:
            say(f"Data: {info.data_path}")
        _say_board(board)


def _say_board(board: "Leaderboard") -> None:
    public = any(one.public is not None for one in board.standings)
    like = board.standings[0].score.value
    header = ["", "model", "run", "score", "95% interval", "seconds", "gap to best"]
    lines = [
        [
            place,
            one.name,
            one.run.info.id,
            one.score.value,
            f"{figure(one.score.low, like)} to {figure(one.score.high, like)}",
            seconds(one.run.info),
            f"{figure(one.gap.value, like, '+')}, {one.verdict}" if one.gap else one.verdict,
            one.public,
        ]
        for place, one in enumerate(board.standings, 1)
    ]
    say_table(header + ["public"] * public, lines, like)
    for line in board.notes:
        say(line)


def _objects(board: "Leaderboard", group: int) -> list[dict[str, Any]]:
    return [
        {
            **run_json(one.run.info),
            "name": one.name,
            "kind": one.run.info.kind,
            "group": group,
            "setting": board.setting,
            "rank": place,
            "interval": [one.score.low, one.score.high],
            "gap": one.gap.value if one.gap else 0.0,
            "beyond_noise": bool(one.gap and one.gap.significant),
            "public": one.public,
            "worth_of_top": board.adjusted_score,
            "references": board.references,
        }
        for place, one in enumerate(board.standings, 1)
    ]

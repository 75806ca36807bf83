from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from competition.api.inputs import Inputs
from competition.cli import options
from competition.cli.output import say, say_json, say_table

if TYPE_CHECKING:
    from competition.results.comparison import Part


def command(
    contest: options.ContestName,
    a: Annotated[str, Argument(metavar="A", help="A run's id or label.")],
    b: Annotated[str, Argument(metavar="B", help="Another, on the same data and folds.")],
    data: options.RunsData = None,
    runs: options.Runs = "",
    encoding: options.Encoding = "utf-8",
    json: options.Json = False,
) -> None:
    """Test whether one run is better than another, and where."""
    from competition.api.results import compare
    from competition.results.groups import setting
    from competition.results.leaderboard import doubts

    group, found = compare(a, b, Inputs(contest, data, encoding), runs=runs)
    sides = list(zip("AB", group.names, group.runs, strict=True))
    if json:
        named = {
            side.lower(): {"run": run.info.id, "name": name, "score": run.score, "rows_won": won}
            for (side, name, run), won in zip(sides, found.rows_won, strict=True)
        }
        parts = {part.name: _object(part) for part in found.parts}
        say_json({**named, "metric": group.info.metric, **_object(found.overall), "parts": parts})
        return
    say(setting(group.info))
    for side, name, run in sides:
        say(f"{side}: {name} (run {run.info.id})")
    say_table(
        ["", "A", "B", "A - B", "95% interval", "rows", "better"],
        map(_line, [*found.parts, found.overall]),
    )
    won = "ranks the right item higher" if group.info.task == "ranking" else "is nearer the label"
    say(f"A {won} in {found.rows_won[0]:,} rows, and B in {found.rows_won[1]:,}.")
    if found.overall.winner is None:
        say("The difference is within noise.")
    else:
        say(f"{group.names[found.overall.winner]} is better, beyond noise.")
    for _, name, run in sides:
        for line in doubts(name, run):
            say(line)


def _line(part: "Part") -> list[object]:
    gap, better = part.difference, "within noise" if part.winner is None else "AB"[part.winner]
    interval = f"{gap.low:+.4f} to {gap.high:+.4f}"
    return [part.name, *part.scores, gap.value, interval, part.rows, better]


def _object(part: "Part") -> dict[str, Any]:
    return {
        "scores": part.scores,
        "difference": part.difference.value,
        "interval": [part.difference.low, part.difference.high],
        "beyond_noise": part.difference.significant,
        "winner": None if part.winner is None else "ab"[part.winner],
        "rows": part.rows,
    }

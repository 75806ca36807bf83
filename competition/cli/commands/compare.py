from typing import TYPE_CHECKING, Annotated

from typer import Argument

from competition.cli import options
from competition.cli.output import say_table, say_wrapped

if TYPE_CHECKING:
    from competition.results.comparison import Part


def command(
    inputs: options.ContestRuns,
    a: Annotated[str, Argument(metavar="A", help="A run's name, id or label, or best.")],
    b: Annotated[str, Argument(metavar="B", help="Another, on the same data and folds.")],
) -> object:
    """Test whether one run is better than another, and where."""
    from competition.api.results import compare
    from competition.results.groups import setting

    comparison = compare(a, b, inputs)
    group = comparison.group
    say_wrapped(setting(group.info), *comparison.sides)
    like = comparison.overall.scores[0]
    lines = (_line(part, like) for part in [*comparison.parts, comparison.overall])
    say_table(
        ["", "A", "B", "A - B", "95% interval", "rows", "better"], lines, like, optional=["rows"]
    )
    say_wrapped(*comparison.summary)
    if comparison.significant:
        say_wrapped(
            "This tests one pair. `podium leaderboard` corrects for the number of runs, so it may "
            "call the same gap not significant."
        )
    sides = zip("ab", group.names, group.runs, comparison.rows_won, strict=True)
    named = {
        side: {"run": run.info.id, "name": name, "score": run.score, "rows_won": won}
        for side, name, run, won in sides
    }
    parts = {part.name: _object(part) for part in comparison.parts}
    return {**named, "metric": group.info.metric, **_object(comparison.overall), "parts": parts}


def _line(part: "Part", like: float) -> list[object]:
    gap, better = part.difference, "not significant" if part.winner is None else "AB"[part.winner]
    return [part.name, *part.scores, gap.value, gap.interval(like, "+"), part.rows, better]


def _object(part: "Part") -> dict[str, object]:
    return {
        "scores": part.scores,
        "difference": part.difference.value,
        "interval": [part.difference.low, part.difference.high],
        "beyond_noise": part.difference.significant,
        "winner": None if part.winner is None else "ab"[part.winner],
        "rows": part.rows,
    }

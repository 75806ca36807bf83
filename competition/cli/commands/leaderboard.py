from typing import TYPE_CHECKING, Annotated

from typer import Option

from competition.cli import options
from competition.cli.output import say, say_table, say_wrapped
from competition.cli.scores import host_figure, run_json, seconds
from competition.core.figures import figure

if TYPE_CHECKING:
    from competition.results.leaderboard import Leaderboard, LeaderboardRow

MARKS = {"significant": " *", "not tested": " ?"}
MAX_APART = 5  # rows of each other group


def command(
    inputs: options.ContestRuns,
    every: Annotated[
        bool, Option("--all", help="Show every run, and not only the top ones. --json always does.")
    ] = False,
) -> object:
    """Rank the stored runs, and say which gaps are significant."""
    from competition.api.results import leaderboards

    ranked = leaderboards(inputs)
    for i, leaderboard in enumerate(ranked):
        _say_leaderboard(leaderboard, every, first=i == 0)
    return [row for i, one in enumerate(ranked, 1) for row in _objects(one, i)]


def _say_leaderboard(leaderboard: "Leaderboard", every: bool, first: bool) -> None:
    info = leaderboard.rows[0].run.info
    heading = info.contest if first else "\nNot comparable with the above"
    say_wrapped(f"{heading}: {leaderboard.setting}")
    if info.data_path and not info.demo:
        say(f"Data: {info.data_path}")
    top = leaderboard.top() if first else leaderboard.top(MAX_APART)
    shown = dict(enumerate(leaderboard.rows, 1)) if every else top
    like = leaderboard.rows[0].score.value
    header = ["", "model", "run", "score", "95% interval", "seconds", "gap to best"]
    header += ["public"] if any(one.public is not None for one in shown.values()) else []
    lines = [
        [
            place,
            one.name,
            one.run.info.id,
            one.score.value,
            one.score.interval(like),
            seconds(one.run.info),
            _gap(one, like),
            None if one.public is None else host_figure(one.public),
        ]
        for place, one in shown.items()
    ]
    say_table(header, lines, like, optional=["seconds", "95% interval"], names=["model"])
    used = {one.significance for one in shown.values()}
    if legend := [f"{mark.strip()} {word}" for word, mark in MARKS.items() if word in used]:
        say(f"Gaps: {', '.join(legend)}.")
    elif len(shown) > 1:
        say("The gaps are not significant.")
    if len(shown) < len(leaderboard.rows):
        folded = sum(one.superseded for one in leaderboard.rows)
        blends = f" Superseded blends: {folded}." if folded else ""
        say(f"Showing {len(shown)} of {len(leaderboard.rows)} runs.{blends} --all shows every one.")
    say_wrapped(*leaderboard.correction, *leaderboard.notes, *leaderboard.doubts)
    if first and leaderboard.finals:
        say_wrapped(str(leaderboard.finals))


def _gap(row: "LeaderboardRow", like: float) -> str:
    if row.run.doubts:  # so that a likely leak is not called the best
        return "too good?"
    if row.gap is None:
        return "best"
    return figure(row.gap.value, like, "+") + MARKS.get(row.significance, "")


def _objects(leaderboard: "Leaderboard", group: int) -> list[dict[str, object]]:
    return [
        {
            **run_json(one.run),
            "name": one.name,
            "kind": one.run.info.kind,
            "group": group,
            "setting": leaderboard.setting,
            "rank": place,
            "interval": [one.score.low, one.score.high],
            "gap": one.gap.value if one.gap else 0.0,
            "beyond_noise": bool(one.gap and one.gap.significant),
            "superseded": one.superseded,
            "removed_column": one.removed,
            "final": bool(leaderboard.finals and one.run.info.id in leaderboard.finals.ids),
            "worth_of_top": leaderboard.adjusted_score,
            "references": leaderboard.references,
        }
        for place, one in enumerate(leaderboard.rows, 1)
    ]

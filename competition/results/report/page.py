"""The page. Its figures are SVG from the same escaping template as its text."""

import re
from collections.abc import Sequence

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from competition.core.dataset import Dataset
from competition.results.groups import RunGroup, setting
from competition.results.leaderboard import Leaderboard, rank
from competition.results.report.curves import curves
from competition.results.report.drift import drift
from competition.results.report.misses import worst_misses
from competition.runs.store import Store

CURVES = 4
# Controls, and marks that would reverse the rest of a line.
UNSHOWN = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def render(data: Dataset, boards: Sequence[RunGroup], store: Store) -> str:
    """The first board in full, and the others by name."""
    board = rank(boards[0], data.contest, store)
    standings = board.standings
    templates = Environment(
        loader=PackageLoader("competition.results.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"score": _score, "cell": _cell}
    drawn = standings[:CURVES] if data.contest.task == "binary" else []
    return templates.get_template("page.html.j2").render(
        data=data,
        info=boards[0].info,
        sign=boards[0].metric.sign,
        board=board,
        axis=_axis(board),
        curves=[curves(one.name, one.run) for one in drawn],
        blends=[one for one in standings if one.run.info.kind == "blend"],
        drift=drift(data),
        misses=worst_misses(data, standings[0].run),
        apart={setting(other.info): other.names for other in boards[1:]},
    )


def _axis(board: Leaderboard) -> tuple[float, float]:
    """The range of the interval bars. A baseline far behind would squeeze the rest into dots."""
    scores = [one.score for one in board.standings]
    top = scores[0]
    near = [s for s in scores if abs(s.value - top.value) <= 8 * (top.high - top.low)] or [top]
    ends = [end for score in near for end in (score.low, score.value, score.high)]
    low, high = np.nanmin([*ends, np.inf]), np.nanmax([*ends, -np.inf])
    margin = max((high - low) / 20, 1e-4)
    return float(low - margin), float(high + margin)


def _score(value: float | None, sign: str = "") -> str:
    return "–" if value is None or np.isnan(value) else f"{value:{sign}.4f}"


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.10g}"
    text = UNSHOWN.sub(" ", "" if value is None else str(value))
    return text if len(text) <= 120 else text[:120] + "…"

"""Public scores against local ones."""

from collections.abc import Sequence
from math import isfinite

import numpy as np

from competition.results.leaderboard import LeaderboardRow
from competition.tasks.diagnostics import Plot


def public_plot(rows: Sequence[LeaderboardRow], finals: Sequence[str]) -> Plot | None:
    """A dot for each run that has both. `finals` are the ids of those to point out.

    One dot alone would lie on the guide, whatever its scores.
    """
    points: dict[str, list[tuple[float, float]]] = {}
    for row in sorted(rows, key=lambda row: row.run.info.id not in finals):
        if row.public is not None and isfinite(row.run.score):
            series = row.name if row.run.info.id in finals else "other runs"
            points.setdefault(series, []).append((row.run.score, row.public))
    if sum(map(len, points.values())) < 2:
        return None
    both = np.concatenate(list(points.values()))
    low, high = both.min(axis=0), both.max(axis=0)
    # One scale for both axes, so that equal gains run along the guide.
    size = float(np.abs(both).max()) or 1.0
    reach = max(0.6 * float((high - low).max()), size / 1000)
    x, y = ((middle - reach, middle + reach) for middle in ((low + high) / 2).tolist())
    return Plot(
        "Public and local scores",
        "local score",
        "public score",
        {name: np.array(pairs) for name, pairs in points.items()},
        x,
        y,
        guide=y,
        lines=False,
        dots=True,
    )

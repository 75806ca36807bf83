"""The page. Its figures are SVG from the same escaping template as its text."""

from collections.abc import Sequence

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from competition.core.dataset import Dataset
from competition.core.figures import figure
from competition.core.notes import CONTROLS
from competition.results.groups import RunGroup, setting
from competition.results.leaderboard import Leaderboard, rank
from competition.results.report.drift import drift
from competition.results.report.series import distance_plot, series_plots
from competition.runs.store import Store
from competition.tasks import TASKS
from competition.tasks.diagnostics import ConfusionMatrix, Plot
from features.weights import resample
from models.errors import InputError

MAX_CURVES = 4


def render(data: Dataset, groups: Sequence[RunGroup], store: Store) -> str:
    """The first group in full, and the others by name."""
    if not groups[0].runs[0].is_from(data):
        raise InputError("The latest runs were made for other labels. Run `podium cv` again.")
    leaderboard = rank(groups[0], data.contest, store)
    templates = Environment(
        loader=PackageLoader("competition.results.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"score": figure, "cell": _cell}
    group, top = groups[0], leaderboard.rows[0].run.read()
    task, validation, metric = TASKS[group.info.task], group.validation, group.metric
    assert top.oof is not None
    # The figures count rows, so weighted rows are drawn in proportion to their weights.
    weights, count = validation.weights, len(validation.y)
    drawn = np.arange(count) if weights is None else resample(weights, count)
    whole = {one.name: one.run.read_oof() for one in leaderboard.rows[:MAX_CURVES]}
    oofs = {name: oof.take(drawn) for name, oof in whole.items()}
    decided = metric.decide_oof(validation, top.oof).take(drawn)
    figures = task.diagnostics.figures(data, validation.y[drawn], oofs, decided)
    rows = group.rows["row"].to_numpy()
    caption, misses = task.diagnostics.worst_rows(data, rows, validation.y, top.oof, metric)
    return templates.get_template("page.html.j2").render(
        data=data,
        info=group.info,
        sign=metric.sign,
        leaderboard=leaderboard,
        axis=_axis(leaderboard),
        plots=[one for one in figures if isinstance(one, Plot)],
        series=series_plots(data, group, top),
        distances=distance_plot(data, group, whole),
        matrices=[one for one in figures if isinstance(one, ConfusionMatrix)],
        tables=task.diagnostics.tables(data, rows, oofs),
        importances=task.diagnostics.importances(data),
        blends=[one for one in leaderboard.rows if one.run.info.kind == "blend"],
        drift=drift(data),
        misses=misses,
        misses_caption=caption,
        apart={setting(other.info): other.names for other in groups[1:]},
    )


def _axis(leaderboard: Leaderboard) -> tuple[float, float]:
    """The range of the interval bars. A baseline far behind would squeeze the rest into dots."""
    scores = [one.score for one in leaderboard.rows]
    top = scores[0]
    near = [s for s in scores if abs(s.value - top.value) <= 8 * (top.high - top.low)] or [top]
    ends = [end for score in near for end in (score.low, score.value, score.high)]
    low, high = np.nanmin([*ends, np.inf]), np.nanmax([*ends, -np.inf])
    margin = max((high - low) / 20, 1e-4)
    return float(low - margin), float(high + margin)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.10g}"
    text = CONTROLS.sub(" ", "" if value is None else str(value))
    return text if len(text) <= 120 else text[:120] + "…"

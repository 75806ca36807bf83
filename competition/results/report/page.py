"""The page. Its figures are SVG from the same escaping templates as its text."""

import re
from collections.abc import Sequence
from datetime import datetime

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from competition.core.dataset import Dataset
from competition.core.figures import figure
from competition.core.notes import CONTROLS
from competition.results.groups import RunGroup, setting
from competition.results.leaderboard import Leaderboard, rank
from competition.results.report.advice import next_steps, warnings
from competition.results.report.columns import percent, profiles, unused_columns
from competition.results.report.public import public_plot
from competition.results.report.series import distance_plot, series_plots
from competition.runs.kept_features import RunFeatures, features_of
from competition.runs.run import RunInfo
from competition.runs.store import Store
from competition.tasks import TASKS
from competition.tasks.diagnostics import ConfusionMatrix, Plot
from features.weights import resample
from models.errors import InputError

MAX_CURVES, SHOWN_RUNS, SHOWN_COLUMNS = 4, 10, 4


def render(data: Dataset, groups: Sequence[RunGroup], store: Store, chosen_store: bool) -> str:
    """The data and the first group in full, and the other groups by name. There may be none.

    With `chosen_store`, the page's commands name the store's folder.
    """
    if groups and not groups[0].runs[0].is_from(data):
        raise InputError("The latest runs were made for other labels. Run `podium cv` again.")
    leaderboard = rank(groups[0]) if groups else None
    rows = leaderboard.rows if leaderboard else []
    top = rows[0].run.read() if rows else None
    own = features_of(top, groups[0].runs, data.base or data, store) if top else RunFeatures(data)
    columns, diagnostics = profiles(own.data, own.known), TASKS[data.contest.task].diagnostics
    values = {
        "data": data,
        "metric": groups[0].metric if groups else data.contest.find_metric(),
        "leaderboard": leaderboard,
        "warnings": warnings(data, columns, rows),
        "steps": next_steps(data, columns, rows, store.folder if chosen_store else None),
        "target": diagnostics.distributions(data),
        "series": series_plots(data, top),
        "own": own,
        "columns": columns,
        "unused": unused_columns(data),
        "sizes": diagnostics.sizes(data),
        "apart": {setting(other.info): other.names for other in groups[1:]},
    }
    if leaderboard:
        values |= _runs(leaderboard, groups[0]) | _errors(leaderboard, groups[0], data, own)
    templates = Environment(
        loader=PackageLoader("competition.results.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"score": figure, "cell": _cell, "prose": _prose, "percent": percent}
    templates.filters["ticks"] = _ticks
    return templates.get_template("page.html.j2").render(values)


def _runs(leaderboard: Leaderboard, group: RunGroup) -> dict[str, object]:
    rows = leaderboard.rows
    return {
        "info": group.info,
        "top": rows[0],
        "placed": sorted(enumerate(rows, 1), key=lambda placed: placed[1].superseded),
        "public_plot": public_plot(rows, leaderboard.finals.ids if leaderboard.finals else ()),
        "shown": SHOWN_RUNS,
        "axis": _axis(leaderboard),
        "units": len(np.unique(group.validation.groups)),
        "parts": {row.name: _parts(row.run.info) for row in leaderboard.top(SHOWN_RUNS).values()},
        "blend": next((row for row in rows if row.run.info.kind == "blend"), None),
    }


def _parts(info: RunInfo) -> dict[str, object]:
    """The scores by fold and by slice. Runs with other column roles may have other slices."""
    folds = {f"fold {fold['fold']}": fold for fold in info.scores["folds"]}
    return {**folds, **info.scores["slices"]}


def _errors(
    leaderboard: Leaderboard, group: RunGroup, data: Dataset, own: RunFeatures
) -> dict[str, object]:
    """What the top run has to learn from, and where it goes wrong."""
    diagnostics, metric = TASKS[group.info.task].diagnostics, group.metric
    y, weights, rows = group.validation.y, group.validation.weights, group.rows["row"].to_numpy()
    whole = {one.name: one.run.read_oof() for one in leaderboard.rows[:MAX_CURVES]}
    top = leaderboard.rows[0].run.read_oof()
    # The figures count rows, so weighted rows are drawn in proportion to their weights.
    drawn = np.arange(len(y)) if weights is None else resample(weights, len(y))
    oofs = {name: oof.take(drawn) for name, oof in whole.items()}
    decided = metric.decide_oof(group.validation, top).take(drawn)
    figures = diagnostics.figures(data, y[drawn], oofs, decided)
    known = None if own.known is None else own.known[: len(data.train)]
    importances = diagnostics.importances(own.data, known)
    at = np.arange(len(rows)) if known is None else np.flatnonzero(known[rows])
    columns = [name for name in importances if name in own.data.train][:SHOWN_COLUMNS]
    caption, misses = diagnostics.worst_rows(
        own.data, rows[at], y[at], top.take(at), metric, columns
    )
    return {
        "plots": [one for one in figures if isinstance(one, Plot)],
        "distances": distance_plot(data, group, whole),
        "matrices": [one for one in figures if isinstance(one, ConfusionMatrix)],
        "tables": diagnostics.tables(data, rows, oofs),
        "importances": importances,
        "misses": misses,
        "misses_caption": caption,
    }


def _axis(leaderboard: Leaderboard) -> tuple[float, float]:
    """The range of the interval bars. A baseline or a leak would squeeze the rest into dots."""
    rows = leaderboard.top(SHOWN_RUNS).values()
    scores = [one.score for one in rows]
    top = next((one.score for one in rows if not one.run.doubts), scores[0])
    near = [s for s in scores if abs(s.value - top.value) <= 8 * (top.high - top.low)] or [top]
    ends = [end for score in near for end in (score.low, score.value, score.high)]
    low, high = np.nanmin([*ends, np.inf]), np.nanmax([*ends, -np.inf])
    margin = max((high - low) / 20, 1e-4)
    return float(low - margin), float(high + margin)


def _ticks(ends: tuple[float, float]) -> dict[str, float]:
    """Round values, each with its place on the axis from 0 to 1."""
    (low, high), span = ends, ends[1] - ends[0]
    unit = 10 ** np.floor(np.log10(span / 6))
    step = next(unit * size for size in (1, 2, 5, 10) if unit * size * 6 >= span)
    values = np.arange(np.ceil(low / step), np.floor(high / step + 1e-9) + 1) * step
    return {f"{value + 0:,.6g}": round((value - low) / span, 3) for value in values}


def _cell(value: object, limit: int = 120) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}".removesuffix(":00").removesuffix(" 00:00")
    if isinstance(value, float):
        return f"{value:,.10g}" if value.is_integer() else f"{value:,.6g}"
    text = CONTROLS.sub(" ", "" if value is None else str(value))
    return text if len(text) <= limit else text[:limit] + "…"


def _prose(text: str) -> Markup:
    """A message of podium's, with the commands that it quotes as code."""
    escaped = str(escape(CONTROLS.sub(" ", text)))
    return Markup(re.sub(r"`(podium [a-z]+)`", r"<code>\1</code>", escaped))

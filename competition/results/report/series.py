"""A forecast's figures: some series through time, and the error by distance ahead."""

from collections.abc import Mapping

import numpy as np

from competition.core.dataset import Dataset
from competition.core.metrics.formulas import dense
from competition.results.groups import RunGroup
from competition.runs.run import Run
from competition.tasks import TASKS
from competition.tasks.diagnostics import MAX_POINTS, Plot
from features.arrays import Array
from features.codes import hash_rows
from features.splitters import Forward
from models.predictions import Predictions

SHOWN, MAX_DISTANCES = 4, 60


def series_plots(data: Dataset, run: Run | None) -> list[Plot]:
    """The first target's history, and a run's predictions, for series from large to small."""
    if not (data.timeline and data.splitting.times):
        return []
    names, (steps, tested) = data.timeline.series, data.splitting.times
    every_key = hash_rows(data.every_row.select(names)) if names else np.zeros(len(data.every_row))
    keys, test_keys = np.split(every_key, [len(steps)])
    y, scored = data.labels.to_numpy().reshape(len(steps), -1)[:, 0], np.arange(len(steps))
    lines = {"history": (keys, steps, y)}
    if run and run.rows is not None:
        scored = run.rows["row"].to_numpy()
        lines["validation"] = keys[scored], steps[scored], _first(run.read_oof())
    if run and run.test is not None:
        lines["forecast"] = test_keys, tested, _first(run.test)
    every, series = np.unique(keys[scored], return_inverse=True)
    by_size = every[np.argsort(-np.bincount(series, abs(y[scored])), kind="stable")]
    start, plots = 2 * np.nanmin(steps[scored]) - 1, []
    for key in dict.fromkeys(by_size[np.arange(SHOWN) * len(by_size) // SHOWN]):
        points = {
            name: _line(x[mask], values[mask])
            for name, (own, x, values) in lines.items()
            for mask in [(own == key) & (x >= start)]
        }
        row = data.train.row(int(np.argmax(keys == key)), named=True)
        title = ", ".join(f"{name} {row[name]}" for name in names if row[name] is not None)
        x_label = f"steps of {data.timeline.frequency} from the cut-off"
        plots.append(_plot(title, x_label, data.contest.roles.target, points))
    return plots


def distance_plot(data: Dataset, group: RunGroup, oofs: Mapping[str, Predictions]) -> Plot | None:
    """The mean absolute error, on the metric's scale, by the steps since a fold's training rows."""
    if not (data.timeline and isinstance(rule := data.splitter(group.info.split), Forward)):
        return None
    validation, steps = group.validation, rule.times[group.rows["row"].to_numpy()]
    starts = np.full(validation.fold.max() + 1, np.inf)
    np.minimum.at(starts, validation.fold, steps)
    distances = steps - starts[validation.fold] + rule.gap + 1
    width = np.ptp(distances) // MAX_DISTANCES + 1
    bins = (distances // width).astype(int)
    weights = np.ones(len(bins)) if validation.weights is None else validation.weights
    totals, lines = np.bincount(bins, weights), {}
    for name, oof in oofs.items():
        losses = TASKS[group.info.task].diagnostics.row_loss(validation.y, oof, group.metric)
        sums = (np.bincount(bins, weights * values)[totals > 0] for values in (distances, losses))
        lines[name] = _line(*(one / totals[totals > 0] for one in sums))
    scale = group.metric.scale.label if group.metric.scale else "{}"
    y_label = f"mean absolute error of {scale.format(data.contest.roles.target)}"
    return _plot("Error by distance ahead", f"steps of {data.timeline.frequency}", y_label, lines)


def _first(predictions: Predictions) -> Array:
    return dense(predictions).values[:, 0]


def _line(x: Array, y: Array) -> Array:
    return np.column_stack([x, y])[np.argsort(x, kind="stable")][:: len(x) // MAX_POINTS + 1]


def _plot(title: str, x_label: str, y_label: str, lines: dict[str, Array]) -> Plot:
    points = np.concatenate(list(lines.values()))
    (left, low), (right, high) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
    low = min(low, 0)
    ranges = (left, max(right, left + 1)), (low, high if high > low else low + 1)
    return Plot(title, x_label, y_label, lines, *ranges, guide=(0, 0))

"""The Xbox report's experiments: one table, two learning curves and the eigenvalues."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from competition.contests.figures import check_figures, save
from competition.contests.study import Findings, Plan, ResultTable
from competition.contests.xbox.curves import draw_curve, learning_curve
from competition.contests.xbox.references import REPORT, references
from competition.core.dataset import Dataset
from competition.runs.cross_validation import evaluate
from competition.runs.folds import make_folds
from competition.runs.model_spec import make_spec
from features.roles import ROW
from models.search.report.clustering import MAX_CLUSTERS, cluster_products

CURVES = ("letters-nb", "query-nb")


def study(data: Dataset, plan: Plan) -> Findings:
    specs = [make_spec(data.contest, name) for name in dict.fromkeys(plan.models or REPORT)]
    check_figures(["eigenvalues", *(f"learning-curve-{name}" for name in CURVES)], plan, data)
    published = REPORT if references(data) else {}
    data = _sample(data, plan)
    folds = make_folds(data, plan.folds, seed=plan.seed)
    runs = evaluate(data, specs, folds, plan.store, plan.seed, 1, plan.workers, progress=True)
    fits = folds.count if data.test is None else folds.count + 1
    rows: list[dict[str, object]] = [
        {
            "model": run.info.model,
            "report": published.get(run.info.model),
            "score": run.score,
            "se": run.info.scores["se"],
            "seconds": round((run.info.seconds or 0) / fits, 2),
        }
        for run in runs
    ]
    notes = ["score: out of fold, with its standard error. seconds: one fit with its predictions."]
    if published:
        notes.append("report: Mandayam and Shenoy's MAP@5 on the contest's hidden rows.")
    else:
        notes.append("report: empty, because this is not the Xbox contest's own log.")
    if data.catalog is None and any(spec.name.startswith("clusters-") for spec in specs):
        notes.append("The data has no catalog, so each product is a cluster of its own.")
    figures = []
    if plan.figures:
        for spec in specs:
            if spec.name in CURVES:
                curve = draw_curve(learning_curve(data, spec, folds, plan), data, spec.name)
                figures.append(save(curve, f"learning-curve-{spec.name}", plan, data))
        if any(spec.name.startswith("clusters-") for spec in specs):
            figures += _eigenvalues(data, plan)
    title = (
        f"{data.contest.metric} on {len(data.train):,} {'generated ' if data.demo else ''}rows, "
        f"{folds.count} {folds.split} folds"
    )
    return Findings([ResultTable(title, rows, notes)], figures)


def _sample(data: Dataset, plan: Plan) -> Dataset:
    if not plan.sample or plan.sample >= len(data.train):
        return data
    drawn = np.sort(np.random.default_rng(plan.seed).permutation(len(data.train))[: plan.sample])
    train = data.train[drawn].drop(ROW).with_row_index(ROW).cast({ROW: data.train[ROW].dtype})
    return replace(data, train=train, labels=data.labels[drawn], test=None)


def _eigenvalues(data: Dataset, plan: Plan) -> list[Path]:
    """The figure, unless there is no catalog that k-means can be run on."""
    clustering = cluster_products(data.catalog, plan.seed) if data.catalog else None
    if clustering is None or not len(clustering.eigenvalues):
        return []
    figure, eigenvalues = Figure(figsize=(10, 4), layout="constrained"), clustering.eigenvalues
    figure.suptitle(f"The Laplacian of {len(eigenvalues):,} groups of similar names")
    every, smallest = figure.subplots(1, 2)
    for axes, title, values in (
        (every, "All eigenvalues", eigenvalues),
        (smallest, "The smallest, among which k is chosen", eigenvalues[: MAX_CLUSTERS + 1]),
    ):
        axes.plot(np.arange(1, len(values) + 1), values, "o", markersize=4, fillstyle="none")
        axes.set(title=title, xlabel="index, in ascending order", ylabel="eigenvalue")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    k = clustering.clusters.max() + 1
    smallest.axvline(k + 0.5, color="C1", linestyle="--", label=f"the eigengap: k = {k}")
    smallest.legend()
    return [save(figure, "eigenvalues", plan, data)]

"""The Xbox report's experiments: one table, two learning curves and the eigenvalues."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from competition.contests.study import Findings, Plan, ResultTable, Rows, line_chart
from competition.contests.xbox.curves import learning_curve
from competition.contests.xbox.references import REPORT, references
from competition.core.dataset import Dataset
from competition.runs.cross_validation import evaluate
from competition.runs.folds import make_folds
from competition.runs.model_spec import ModelSpec, make_spec
from features.roles import ROW
from features.splitters import Folds
from models.search.report.clustering import MAX_CLUSTERS, cluster_products

CURVES = ("letters-nb", "query-nb")


def study(data: Dataset, plan: Plan) -> Findings:
    specs = [make_spec(data.contest, name) for name in dict.fromkeys(plan.models or REPORT)]
    plan.check_figures(["eigenvalues", *(f"learning-curve-{name}" for name in CURVES)], data)
    published = REPORT if references(data) else {}
    data = _sample(data, plan)
    folds = make_folds(data, plan.folds, data.splitter().name, plan.seed)
    runs = evaluate(data, specs, folds, plan.store, plan.seed, 1, plan.workers, progress=True)
    fits = folds.count if data.test is None else folds.count + 1
    rows: Rows = [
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
    clusters = any(spec.name.startswith("clusters-") for spec in specs)
    if clusters and data.catalog is None:
        notes.append("The data has no catalog, so each product is a cluster of its own.")
    figures = []
    if plan.figures:
        figures = [_curve(data, spec, folds, plan) for spec in specs if spec.name in CURVES]
        figures += _eigenvalues(data, plan) if clusters else []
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


def _curve(data: Dataset, spec: ModelSpec, folds: Folds, plan: Plan) -> Path:
    points = [asdict(point) for point in learning_curve(data, spec, folds, plan)]
    table = ResultTable(f"Learning curve of {spec.name}", points)
    score = f"{data.contest.metric.upper()}, mean of the folds"
    chart = line_chart(table, ["s--", "o-"], xlabel="training rows", ylabel=score)
    return plan.save(chart, f"learning-curve-{spec.name}", data)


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
    return [plan.save(figure, "eigenvalues", data)]

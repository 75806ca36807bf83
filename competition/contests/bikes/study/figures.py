"""The bike study's figures, drawn from its tables."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from competition.contests.figures import save
from competition.contests.study import Plan, ResultTable
from competition.core.dataset import Dataset


def draw_figures(tables: list[ResultTable], plan: Plan, data: Dataset) -> list[Path]:
    """The tables come in the order of DRAWINGS."""
    paths = []
    for (name, drawing), table in zip(DRAWINGS.items(), tables, strict=True):
        if table.rows:
            figure = Figure(figsize=(10, 6.5), layout="constrained")
            figure.suptitle(table.title)
            drawing(figure, pl.DataFrame(table.rows))
            handles, labels = figure.axes[0].get_legend_handles_labels()
            figure.legend(handles, labels, loc="outside right center")
            paths.append(save(figure, name, plan, data))
    return paths


def _costs(figure: Figure, table: pl.DataFrame) -> None:
    axes = figure.subplots()
    for model in table.columns[1:]:
        axes.plot(table["C"], table[model], marker="o", label=model)
    axes.set(xscale="log", xlabel="C", ylabel="accuracy")
    axes.grid(alpha=0.3)


def _learning(figure: Figure, table: pl.DataFrame) -> None:
    for axes, rows in _panels(figure, table):
        for column in rows.columns[2:]:
            axes.plot(rows["share"], rows[column], marker="o", label=column)
        axes.set(xlabel="share of the training rows")


def _terms(figure: Figure, table: pl.DataFrame) -> None:
    for axes, rows in _panels(figure, table):
        for column in rows.columns[2:]:
            colour = "tab:red" if "LEAKS" in column else "tab:blue"
            line = "o--" if column.startswith("shuffled") else "o-"
            axes.plot(rows["terms"], rows[column], line, color=colour, markersize=4, label=column)
        axes.set(xscale="log", xlabel="terms kept")


def _panels(figure: Figure, table: pl.DataFrame) -> Iterator[tuple[Axes, pl.DataFrame]]:
    """One for each model, all on one scale."""
    models = table.partition_by("model")
    across = min(len(models), 2)
    for i, rows in enumerate(models, 1):
        first = figure.axes[0] if figure.axes else None
        axes = figure.add_subplot(-(-len(models) // across), across, i, sharey=first)
        axes.set(title=rows["model"][0], ylabel="accuracy")
        axes.grid(alpha=0.3)
        yield axes, rows


DRAWINGS = {"sweep-of-c": _costs, "learning-curves": _learning, "number-of-terms": _terms}

"""What the two studies share: the request, the result and the figures."""

import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path

import polars as pl
from matplotlib.figure import Figure

from competition.core.dataset import Dataset
from competition.core.outputs import check_output, write_output
from competition.core.parallel import Workers
from competition.runs.store import Store

Rows = list[dict[str, object]]  # the keys are the columns, and the keys of --json


@dataclass(frozen=True)
class Plan:
    out: Path  # the folder for the figures
    store: Store
    workers: Workers
    models: tuple[str, ...] = ()  # empty for all of the report's
    folds: int = 10
    seed: int = 0
    sample: int | None = None  # rows to draw; None for as many as the report used, 0 for all
    figures: bool = True
    force: bool = False  # replace files that podium did not draw

    def check_figures(self, names: Iterable[str], data: Dataset) -> None:
        """Before the experiments, so that they do not end in a refusal."""
        for name in names if self.figures else ():
            check_output(self.out / f"{name}.png", "figure", data.files, self.force)

    def save(self, figure: Figure, name: str, data: Dataset) -> Path:
        path, image = self.out / f"{name}.png", io.BytesIO()
        if data.demo:
            figure.supxlabel("generated demo data", fontsize="small", color="grey")
        figure.savefig(image, format="png", dpi=110, bbox_inches="tight")
        write_output(path, image.getvalue(), "figure", data.files, self.force)
        return path


@dataclass(frozen=True)
class ResultTable:
    title: str
    rows: Rows
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Findings:
    tables: list[ResultTable]
    figures: list[Path]


def line_chart(table: ResultTable, styles: Sequence[str], **axis: str) -> Figure:
    """Each column against the first, with a panel for each `model`, all on one scale."""
    frame = pl.DataFrame(table.rows)
    panels = frame.partition_by("model") if "model" in frame else [frame]
    across = min(len(panels), 2)
    figure = Figure(figsize=(10, 6.5), layout="constrained")
    figure.suptitle(table.title)
    for i, panel in enumerate(panels, 1):
        first = figure.axes[0] if figure.axes else None
        axes = figure.add_subplot(math.ceil(len(panels) / across), across, i, sharey=first)
        x, *lines = panel.drop("model", strict=False)
        for y, style in zip(lines, cycle(styles)):
            axes.plot(x, y, style, markersize=4, label=y.name)
        axes.set(title=panel["model"][0] if "model" in panel else "", **axis)
        axes.grid(alpha=0.3)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center")
    return figure

"""Saving a study's figure."""

import io
from pathlib import Path

from matplotlib.figure import Figure

from competition.contests.study import Plan
from competition.core.dataset import Dataset
from competition.core.outputs import check_output, write_output


def check_figures(names: list[str], plan: Plan, data: Dataset) -> None:
    """Before the experiments, so that they do not end in a refusal."""
    for name in names if plan.figures else ():
        check_output(plan.out / f"{name}.png", "figure", data.files, plan.force)


def save(figure: Figure, name: str, plan: Plan, data: Dataset) -> Path:
    path = plan.out / f"{name}.png"
    if data.demo:
        figure.supxlabel("generated demo data", fontsize="small", color="grey")
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110, bbox_inches="tight")
    write_output(path, image.getvalue(), "figure", data.files, plan.force)
    return path

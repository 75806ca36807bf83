"""Saving a study's figure."""

import io
from pathlib import Path

from matplotlib.figure import Figure

from competition.core.atomic import write_file
from competition.core.dataset import Dataset


def save(figure: Figure, path: Path, data: Dataset) -> Path:
    if data.demo:
        figure.supxlabel("generated demo data", fontsize="small", color="grey")
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110, bbox_inches="tight")
    write_file(path, image.getvalue(), data.files)
    return path

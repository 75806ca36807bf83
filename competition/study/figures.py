"""Saving a study's figure."""

import io
from pathlib import Path

from matplotlib.figure import Figure

from competition.dataset import Dataset
from competition.files import write_file


def save(figure: Figure, path: Path, data: Dataset) -> Path:
    if data.demo:
        figure.supxlabel("generated demo data", fontsize="small", color="grey")
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110, bbox_inches="tight")
    write_file(path, image.getvalue(), data.files)
    return path

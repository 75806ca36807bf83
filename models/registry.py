"""Every built-in model by name."""

from models import ads, forecast, search, tabular
from models.base import Entry, Model
from models.errors import unknown

MODELS: dict[str, Entry] = tabular.MODELS | forecast.MODELS | search.MODELS | ads.MODELS


def models_for(task: str) -> dict[str, Entry]:
    return {name: entry for name, entry in MODELS.items() if task in entry.tasks}


def create(task: str, name: str) -> Model:
    """The named model, unfitted, with its default parameters."""
    if name not in (known := models_for(task)):
        raise unknown(f"{task} model", name, known)
    return known[name].create()

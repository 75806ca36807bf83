"""Every built-in model by name."""

from models import ads, forecast, recommend, search, tabular
from models.base import Entry, Model
from models.errors import unknown

MODELS: dict[str, Entry] = tabular.MODELS | forecast.MODELS | search.MODELS | ads.MODELS


def every_model() -> list[tuple[str, Entry]]:
    """A name stands for one model of a task, and two tasks have a `popular` each."""
    return [*MODELS.items(), *recommend.MODELS.items()]


def models_for(task: str) -> dict[str, Entry]:
    return {name: entry for name, entry in every_model() if task in entry.tasks}


def create(task: str, name: str) -> Model:
    """The named model, unfitted, with its default parameters."""
    if name not in (known := models_for(task)):
        raise unknown(f"{task} model", name, known)
    return known[name].create()

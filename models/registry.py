"""Every built-in model by task and name."""

from models import ads as binary
from models import search as ranking
from models.base import Model
from models.entry import Entry
from models.errors import unknown

MODELS: dict[str, dict[str, Entry]] = {"ranking": ranking.MODELS, "binary": binary.MODELS}


def create(task: str, name: str) -> Model:
    """The named model, unfitted, with its default parameters."""
    if name not in MODELS[task]:
        raise unknown(f"{task} model", name, MODELS[task])
    return MODELS[task][name].create()

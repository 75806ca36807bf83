"""One line of the registry."""

from dataclasses import dataclass, field
from pkgutil import resolve_name

from models.base import Model
from models.params import Value


@dataclass(frozen=True)
class Entry:
    # "module:Class", as text, so that only the model in use pays for its imports.
    location: str
    summary: str
    presets: dict[str, Value] = field(default_factory=dict)

    def create(self) -> Model:
        model: Model = resolve_name(self.location)()
        return model.with_params(self.presets)

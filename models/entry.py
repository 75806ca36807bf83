"""One line of the registry."""

from dataclasses import dataclass, field, replace
from pkgutil import resolve_name

from models.base import Model
from models.params import Value


@dataclass(frozen=True)
class Entry:
    # "module:Class", as text, so that only the model in use pays for its imports.
    location: str
    summary: str
    presets: dict[str, Value] = field(default_factory=dict)
    tasks: tuple[str, ...] = ()

    def create(self) -> Model:
        model: Model = resolve_name(self.location)()
        return model.with_params(self.presets)


def serving(tasks: tuple[str, ...], entries: dict[str, Entry]) -> dict[str, Entry]:
    """A package's entries, all for the same tasks."""
    return {name: replace(entry, tasks=tasks) for name, entry in entries.items()}

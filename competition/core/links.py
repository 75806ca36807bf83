"""How a side table is linked: a [tables.NAME] section of contest.toml."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

from models.errors import InputError, unknown

SINGLE = ("parent", "time")


@dataclass(frozen=True)
class Link:
    name: str
    file: tuple[str, ...]  # several are stacked
    key: tuple[str, ...]
    on: tuple[str, ...]  # the parent's columns that match the key
    parent: str | None = None  # another link's name, or None for the training and test rows
    test_file: tuple[str, ...] = ()  # what the test rows read in place of `file`
    time: str | None = None
    # Columns of another kind than their values suggest, and those to leave out.
    text: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    dates: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()

    def section(self) -> dict[str, str | list[str]]:
        """Its keys in contest.toml."""
        values = vars(self) | {"name": None, "on": None if self.on == self.key else self.on}
        names = {key: [v] if isinstance(v, str) else [*v] for key, v in values.items() if v}
        return {key: v if len(v) > 1 else v[0] for key, v in names.items()}


def read_links(sections: object) -> tuple[Link, ...]:
    """From the value of `tables`. A parent must come before its children."""
    if not isinstance(sections, Mapping):
        raise InputError("Give each side table a section of its own, such as [tables.shops].")
    links: dict[str, Link] = {}
    for name, section in sections.items():
        try:
            links[name] = link = _link(name, section)
        except InputError as error:
            raise InputError(f"[tables.{name}]: {error}") from None
        if link.parent and link.parent not in links.keys() - {name}:
            raise InputError(
                f"[tables.{name}]: its parent {link.parent!r} must be a table above it. Leave "
                "parent out for the training and test rows."
            )
    return tuple(links.values())


def _link(name: str, section: object) -> Link:
    if not isinstance(section, Mapping) or not section.get("key"):
        raise InputError('It needs key = "COLUMN", the column that links it.')
    if not name.replace("_", "").replace("-", "").isalnum():
        raise InputError("Name it with letters, digits, _ and - alone.")
    known = [field.name for field in fields(Link) if field.name != "name"]
    values = {}
    for key, value in section.items():
        if key not in known:
            raise InputError(
                f"{unknown('key', key, known)} The contest's own keys go above all [tables]."
            )
        names = value if isinstance(value, list) and key not in SINGLE else [value]
        if not all(isinstance(one, str) for one in names):
            raise InputError(f'{key} must be a name in quotes, like {key} = "name".')
        values[key] = tuple(one.strip() for one in names if one.strip())
    parent, time = (next(iter(values.pop(key, ())), None) for key in SINGLE)
    values = {"file": (f"{name}.csv",), "on": values["key"]} | values
    if not (values["file"] and 0 < len(values["key"]) == len(values["on"])):
        raise InputError("It needs a file, and as many columns under on as under key.")
    return Link(name, parent=parent, time=time, **values)

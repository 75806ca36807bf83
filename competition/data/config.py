"""contest.toml: another contest, described by its columns."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from competition.core.contest import CatalogFormat, Contest
from competition.readers.archives import Source
from competition.readers.canonical import usable_name
from competition.readers.csv_records import read_lines
from models.errors import InputError, unknown
from models.roles import Roles

FILE_NAME = "contest.toml"
MAX_K = 100
LISTS = ("text", "numbers", "categories")
# The keys that name the catalog's elements, and the fields of CatalogFormat that they set.
ELEMENTS = {f"catalog_{f.name}": f.name for f in fields(CatalogFormat) if f.name != "files"}
SETTINGS = ("name", "kaggle", "model", "split", "train", "test", "sample")
COMMON = ("task", "metric", "target", "id", "time", "group", *SETTINGS)
KEYS = {
    "binary": (*COMMON, *LISTS),
    "ranking": (*COMMON, "query", "category", "query_time", "k", "catalog", *ELEMENTS),
}
REQUIRED = {"binary": ("id", "target"), "ranking": ("target", "query")}
BINARY_METRICS = ("auc", "logloss", "accuracy")


@dataclass(frozen=True)
class FileContest(Contest):
    path: Path = Path(FILE_NAME)
    keys: tuple[str, ...] = ()  # those that the file sets


class _BadKey(Exception):
    def __init__(self, key: str, cause: object) -> None:
        super().__init__(str(cause))
        self.key = key


def read_contest(path: Path) -> FileContest:
    try:
        text = "".join(read_lines(Source.at(path), "utf-8"))
    except InputError as error:  # TOML is UTF-8, whatever --encoding says of the tables
        raise InputError(re.sub(r"as CSV in UTF-8, .*", "in UTF-8.", str(error))) from error
    return parse_contest(text, path)


def parse_contest(text: str, path: Path) -> FileContest:
    try:
        return _contest(tomllib.loads(text), path)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f'{path} is not valid TOML: {error}. Lines look like target = "sold" or '
            'text = ["title", "body"], with straight quotes.'
        ) from error
    except _BadKey as bad:
        found = re.search(rf"(?m)^[ \t\[\"']*{re.escape(bad.key)}[\"' \t]*[=\].]", text)
        line = f", line {text.count(chr(10), 0, found.start()) + 1}" if found else ""
        raise InputError(f"{path}{line}: {bad}") from None


def _contest(given: dict[str, Any], path: Path) -> FileContest:
    task = _task(given)
    values = {key: _value(key, value, KEYS[task]) for key, value in given.items()}
    values = {key: value for key, value in values.items() if value != ""}
    for key in REQUIRED[task]:
        if key not in values:
            raise _BadKey(key, f'A {task} contest needs {key} = "COLUMN".')
    roles = Roles(**{f.name: values[f.name] for f in fields(Roles) if f.name in values})
    _check_roles(roles)
    metric, k = _metric(task, values)
    settings = {
        "name": path.resolve().parent.name if path.name == FILE_NAME else path.stem,
        "model": "stack" if task == "binary" else "rerank",
        "split": "time" if task == "binary" and roles.time else "random",
        **{key: values[key] for key in SETTINGS if key in values},
    }
    settings["name"] = _file_name(settings["name"])
    split = _choice("split", settings["split"], ("random", "group", "time"))
    if split != "random" and split not in values:
        raise _BadKey("split", f'The {split} split needs {split} = "COLUMN".')
    return FileContest(
        task="binary" if task == "binary" else "ranking",
        metric=metric,
        roles=roles,
        k=k,
        catalog=_catalog(values),
        path=path,
        keys=tuple(sorted(values)),
        **{**settings, "split": split},
    )


def _file_name(name: str) -> str:
    return re.sub(r"\W+", "-", unicodedata.normalize("NFC", name))[:50].strip("-") or "contest"


def _task(given: dict[str, Any]) -> str:
    if "task" not in given:
        for key in given:
            _value(key, given[key], {*KEYS["binary"], *KEYS["ranking"]})
        raise _BadKey("task", 'It needs task = "binary" or task = "ranking".')
    task = str(given["task"]).strip().lower()
    if task not in KEYS:
        raise _BadKey(
            "task", f'The task {task!r} is not supported. The tasks are "binary" and "ranking".'
        )
    return task


def _value(key: str, value: object, known: Iterable[str]) -> Any:
    if key not in known:
        if isinstance(value, dict):
            raise _BadKey(key, f"Keys stand at the top level: remove the heading [{key}].")
        raise _BadKey(key, unknown("key", key, sorted(known)))
    if key == "k":
        if type(value) is not int or not 1 <= value <= MAX_K:
            raise _BadKey(key, f"k must be a whole number from 1 to {MAX_K}, without quotes.")
        return value
    if key in LISTS:
        names = [value] if isinstance(value, str) and value else value
        if not isinstance(names, list) or not all(isinstance(n, str) and n.strip() for n in names):
            raise _BadKey(key, f'{key} must be a list of column names, like ["one", "two"].')
        return tuple(name.strip() for name in names)
    if not isinstance(value, str) or "\0" in value:
        raise _BadKey(key, f'{key} must be one name in quotes, like {key} = "name".')
    return value.strip()


def _choice(key: str, value: str, known: tuple[str, ...]) -> str:
    if value.lower() not in known:
        raise _BadKey(key, unknown(key, value, known))
    return value.lower()


def _metric(task: str, values: dict[str, Any]) -> tuple[str, int]:
    if task == "binary":
        return _choice("metric", values.get("metric", "auc"), BINARY_METRICS), Contest.k
    found = re.fullmatch(r"map(?:@(?:k|([0-9]{1,9})))?", values.get("metric", "map").lower())
    if not found:
        raise _BadKey("metric", f"The ranking metric is map@k, not {values['metric']!r}.")
    k = int(found[1] or values.get("k", Contest.k))
    if k != values.get("k", k):
        raise _BadKey("k", f"k is {values['k']} and the metric is map@{k}. Make them agree.")
    if not 1 <= k <= MAX_K:
        raise _BadKey("metric", f"The k of map@k must be from 1 to {MAX_K}.")
    return f"map@{k}", k


def _check_roles(roles: Roles) -> None:
    """A column plays one part, except that the group may also be a category."""
    taken: dict[str, tuple[str, str]] = {}
    for role in fields(Roles):
        value = getattr(roles, role.name)
        for name in [value] if isinstance(value, str) else value or ():
            if not usable_name(name):
                raise _BadKey(role.name, f"A column cannot be named {name!r}. Rename it.")
            first, spelt = taken.get(name.casefold(), ("", name))
            shared = first == "group" and role.name in ("categories", "category") and spelt == name
            if first and not shared:
                why = ", which would give the answer away" if first == "target" else ""
                raise _BadKey(
                    role.name,
                    f"The column {name!r} is under {first} and again under {role.name}{why}. "
                    f"Remove it from {role.name}.",
                )
            taken[name.casefold()] = role.name, name
    if roles.query is None and not (roles.text or roles.numbers or roles.categories):
        raise _BadKey("text", "There is nothing to learn from: list text, numbers or categories.")


def _catalog(values: dict[str, Any]) -> CatalogFormat | None:
    elements = {key: values[key] for key in ELEMENTS if key in values}
    for key, path in elements.items():
        if "catalog" not in values:
            raise _BadKey(key, f'{key} needs catalog = "FILE", the product XML.')
        if not re.fullmatch(
            r"[\w.-]+" if key == "catalog_product" else r"[\w.-]+(/[\w.-]+)*", path
        ):
            raise _BadKey(key, f"{key} must name an XML element, not {path!r}.")
    if "catalog" not in values:
        return None
    named = {ELEMENTS[key]: path for key, path in elements.items()}
    return replace(CatalogFormat(files=(values["catalog"],)), **named)

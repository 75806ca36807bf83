"""contest.toml: a user's contest, described by its columns."""

import hashlib
import json
import logging
import re
import tomllib
import unicodedata
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from competition.core.atomic import write_folder
from competition.core.contest import CATALOG_KEYS, CatalogFormat, Contest
from competition.core.links import Link, read_links
from competition.core.options import Extra, Options, as_names
from competition.core.splitting import SPLITS
from competition.core.user_code import names_a_file
from competition.data.metric_choice import MAX_K, with_metric
from competition.data.sources import role_columns
from competition.data.weights import weight_name
from competition.readers.archives import Source
from competition.readers.columns import Kind
from competition.readers.csv_records import read_lines
from competition.readers.header import name_key, usable_name
from competition.tasks import TASKS, Task
from competition.tasks.base import FEATURE_KEYS
from features.roles import Roles
from features.timeline import step_size
from models.cache import cache_folder
from models.errors import InputError, unknown
from models.paths import expand_home

log = logging.getLogger("podium")
FILE_NAME = "contest.toml"
HEADING = "# Written by `podium init`. Check the metric and each column's role.\n"
Keys = dict[str, str | list[str]]
Sections = dict[str, Keys]  # those under [tables], by name
LISTS: dict[str, Kind] = {
    "text": "text",
    "numbers": "number",
    "categories": "category",
    "dates": "time",
}
SETTINGS = ("name", "kaggle", "model", "split", "train", "labels", "test", "sample", "encoding")
COMMON = (
    "task",
    "metric",
    "target",
    "id",
    "time",
    "group",
    "weight",
    "cutoff",
    "data",
    "extra",
    "features",
    *SETTINGS,
)
SEVERAL = ("target", "features", "series")  # each takes one name, or a list
# A column plays one part, but for these pairs.
SHARED = {
    ("group", "categories"),
    ("group", "category"),
    ("id", "categories"),
    ("id", "dates"),
    ("id", "time"),
    ("time", "numbers"),
}


class _BadKey(Exception):
    def __init__(self, key: str, cause: object) -> None:
        super().__init__(str(cause))
        self.key = key


def toml_text(keys: Keys, tables: Sections) -> str:
    def lines(values: Keys) -> str:
        # JSON's strings and lists are TOML's too, but for DEL.
        pairs = ((key, json.dumps(value, ensure_ascii=False)) for key, value in values.items())
        pairs = ((k, re.sub(r'^"(\d+)"$', r"\1", v) if k == "horizon" else v) for k, v in pairs)
        return "".join(f"{key} = {value}\n" for key, value in pairs).replace("\x7f", r"\u007f")

    names = {name: name if name.isascii() else f'"{name}"' for name in tables}
    sections = (f"\n[tables.{names[name]}]\n{lines(tables[name])}" for name in tables)
    return HEADING + lines(keys) + "".join(sections)


def packed_contest(path: Path) -> Source | None:
    """The contest.toml in a zip, such as the handout of a practice contest."""
    return Source.at(path).find(FILE_NAME) if path.suffix.lower() == ".zip" else None


def read_contest(path: Path) -> Contest:
    packed = packed_contest(path)
    try:
        text = "".join(read_lines(packed or Source.at(path), "utf-8"))
    except InputError as error:  # TOML is UTF-8, whatever --encoding says of the tables
        raise InputError(re.sub(r"as CSV in UTF-8, .*", "in UTF-8.", str(error))) from error
    if packed:
        return replace(parse_contest(text, path / FILE_NAME), path=None)
    return parse_contest(text, path)


def parse_contest(text: str, path: Path) -> Contest:
    name = None if path.name == FILE_NAME else path.stem
    try:
        return replace(_contest(tomllib.loads(text), path.parent, name), path=path)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f'{path} is not valid TOML: {error}. Lines look like target = "sold" or '
            'text = ["title", "body"], with straight quotes.'
        ) from error
    except _BadKey as bad:
        match = re.search(rf"(?m)^[ \t\[\"']*{re.escape(bad.key)}[\"' \t]*[=\].]", text)
        line = f", line {text.count(chr(10), 0, match.start()) + 1}" if match else ""
        raise InputError(f"{path}{line}: {bad}") from None


def contest_from_keys(keys: Mapping[str, object], data: Path | None = None) -> Contest:
    """The contest that a contest.toml with these keys would give, for that folder or zip."""
    try:
        return replace(_contest(keys, Path(), data_name(data) if data else "frames"), data=data)
    except _BadKey as bad:
        raise InputError(str(bad)) from None


def data_name(data: Path) -> str:
    """What a contest is called after its folder or zip."""
    return _file_name(re.sub(r"(?i)\.zip$", "", data.resolve().name))


def _contest(given: Mapping[str, object], folder: Path, name: str | None) -> Contest:
    links = _links(given.get("tables", {}))
    given = {key: value for key, value in given.items() if key != "tables"}
    task_name = _task(given)
    task = TASKS[task_name]
    values = {key: _value(key, value, _keys(task)) for key, value in given.items()}
    values = {key: value for key, value in values.items() if value != ""}
    for key in task.required_keys:
        if not values.get(key):
            raise _BadKey(key, f'A {task_name} contest needs {key} = "COLUMN".')
    if len(values["target"]) > 1 and not task.target.several:
        raise _BadKey("target", f"A {task_name} contest has one target.")
    id_parts = values.pop("id") if isinstance(values.get("id"), tuple) else ()
    time = values.get("time", ())
    if time in values.get("categories", ()):  # such as week_12
        time = (time,)
    time_parts = time if isinstance(time, tuple) else ()
    roles = _roles(values, time_parts)
    if not (
        task.reads_log
        or links
        or roles.query
        or roles.time
        or any(getattr(roles, k) for k in FEATURE_KEYS)
    ):
        raise _BadKey("text", "There is nothing to learn from: list text, numbers or categories.")
    linking = {values.get("cutoff"), *(n for link in links if not link.parent for n in link.on)}
    for name in () if task.reads_log else linking.intersection(roles.targets):
        raise _BadKey("target", f"{name!r} cannot link a table: that would give the answer away.")
    data = folder / expand_home(values.get("data", ""))
    labels = ("positive", "guessed_positive", "probability", "classes", "list_format")
    has_own_folds = not task.reads_log and values.get("split", "time").lower() not in SPLITS
    own_folds = split_source(values.pop("split"), folder) if has_own_folds else None
    settings = {key: values[key] for key in (*SETTINGS, *labels) if key in values}
    settings["name"] = _file_name(settings.get("name") or name or data_name(data))
    settings["model"] = settings.get("model") or task.defaults.model(roles)
    settings["split"] = _split(values, "time" if time_parts else task.defaults.split(roles))
    contest = Contest(
        task=task_name,
        metric="",
        roles=roles,
        given_split=own_folds,
        id_parts=id_parts,
        time_parts=time_parts,
        frequency=values.get("frequency"),
        weight=weight_name(values["weight"]) if "weight" in values else None,
        k=values.get("k", Contest.k),
        catalog=_catalog(values),
        tables=links,
        cutoff=values.get("cutoff"),
        value=values.get("value"),
        data=data,
        extra=extra_source(values.get("extra"), folder),
        keys=tuple(sorted(values)),
        features=tuple(
            str(_code_folder(folder, step) / step) for step in values.get("features", ())
        ),
        **settings,
    )
    try:
        contest = _with_horizon(contest, values.get("horizon"))
    except InputError as error:
        raise _BadKey("horizon", error) from None
    metric = values.get("metric", task.metrics[0])
    try:
        contest = with_metric(contest, metric, _code_folder(folder, metric))
    except InputError as error:
        raise _BadKey("metric", error) from None
    if contest.k != values.get("k", contest.k):
        raise _BadKey(
            "k", f"k is {values['k']} and the metric is {contest.metric}. Make them agree."
        )
    return contest


def extra_source(given: "Extra | None", folder: Path = Path()) -> "Extra | None":
    """A path from that folder, or a frame as it is. None for "none"."""
    if not isinstance(given, str | Path):
        return given
    return None if str(given).lower() == "none" else folder / expand_home(given)


def split_source(given: str, folder: Path = Path()) -> str:
    """A file of folds or of code by its absolute path, and a split's or column's name as it is."""
    path = _code_folder(folder, given) / expand_home(given)
    is_file = names_a_file(given) or (path.suffix and path.exists())
    return str(path.absolute()) if is_file else given


def _links(sections: object) -> tuple[Link, ...]:
    try:
        return read_links(sections)
    except InputError as error:
        raise _BadKey("tables", error) from None


def _roles(values: Mapping[str, Any], time_parts: tuple[str, ...]) -> Roles:
    named = {role.name: values[role.name] for role in fields(Roles) if role.name in values}
    named["target"], named["other_targets"] = values["target"][0], values["target"][1:]
    if time_parts:  # they stay features, and the time is made from them on loading
        dates = values.get("dates", ())
        named["time"] = time_parts[0] if time_parts[0] in dates else None
        named["dates"] = tuple(date for date in dates if date != named["time"])
        others = named["time"], *values.get("categories", ())
        numbers = (part for part in time_parts if part not in others)
        named["numbers"] = tuple(dict.fromkeys([*values.get("numbers", ()), *numbers]))
    roles = Roles(**named)
    _check_roles(roles)
    if roles.series is not None and not (roles.time or time_parts):
        raise _BadKey("series", 'A forecast needs time = "COLUMN", of dates or numbers.')
    for name in {*roles.targets, roles.id, roles.time, *time_parts}.intersection(
        roles.series or ()
    ):
        raise _BadKey("series", f"{name!r} is a target, the id or the time. Remove it from series.")
    return roles


def _split(values: Mapping[str, Any], default: str) -> str:
    split: str = values.get("split", default).lower()
    if split not in SPLITS:
        raise _BadKey("split", unknown("split", split, SPLITS))
    if split in ("group", "time") and split not in values:
        raise _BadKey("split", f'The {split} split needs {split} = "COLUMN".')
    return split


def _code_folder(folder: Path, code: str) -> Path:
    """Where the Python file that a key names is. Those of a zip are unpacked into the cache."""
    if not (names_a_file(code) and folder.is_file()):
        return folder
    log.warning("Running %s, which is Python code from %s.", code, folder)
    with zipfile.ZipFile(folder) as archive:
        names = [name for name in archive.namelist() if name.endswith(".py")]
        digest = hashlib.sha256(repr([(name, archive.read(name)) for name in names]).encode())
        unpacked = cache_folder() / "code" / digest.hexdigest()[:16]
        write_folder(unpacked, lambda staged: archive.extractall(staged, names))
    return unpacked


def with_options(contest: Contest, options: Options) -> Contest:
    """The contest as the user's options change it. Its columns keep their roles."""
    roles = contest.roles
    for key, names, columns in (
        ("target", options.get("target"), roles.targets),
        ("id", options.get("id"), contest.id_parts or (roles.id or "",)),
    ):
        if names and name_key(",".join(as_names(names))) != name_key(",".join(columns)):
            raise InputError(
                f"{contest.path or contest.name} sets the {key}, and --{key} names another. "
                f"Leave it out, or change {key} in a {FILE_NAME}."
            )
    stated = options.keys() & {"positive", "probability", "classes", "horizon"}
    for key in stated.difference(TASKS[contest.task].optional_keys):
        raise InputError(f"A {contest.task} contest takes no --{key}. Remove or --forget it.")
    if (
        "horizon" in stated
        and "series" in TASKS[contest.task].optional_keys
        and roles.series is None
    ):
        raise InputError(
            "--horizon is for a forecast, and this contest has no series. Remove or --forget it, "
            f"or set time and series in a {FILE_NAME}."
        )
    contest = replace(
        contest,
        positive=str(options["positive"]) if "positive" in options else contest.positive,
        probability=options.get("probability", contest.probability),
        classes=tuple(dict.fromkeys(as_names(options.get("classes", contest.classes)))),
        weight=weight_name(options["weight"]) if "weight" in options else contest.weight,
        encoding=options.get("encoding", contest.encoding),
        given_split=options.get("split", contest.given_split),
        extra=extra_source(options["extra"]) if "extra" in options else contest.extra,
        keys=contest.keys and tuple(sorted({*contest.keys, *stated})),
        options=contest.options | options,
    )
    if (split := options.get("split")) and TASKS[contest.task].reads_log:
        contest = replace(contest, split=split)  # loading and `recommend` follow it too
    contest = _with_horizon(contest, options.get("horizon"))
    return with_metric(contest, options["metric"]) if "metric" in options else contest


def _with_horizon(contest: Contest, given: object) -> Contest:
    """A log's is checked on loading, since its unit depends on the times."""
    if given is None:
        return contest
    if TASKS[contest.task].reads_log:
        return replace(contest, log_horizon=str(given))
    return replace(contest, horizon=as_horizon(given))


def as_horizon(given: object) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,5}", str(given).strip()):
        raise InputError(f"The horizon must be a whole number of steps from 1, not {given!r}.")
    return int(str(given))


def _file_name(name: str) -> str:
    return re.sub(r"\W+", "-", unicodedata.normalize("NFC", name))[:50].strip("-") or "contest"


def _keys(task: Task) -> tuple[str, ...]:
    return (*COMMON, *task.required_keys, *task.optional_keys)


def _task(given: Mapping[str, object]) -> str:
    known = ", ".join(f'"{name}"' for name in TASKS)
    if "task" not in given:
        for key in given:
            _value(key, given[key], {key for task in TASKS.values() for key in _keys(task)})
        raise _BadKey("task", f"It needs task = one of {known}.")
    task = str(given["task"]).strip().lower()
    if task not in TASKS:
        raise _BadKey("task", f"The task {task!r} is not supported. The tasks are {known}.")
    return task


def _value(key: str, value: object, known: Iterable[str]) -> Any:
    if key not in known:
        if isinstance(value, dict):
            raise _BadKey(key, f"Keys stand at the top level: remove the heading [{key}].")
        raise _BadKey(key, unknown("key", key, sorted(set(known))))
    if key == "k":
        if type(value) is not int or not 1 <= value <= MAX_K:
            raise _BadKey(key, f"k must be a whole number from 1 to {MAX_K}, without quotes.")
        return value
    try:
        if key == "frequency" and step_size(frequency := str(value).strip().lower()):
            return frequency
    except (InputError, ValueError) as error:
        raise _BadKey(key, error) from None
    if key == "horizon" or (key == "positive" and isinstance(value, int)):
        return str(value)
    if key == "classes" and isinstance(value, list):
        value = [str(name).strip() for name in value]
        if len(set(value)) < len(value):
            raise _BadKey(key, "classes names a label twice.")
    if key in ("id", "time") and isinstance(value, list) and len(value) < 2:
        value = value[0] if value else ""
    several = key in ("id", "time") and isinstance(value, list)
    listed = key in (*FEATURE_KEYS, "classes") or (key in SEVERAL and value != "")
    if several or listed:
        names = [value] if isinstance(value, str) and value else value
        if not isinstance(names, list) or not all(isinstance(n, str) and n.strip() for n in names):
            what = "column names" if key in (*FEATURE_KEYS, "target", "series") else "names"
            raise _BadKey(key, f'{key} must be a list of {what}, like ["one", "two"].')
        return tuple(name.strip() for name in names)
    if not isinstance(value, str) or "\0" in value:
        raise _BadKey(key, f'{key} must be one name in quotes, like {key} = "name".')
    return value.strip()


def _check_roles(roles: Roles) -> None:
    taken: dict[str, str] = dict.fromkeys(roles.other_targets, "target")
    for role in (role.name for role in fields(Roles) if role.name != "other_targets"):
        for name in role_columns(roles, role):
            if not usable_name(name):
                raise _BadKey(role, f"A column cannot be named {name!r}. Rename it.")
            first = None if role == "series" else taken.get(name)
            if first and (first, role) not in SHARED:
                why = ", which would give the answer away" if first == "target" else ""
                raise _BadKey(
                    role,
                    f"The column {name!r} is under {first} and again under {role}{why}. "
                    f"Remove it from {role}.",
                )
            taken[name] = role


def _catalog(values: Mapping[str, str]) -> CatalogFormat | None:
    elements = {key: values[key] for key in CATALOG_KEYS if key in values}
    for key, path in elements.items():
        if "catalog" not in values:
            raise _BadKey(key, f'{key} needs catalog = "FILE", the product XML.')
        if not re.fullmatch(
            r"[\w.-]+" if key == "catalog_product" else r"[\w.-]+(/[\w.-]+)*", path
        ):
            raise _BadKey(key, f"{key} must name an XML element, not {path!r}.")
    if "catalog" not in values:
        return None
    named = {CATALOG_KEYS[key]: path for key, path in elements.items()}
    return CatalogFormat((values["catalog"],), **named)

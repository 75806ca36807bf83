"""What code made a run, and whether that code has been replaced since."""

import inspect
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from competition.core.contest import Contest
from competition.core.dataset import Dataset, ExtraUse
from competition.core.source import file_fingerprint, kit_source
from competition.core.user_code import is_maker
from competition.data.extra_rows import file_digest, is_table
from competition.runs.column_roles import Columns, removed_columns
from competition.runs.model_spec import ModelSpec, make_spec
from competition.runs.run import RunInfo, run_id
from models.errors import InputError
from models.registry import models_for


def user_code(data: Dataset, spec: ModelSpec | None = None) -> dict[str, str]:
    """A fingerprint of each piece of the user's code: by path for a file, and otherwise by name."""
    code = spec.code if spec else None
    # A file that only sets a library's parameters is edited to try others, which outdates no run.
    fingerprints, files = {}, spec.code.files if spec and spec.code and not spec.is_literal else []
    if data.base:
        # What the steps give can be compared only under the same roles, and their text under any.
        roles = f" on {data.plain.content[:6]}" if data.has_other_roles else ""
        fingerprints[f"features {data.features}{roles}"] = run_id(data.content)
        objects = (name for name in data.code if not name.endswith(".py"))
        fingerprints |= {f"step {name}": run_id(data.code[name]) for name in objects}
        files += [file for file in data.files if file not in data.base.files]
    if code and not code.files:
        given = code.load()
        maker = given if is_maker(given) else type(given)
        codes = [f.__code__ for f in (maker, *vars(maker).values()) if inspect.isfunction(f)]
        fingerprints[f"model {code.label}"] = _digest(
            [(c.co_code, c.co_names, c.co_consts) for c in codes]
        )
    for file in filter(Path.is_file, files):
        fingerprints[_from_here(file)] = file_fingerprint(file)
    return fingerprints


def extra_rows(data: Dataset, use: ExtraUse | None) -> dict[str, str | None]:
    """What a run records of the extra rows that it used."""
    if data.extra is None or use is None:
        return {}
    file = _from_here(data.extra.file.resolve()) if data.extra.file else None
    return {"extra": data.extra.digest, "extra_file": file, "extra_use": use}


def _from_here(file: Path) -> str:
    """Relative to the working folder, so that a copy of a project follows its own files."""
    return str(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file)


def object_settings(spec: ModelSpec) -> str | None:
    """For a model given as an object: what tells it from other objects of its class."""
    if spec.code is None or spec.code.files:
        return None
    given = spec.code.load()
    return None if inspect.isclass(given) else _digest(getattr(given, "__dict__", None))


def stale_runs(
    infos: Sequence[RunInfo],
    contest: Contest,
    in_use: Mapping[str, str],
    columns: Columns,
) -> dict[str, str]:
    """By id, why each run is out of date. `infos` are on the same data, oldest first.

    The current version of the user's code is the one `in_use`, or else the one on disk, or else
    the one that was run last. The same goes for the side tables, which `in_use` calls `tables`,
    and for the `columns`: one that was removed may have been a leak.
    """
    current = {name: version for info in infos for name, version in info.user_code.items()}
    for name in [name for name in current if name.endswith(".py")]:
        current[name] = file_fingerprint(Path(name)) if Path(name).is_file() else "gone"
    current |= in_use
    files = {Path(file) for info in infos if (file := info.trained_on.get("extra_file"))}
    digests = {str(file): file_digest(file) for file in files if is_table(file)}
    last = [info.trained_on.get("tables") for info in infos if info.kind == "model"][-1:]
    tables = (None, in_use["tables"]) if "tables" in in_use else (None, *last)
    removed = removed_columns(infos, columns)
    stale: dict[str, str] = {}
    latest_of_recipe: dict[str, str] = {}
    for info in reversed(infos):
        changed = [name for name, version in info.user_code.items() if version != current[name]]
        if info.kind == "model" and info.source != kit_source():
            stale[info.id] = "made by another version of podium"
        elif changed:
            stale[info.id] = f"made by an earlier version of {changed[-1]}"
        elif (file := info.trained_on.get("extra_file")) and (
            info.trained_on["extra"] != digests.get(file)
        ):
            stale[info.id] = f"made with an earlier version of {file}"
        elif info.trained_on.get("tables") not in tables:
            stale[info.id] = "made with other side tables"
        elif info.id in removed:
            stale[info.id] = f"made with the column {removed[info.id]!r}, which is no longer in use"
        elif not _same_weights(info, contest):
            stale[info.id] = "made with other pretrained weights"
        elif latest_of_recipe.setdefault(_recipe(info), info.id) != info.id:
            stale[info.id] = "replaced by a later run of the same name"
    return stale


def _recipe(info: RunInfo) -> str:
    """All that the user asked for. Two runs of one recipe differ by something that has changed."""
    training = {k: v for k, v in info.trained_on.items() if k not in ("model", "extra")}
    scoring = (info.folds, info.metric, info.metric_source)
    model = (info.model, info.parameters, info.features)
    return run_id(model, info.seed, info.repeats, training, scoring)


def _same_weights(info: RunInfo, contest: Contest) -> bool:
    if not info.trained_on.get("model") or info.model not in models_for(contest.task):
        return True
    try:
        model = make_spec(contest, info.model, info.changed).model
        return bool(model.source() == info.trained_on["model"])
    except InputError:  # they are gone
        return False


def _digest(value: object) -> str:
    return run_id(re.sub(r" at 0x[^>]*>", ">", repr(value)))

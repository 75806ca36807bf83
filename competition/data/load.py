"""From a contest's name and its files to a Dataset."""

import hashlib
import logging
import os
import pkgutil
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from competition.core.contest import Contest
from competition.core.dataset import Dataset
from competition.data.assemble import read_dataset, type_dataset
from competition.data.config import FILE_NAME, contest_from_keys, packed_contest, read_contest
from competition.data.metric_choice import with_metric
from competition.data.user_features import with_features
from models.errors import InputError, unknown

log = logging.getLogger("podium")
# Named as text, since the built-in contests are a layer above this one.
CONTESTS = {"xbox": "competition.contests.xbox:XBOX", "bikes": "competition.contests.bikes:BIKES"}


def find_contest(
    contest: str | Path | Contest, metric: object = None, encoding: str | None = None
) -> Contest:
    """A built-in contest, that of a contest.toml, or what a folder's or a zip's files suggest."""
    if not isinstance(contest, str | os.PathLike | Contest):
        raise InputError(
            f"A contest is a name, a {FILE_NAME}, a folder or zip, not a {type(contest).__name__}."
        )
    if isinstance(contest, Contest):
        found = contest
    elif isinstance(contest, str) and contest in CONTESTS:
        found = pkgutil.resolve_name(CONTESTS[contest])
    elif is_bare(path := Path(contest).expanduser()):
        from competition.data.infer.contest import infer_contest

        inferred = infer_contest(path, metric=metric, encoding=encoding or "utf-8")
        found = _inferred(inferred, path)
    elif (path := path / FILE_NAME if path.is_dir() else path).exists():
        found = read_contest(path)
    elif path.suffix == ".toml":
        raise InputError(f"{path} does not exist. `podium init {path.parent}` drafts a contest.")
    else:
        error = unknown("contest", str(contest), CONTESTS)
        raise InputError(f"{error} Or give a contest's folder, its zip or a {FILE_NAME}.")
    found = found if metric is None else with_metric(found, metric)
    return replace(found, encoding=encoding) if encoding else found


def is_bare(path: Path) -> bool:
    """Whether this is a contest's data with no contest.toml to describe it."""
    if path.is_dir():
        return not (path / FILE_NAME).exists()
    is_data = path.is_file() and path.suffix.lower() not in (".toml", ".txt", "")
    return is_data and not packed_contest(path)


def load(
    contest: str | Path | Contest,
    data: str | Path | None = None,
    *,
    metric: object = None,
    features: object = None,
    encoding: str | None = None,
) -> Dataset:
    """Read a contest's folder or zip.

    Without `data`, a built-in contest is read from data/NAME, or else from a generated demo.
    `metric` is a name or your own function, and `features` a function from frame to frame.
    """
    found = find_contest(contest, metric, encoding)
    path = Path(data).expanduser() if data is not None else found.data or Path("data", found.name)
    if data is None and found.demo and not path.exists():
        demo = read_dataset(replace(found, encoding="utf-8"), _demo_folder(found.demo))
        return with_features(replace(demo, demo=True), features)
    return with_features(read_dataset(found, path), features)


def from_frames(
    contest: Any = None,
    train: Any = None,
    test: Any = None,
    catalog: str | Path | None = None,
    *,
    sample: Any = None,
    target: str | list[str] | None = None,
    id: str | None = None,
    metric: object = None,
    features: object = None,
    name: str | None = None,
) -> Dataset:
    """The same from pandas or polars frames. `catalog` is the path of the product XML.

    With no contest, as in `from_frames(train, test, target="y")`, the columns are typed as
    `podium init` would type them.
    """
    if hasattr(contest, "columns"):
        if train is not None:  # every frame stands one place early
            test, sample = train, sample if test is None else test
        contest, train = None, contest
    if contest is not None:
        if target or id:
            raise InputError("The contest names its target and id. Give either it, or them.")
        found = find_contest(contest, metric)
    else:
        from competition.data.infer.contest import infer_from_frames

        inferred = infer_from_frames(train, test, sample, target=target, id=id, metric=metric)
        found = find_contest(_inferred(inferred, None), metric)
    found = replace(found, name=name or found.name)
    data = type_dataset(found, train, test, sample, Path(catalog) if catalog else None)
    return with_features(data, features)


def _inferred(inferred: Any, data: Path | None) -> Contest:
    for line in [inferred.summary, *inferred.notes]:
        log.info("%s", line)
    return contest_from_keys(inferred.keys, data)


def _demo_folder(generator: str) -> Path:
    """The generated files, made once for each version of the generator's package."""
    from competition.core.atomic import write_folder
    from competition.core.cache import cache_folder

    digest = hashlib.sha256(generator.encode())
    if (spec := find_spec(generator.partition(":")[0])) and spec.origin:
        for source in sorted(Path(spec.origin).parent.glob("*.py")):
            digest.update(source.read_bytes())
    folder = cache_folder() / "demo" / digest.hexdigest()[:16]
    if not folder.exists():
        try:
            write_folder(folder, pkgutil.resolve_name(generator))
        except InputError as error:
            raise InputError(f"{error} Set PODIUM_CACHE to a folder that can be written.") from None
    return folder

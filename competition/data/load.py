"""From a contest's name and its files to a Dataset."""

import hashlib
import pkgutil
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from competition.core.contest import Contest
from competition.data.config import FILE_NAME, FileContest, read_contest
from models.errors import InputError, unknown

if TYPE_CHECKING:
    from competition.core.dataset import Dataset

# Named as text, since the built-in contests are a layer above this one.
CONTESTS = {"xbox": "competition.contests.xbox:XBOX", "bikes": "competition.contests.bikes:BIKES"}


def find_contest(contest: str | Path | Contest) -> Contest:
    """A built-in contest by its name, or the one that a contest.toml describes."""
    if isinstance(contest, Contest):
        return contest
    if isinstance(contest, str) and contest in CONTESTS:
        built_in: Contest = pkgutil.resolve_name(CONTESTS[contest])
        return built_in
    path = Path(contest).expanduser()
    if path.is_dir():
        path /= FILE_NAME
    if path.exists():
        return read_contest(path)
    if path.suffix == ".toml":
        raise InputError(f"{path} does not exist. `podium init {path.parent}` drafts a contest.")
    raise InputError(f"{unknown('contest', str(contest), CONTESTS)} Or give a {FILE_NAME}.")


def load(
    contest: str | Path | Contest, data: str | Path | None = None, *, encoding: str = "utf-8"
) -> "Dataset":
    """Read a contest's folder or zip.

    Without `data`: the folder of the contest.toml, or data/NAME, or else a generated demo.
    """
    from competition.data.assemble import read_dataset

    contest = find_contest(contest)
    if data is None:
        data = (
            contest.path.parent if isinstance(contest, FileContest) else Path("data", contest.name)
        )
        if contest.demo and not data.exists():
            return replace(read_dataset(contest, _demo_folder(contest.demo), "utf-8"), demo=True)
    return read_dataset(contest, Path(data).expanduser(), encoding)


def from_frames(
    contest: str | Path | Contest, train: Any, test: Any = None, catalog: str | Path | None = None
) -> "Dataset":
    """The same from pandas or polars frames. `catalog` is the path of the product XML."""
    from competition.data.assemble import type_dataset

    return type_dataset(find_contest(contest), train, test, Path(catalog) if catalog else None)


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

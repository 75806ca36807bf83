"""Making several files out of sight, then moving them into a folder without replacing any."""

import filecmp
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from models.errors import InputError


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """An empty hidden folder on the same disk. `folder` itself is not made until it is filled."""
    home = next(path for path in (folder.resolve(), *folder.resolve().parents) if path.exists())
    if not home.is_dir():
        raise InputError(f"{home} is not a folder. Give a folder to write into.")
    try:
        with TemporaryDirectory(dir=home, prefix=".podium-", suffix=".part") as scratch:
            draft = Path(scratch, "files")
            draft.mkdir()
            yield draft
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror or error}.") from error


def compare(draft: Path, folder: Path) -> tuple[list[Path], list[Path], list[Path]]:
    """The draft's files that the folder lacks, that it holds too, and whose place is taken."""
    new, same, taken = [], [], []
    for name in sorted(file.relative_to(draft) for file in draft.rglob("*") if file.is_file()):
        target = folder / name
        blocked = any(
            os.path.lexists(folder / up) and not (folder / up).is_dir() for up in name.parents
        )
        if not blocked and not os.path.lexists(target):
            new.append(name)
        elif target.is_file() and filecmp.cmp(draft / name, target, shallow=False):
            same.append(name)
        else:
            taken.append(name)
    return new, same, taken


def place(draft: Path, folder: Path, new: list[Path]) -> None:
    """A folder that did not exist appears whole. Otherwise each new file does."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        draft.rename(folder)
        return
    for name in new:
        if os.path.lexists(folder / name):
            raise InputError(f"Another command has written {folder / name} meanwhile.")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).rename(folder / name)

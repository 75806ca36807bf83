"""Moving the files of a staging folder into another folder without replacing any."""

import filecmp
import os
from pathlib import Path

from models.errors import InputError


def compare(staged: Path, folder: Path) -> tuple[list[Path], list[Path], list[Path]]:
    """The staged files that the folder lacks, that it holds too, and whose place is taken."""
    new, same, taken = [], [], []
    for name in sorted(file.relative_to(staged) for file in staged.rglob("*") if file.is_file()):
        target = folder / name
        blocked = any(
            os.path.lexists(folder / up) and not (folder / up).is_dir() for up in name.parents
        )
        if not blocked and not os.path.lexists(target):
            new.append(name)
        elif target.is_file() and filecmp.cmp(staged / name, target, shallow=False):
            same.append(name)
        else:
            taken.append(name)
    return new, same, taken


def place(staged: Path, folder: Path, new: list[Path]) -> None:
    """A folder that did not exist appears whole. Otherwise each new file does."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        staged.rename(folder)
        return
    for name in new:
        if os.path.lexists(folder / name):
            raise InputError(f"Another command has written {folder / name} meanwhile.")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (staged / name).rename(folder / name)

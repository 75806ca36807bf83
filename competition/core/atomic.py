"""Files and folders that appear whole or not at all, and never over an input."""

import filecmp
import json
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from competition.core.locks import locked
from models.errors import InputError
from models.paths import expand_home

TEMPORARY = "." + "[0-9a-f]" * 16


def check_writable(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a path that no file may be written to, even by force."""
    inputs, parents = list(inputs), set(path.resolve().parents)
    if holder := next((given for given in inputs if given.resolve() in parents), None):
        raise InputError(f"{holder} is one of the inputs. Write the output outside that folder.")
    if not path.exists():
        folder = _nearest_folder(path.absolute().parent)
        if not os.access(folder, os.W_OK):
            raise InputError(f"Cannot write {path}: the folder {folder} is read-only.")
    elif not path.is_file() or path.parent in (Path("/dev"), Path("/dev/fd")):
        raise InputError(f"{path} is not a file. Give the name of a file to write.")
    elif any(given.exists() and path.samefile(given) for given in inputs):
        raise InputError(f"{path} is one of the inputs. Write the output to another file.")
    elif _is_stored_run(path.resolve().parent):
        raise InputError(f"{path} is part of a stored run. Write the output to another file.")
    elif not os.access(path, os.W_OK):
        raise InputError(f"Cannot write {path}: it is read-only.")


def write_file(path: Path, content: bytes | str) -> None:
    """Replace the file in one step. A path that the user chose goes through `write_output`."""
    check_writable(path)
    target = path.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with _temporary_dir(target.parent) as staged:
            part = staged / "file"
            with part.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, part)
            part.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def write_folder(folder: Path, fill: Callable[[Path], object]) -> None:
    """Make a new folder with what `fill` writes into it. If it exists by then, that one stays."""
    with suppress(OSError):  # `staging_dir` says why it failed
        folder.parent.mkdir(parents=True, exist_ok=True)
    with staging_dir(folder.parent) as staged:
        fill(staged)
        try:
            staged.rename(folder)
        except OSError:
            if not folder.is_dir():
                raise


@contextmanager
def staging_dir(folder: Path) -> Iterator[Path]:
    """An empty hidden folder on the same disk as `folder`, which is not made meanwhile."""
    try:
        with _temporary_dir(_nearest_folder(folder.resolve())) as staged:
            yield staged
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror or error}.") from error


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


@contextmanager
def as_file(given: object, name: str) -> Iterator[Path]:
    """A path as it is, or a pandas or polars frame as the CSV that it would be saved as.

    Errors call a frame by `name`, and count its rows from 0.
    """
    if isinstance(given, str | os.PathLike):
        yield expand_home(given)
        return
    with TemporaryDirectory() as folder:
        path = Path(folder, "frame.csv")
        if hasattr(given, "write_csv"):
            given.write_csv(path)
        elif hasattr(given, "to_csv"):
            given.to_csv(path, index=False)
        else:
            raise InputError(f"Give a file's path or a data frame, not a {type(given).__name__}.")
        try:
            yield path
        except InputError as error:
            place = rf"{re.escape(str(path))}(?:, line (\d+))?"

            def renamed(match: re.Match[str]) -> str:
                row = int(match[1] or 0) - 2  # the header is line 1
                return name if row < 0 else f"{name}, row {row}"

            error.args = (re.sub(place, renamed, str(error)),)
            raise


def _is_stored_run(folder: Path) -> bool:
    """Other tools write a run.json too, so its content decides."""
    try:
        record = json.loads((folder / "run.json").read_bytes())
    except (OSError, ValueError):
        return False
    return isinstance(record, dict) and record.keys() >= {"format", "run", "files"}


def _nearest_folder(path: Path) -> Path:
    nearest = next(folder for folder in (path, *path.parents) if folder.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is not a folder. Give a folder to write into.")
    return nearest


@contextmanager
def _temporary_dir(folder: Path) -> Iterator[Path]:
    """A new hidden folder in this one. What killed commands left there is removed first.

    A lock marks it as in use, so that no other command removes it.
    """
    for left in [*folder.glob(f"{TEMPORARY}.part"), *folder.glob(f"{TEMPORARY}.lock")]:
        _remove_unless_locked(left.with_suffix(".part"))
    part = folder / f".{secrets.token_hex(8)}.part"
    try:
        with locked(part.with_suffix(".lock")):
            part.mkdir()
            yield part
    finally:
        shutil.rmtree(part, ignore_errors=True)  # first, since a full disk may refuse the lock
        _remove_unless_locked(part)


def _remove_unless_locked(part: Path) -> None:
    lock = part.with_suffix(".lock")
    with suppress(OSError, InputError):
        with locked(lock, timeout=0):
            shutil.rmtree(part, ignore_errors=True)
        lock.unlink()  # Windows cannot delete a lock that is held

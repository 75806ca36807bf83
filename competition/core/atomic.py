"""Writing a file whole or not at all, and never over an input."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from models.errors import InputError

RUNS = Path("submissions/runs")


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a path that cannot take the output. Call it before slow work."""
    if not path.exists():
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not os.access(folder, os.W_OK):
            raise InputError(f"Cannot write {path}: the folder {folder} is read-only.")
    elif not path.is_file() or path.parent in (Path("/dev"), Path("/dev/fd")):
        raise InputError(f"{path} is not a file. Give the name of a file to write.")
    elif any(given.exists() and path.samefile(given) for given in inputs):
        raise InputError(f"{path} is one of the inputs. Write the output to another file.")
    elif path.with_name("run.json").exists():
        raise InputError(f"{path} is part of a kept run. Write the output to another file.")
    elif not os.access(path, os.W_OK):
        raise InputError(f"Cannot write {path}: it is read-only.")


def write_file(path: Path, content: bytes | str, inputs: Iterable[Path] = ()) -> None:
    check_output(path, inputs)
    target = path.resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            try:
                if target.exists():
                    shutil.copymode(target, draft)
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
                file.close()
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


@contextmanager
def as_file(given: Any) -> Iterator[Path]:
    """A path as it is, or a pandas or polars frame as the CSV that it would be saved as."""
    if isinstance(given, str | os.PathLike):
        yield Path(given)
        return
    with TemporaryDirectory() as folder:
        path = Path(folder, "frame.csv")
        if hasattr(given, "write_csv"):
            given.write_csv(path)
        else:
            given.to_csv(path, index=False)
        yield path

"""Writing a file whole or not at all, and never over an input."""

import os
import secrets
from collections.abc import Iterable
from pathlib import Path

from models.errors import InputError


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a path that cannot take the output. Call it before slow work."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file. Give the name of a file to write.")
    if path.exists() and any(given.exists() and path.samefile(given) for given in inputs):
        raise InputError(f"{path} is one of the inputs. Write the output to another file.")


def write_file(path: Path, content: bytes | str, inputs: Iterable[Path] = ()) -> None:
    check_output(path, inputs)
    target = path.resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            try:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
                file.close()
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error

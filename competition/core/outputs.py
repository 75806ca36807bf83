"""The guard on every file that a user names as an output.

Only an earlier output of the same kind is replaced. Its content cannot show that, because a class's
answers look just like a submission. So each output leaves a receipt in the cache folder: a hash of
its kind, name and content. A file that was edited or renamed since is the user's own.
"""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from competition.core.atomic import check_writable, write_file
from models.cache import cache_folder
from models.errors import InputError


def check_output(path: Path, kind: str, inputs: Iterable[Path] = (), force: bool = False) -> None:
    """Call this before slow work. Not even `force` replaces an input or a stored run."""
    check_writable(path, inputs)
    if not force and path.exists() and path.stat().st_size and not _receipt(path, kind).exists():
        raise InputError(
            f"{path} exists, and is not an unchanged {kind} that podium wrote. "
            "Choose another name with --out, or replace it with --force (force=True in Python)."
        )


def write_output(
    path: Path, content: bytes | str, kind: str, inputs: Iterable[Path] = (), force: bool = False
) -> None:
    content = content.encode() if isinstance(content, str) else content
    same = path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content
    check_output(path, kind, inputs, force or same)
    write_file(path, content)
    with suppress(OSError):  # without the receipt, replacing the file takes --force
        receipt = _receipt(path, kind)
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.touch()


def _receipt(path: Path, kind: str) -> Path:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(repr((kind, path.resolve().name)).encode())
    return cache_folder() / "outputs" / digest.hexdigest()

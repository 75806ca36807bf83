"""A contest's files from Kaggle, added to a folder in which nothing is replaced."""

import zipfile
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from competition.core.atomic import compare, place, staging_dir
from competition.hosts.kaggle.client import Client
from competition.readers.archives import DAMAGE, Source
from models.errors import InputError

MEMBER_LIMIT = 100_000


@dataclass(frozen=True)
class Downloaded:
    folder: Path
    new: list[Path]
    same: list[Path]
    kept: list[Path]  # the user's files, which differ from Kaggle's of the same name


def download_files(client: Client, folder: Path) -> Downloaded:
    with staging_dir(folder) as fetched, staging_dir(folder) as unpacked:
        done = client.run("download", "-p", str(fetched))
        files = [file for file in fetched.iterdir() if file.is_file() and file.stat().st_size]
        # An interrupted client exits with 0, and leaves a part of the file.
        if done.returncode or not files or "User cancelled operation" in done.stdout:
            raise client.error(done, "The kaggle client did not download the files.")
        staged = fetched
        if len(files) == 1 and files[0].suffix.lower() == ".zip":
            _unpack(files[0], staged := unpacked)
        new, same, kept = compare(staged, folder)
        if not (new or same or kept):
            raise InputError(f"Kaggle's archive for {client.name} holds no files.")
        place(staged, folder, new)
    return Downloaded(folder, new, same, kept)


def _unpack(path: Path, folder: Path) -> None:
    label = f"Kaggle's {path.name}"
    Source(path, path, label).children()  # refuses one that unpacks beyond the limit
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            if len(members) > MEMBER_LIMIT:
                raise InputError(f"{label} holds more than the limit of {MEMBER_LIMIT:,} files.")
            for member in members:
                name = PureWindowsPath(member.filename)  # knows both kinds of slash
                if name.anchor or ".." in name.parts:
                    raise InputError(
                        f"{label} holds {member.filename!r}, which lies outside its folder. "
                        "Nothing was unpacked."
                    )
            archive.extractall(folder)
    except DAMAGE as error:
        raise InputError(f"{label} cannot be unpacked ({error}). Download it again.") from error

"""Finding files in folders and archives, and opening them as streams. Nothing is unpacked."""

import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path, PurePosixPath
from typing import IO, Any

from models.errors import InputError

# An archive may unpack to UNPACKED_RATIO times its size on disk, within these bounds.
UNPACKED_RATIO, UNPACKED_FLOOR, UNPACKED_LIMIT = 200, 256 * 2**20, 32 * 2**30
TARS = (".tar.gz", ".tgz", ".tar")
TABLES = (".csv", ".tsv", ".parquet", ".pq", ".jsonl", ".ndjson", ".json", ".xlsx", ".xls", ".txt")
UNOPENED = (".7z", ".rar", ".bz2", ".xz", ".zst")  # archives that the user must unpack
# RuntimeError is zipfile's word for a password or an unknown method.
DAMAGE = (EOFError, RuntimeError, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error)


class _Unpacking(io.RawIOBase):
    """A .gz does not state its size, so that is checked as it is read."""

    def __init__(self, stream: gzip.GzipFile, check_size: Callable[[int], None]) -> None:
        self.stream, self.check_size = stream, check_size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self.stream.readinto(buffer)
        self.check_size(self.stream.tell())
        return count


@dataclass(frozen=True)
class Source:
    """A file or a folder, on disk or in a zip."""

    entry: Path | zipfile.Path
    path: Path  # what holds it on disk
    label: str  # its name in messages

    @classmethod
    def at(cls, path: "str | Path | Source") -> "Source":
        return path if isinstance(path, Source) else cls(Path(path), Path(path), str(path))

    def has_suffix(self, *suffixes: str) -> bool:
        return self.entry.name.lower().endswith(suffixes)

    def children(self) -> list["Source"]:
        """What a folder or a zip holds, by name. Nothing for any other file."""
        with self.reading():
            folder = self.entry
            if not folder.is_dir():
                if not self.has_suffix(".zip"):
                    return []
                folder = self._zip()
            entries: list[Path | zipfile.Path] = list(folder.iterdir())
        return [
            Source(
                entry, entry if isinstance(entry, Path) else self.path, f"{self.label}/{entry.name}"
            )
            for entry in sorted(entries, key=lambda entry: entry.name)
            if entry.name and not _hidden(entry.name)
        ]

    def files(self, depth: int = 4) -> list["Source"]:
        """Every file under a folder or a zip, or this file itself."""
        if not self.entry.is_dir() and not self.has_suffix(".zip"):
            return [self]
        return [file for child in self.children() if depth for file in child.files(depth - 1)]

    def find(self, name: str) -> "Source | None":
        """The child of that name in any letter case, perhaps compressed or in another format."""
        if isinstance(self.entry, Path) and (self.entry / name).exists():
            return Source.at(self.entry / name)
        first, _, rest = name.lower().partition("/")
        children = {child.entry.name.lower(): child for child in self.children()}
        stem = table_stem(first)
        names = [first, *(stem + suffix for suffix in TABLES if first.endswith(TABLES))]
        for name, packing in product(names, ("", ".gz", ".zip", *TARS)):
            if source := children.get(name + packing):
                return source.find(rest) if rest else source
        if first.endswith(TABLES):  # as Kaggle ships them: train.zip holds train.csv
            for packing in (".zip", ""):
                if (holder := children.get(stem + packing)) and (source := holder.find(first)):
                    return source
        packed = (name + packing for name in (*names, stem) for packing in UNOPENED)
        return next((children[name] for name in packed if name in children), None)

    def table(self) -> "Source":
        """This file, or the one file in a zip or a folder."""
        files = self.files()
        if len(files) != 1:
            raise InputError(f"{self.label} holds {len(files)} files. Give one table.")
        if files[0].has_suffix(*UNOPENED, *TARS):
            raise _unopened(files[0])
        return files[0]

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The bytes of a file, of a .gz, or of the one file in a zip or a folder."""
        file = self if self.has_suffix(*TARS) else self.table()
        with file.reading(), file.entry.open("rb") as stream:
            if not file.has_suffix(".gz", ".tgz"):
                yield stream
                return
            with gzip.open(stream) as unpacked:
                yield io.BufferedReader(_Unpacking(unpacked, file._check_size), 2**16)

    def read_bytes(self) -> bytes:
        with self.open() as stream:
            return stream.read()

    def parts(self, suffix: str) -> list["Source"]:
        """What `streams` would read, in pieces that other processes can open."""
        if not isinstance(self.entry, Path) or not self.entry.is_dir():
            return [self]
        files = [f for f in self.files() if f.has_suffix(suffix, f"{suffix}.gz", *TARS)]
        return [Source.at(path) for path in dict.fromkeys(file.path for file in files)]

    def streams(self, suffix: str) -> Iterator[tuple[str, IO[bytes]]]:
        """The name and bytes of this file, or of each one with that suffix that it holds."""
        for file in self.files():
            if file.has_suffix(*TARS):
                with file.open() as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
                    for member in archive:
                        file._check_size(member.offset_data + member.size)
                        wanted = member.name.lower().endswith(suffix) and not _hidden(member.name)
                        if wanted and member.isfile() and (inner := archive.extractfile(member)):
                            yield f"{file.label}/{member.name}", inner
            elif file is self or file.has_suffix(suffix, f"{suffix}.gz"):
                with file.open() as stream:
                    yield file.label, stream

    def _check_size(self, unpacked: int) -> None:
        limit = min(max(UNPACKED_RATIO * self.path.stat().st_size, UNPACKED_FLOOR), UNPACKED_LIMIT)
        if unpacked > limit:
            raise InputError(
                f"{self.label} unpacks to more than {limit >> 20:,} MiB, the limit for an "
                "archive of its size. If you trust it, unpack it yourself."
            )

    def _zip(self) -> zipfile.Path:
        # A zip is read by seeking, which inside another zip would unpack it again each time.
        entry = self.entry
        archive = zipfile.ZipFile(
            entry if isinstance(entry, Path) else io.BytesIO(entry.read_bytes())
        )
        # zipfile never gives more bytes than a member declares.
        self._check_size(sum(member.file_size for member in archive.filelist))
        # Some Python releases never finish listing a name that starts with slashes.
        archive.filelist = [m for m in archive.filelist if not m.filename.startswith("/")]
        return zipfile.Path(archive)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn any error in reading this into an InputError."""
        try:
            yield
        except (*DAMAGE, gzip.BadGzipFile, UnicodeDecodeError) as error:
            raise InputError(
                f"{self.label} cannot be unpacked ({error}). Download or compress it again."
            ) from error
        except OSError as error:
            raise InputError(f"Cannot read {self.label}: {error.strerror or error}.") from error


def _hidden(name: str) -> bool:
    return any(part.startswith((".", "__MACOSX")) for part in PurePosixPath(name).parts)


def table_stem(name: str) -> str:
    """A file's name without the endings of its format and its compression."""
    endings = "|".join(map(re.escape, (*TABLES, ".gz", ".zip", *TARS, *UNOPENED)))
    return re.sub(f"(?i)(?:{endings})+$", "", name)


def _unopened(file: Source) -> InputError:
    return InputError(
        f"{file.label} is an archive that podium cannot open. Unpack it, with 7-Zip or the like, "
        "and give the folder with its files."
    )


def search_folders(
    path: Path, find: Callable[[Source], Source | None], wanted: str
) -> tuple[Source, Source]:
    """The outermost folder in which `find` finds a file, and that file."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Give the contest's folder or zip.")
    level = [Source.at(path)]
    archives = [file for file in level if file.has_suffix(*UNOPENED, *TARS)]
    if not archives and not path.is_dir() and path.suffix.lower() != ".zip":
        raise InputError(f"{path} is not a folder or a zip. Give the one that holds {wanted}.")
    for _ in range(3):
        hits = [
            (folder, file)
            for folder in level
            if (file := find(folder)) and not file.has_suffix(*UNOPENED)
        ]
        if len(hits) > 1:
            raise InputError(
                f"{path} holds more than one {wanted}: {hits[0][1].label} and "
                f"{hits[1][1].label}. Give the folder of the one that you mean."
            )
        if hits:
            return hits[0]
        level = [child for folder in level for child in folder.children()]
        archives += [file for file in level if file.has_suffix(*UNOPENED, *TARS)]
    if archives:
        raise _unopened(max(archives, key=lambda file: table_stem(wanted) in file.entry.name))
    held = ", ".join(child.entry.name for child in Source.at(path).children()[:10])
    raise InputError(f"{path} has no {wanted}. It holds: {held or 'nothing'}.")
